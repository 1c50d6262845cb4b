// What the analyser finds out about a program, as plain values that need no compiler.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace vcl::analysis {

/// A place in `KernelSummary::nodes`. The first is the constant true, and fills unused operands.
using NodeId = std::uint32_t;
inline constexpr NodeId always = 0;

enum class Op : std::uint8_t {
  constant,    ///< `value`
  unknown,     ///< Any value, such as one from memory. `value` tells them apart.
  argument,    ///< The bytes of parameter `index`, from byte `value` on.
  image_size,  ///< Of parameter `index`, along axis `value`.
  iteration,   ///< Of loop `index`, from 0. After the loop it is that of the last.
  in_loop,     ///< True in every iteration of loop `index`.
  dimensions,

  // The work-item functions. Their operand is the dimension.
  global_id,
  local_id,
  group_id,
  global_size,
  local_size,
  enqueued_local_size,
  group_count,
  global_offset,

  // As in LLVM, with no undefined overflow.
  add,
  sub,
  mul,
  udiv,
  sdiv,
  urem,
  srem,
  shl,
  lshr,
  ashr,
  bit_and,
  bit_or,
  bit_xor,
  umin,
  umax,
  smin,
  smax,
  zext,
  sext,
  trunc,
  select,
  eq,
  ult,
  slt,
};

/// An integer that a work-item computes, modulo 2^bits. A condition has one bit, and a pointer is
/// its offset from the start of its argument. Operands come earlier in the list.
struct Node {
  auto operator<=>(const Node&) const = default;

  Op op = Op::constant;
  std::uint8_t bits = 1;
  std::array<NodeId, 3> operands{};
  std::uint32_t index = 0;
  std::int64_t value = 0;
};

struct Loop {
  std::uint32_t depth = 1;         ///< Loops are listed as they nest, the outer first.
  std::vector<NodeId> conditions;  ///< All hold in an iteration that another follows.
  bool has_other_conditions = false;
  std::uint32_t instructions = 0;  ///< In one iteration, without the inner loops.
};

enum class Effect : std::uint8_t {
  read,
  write,
  ordered_atomic,  ///< One whose result is used, or that does not commute. It reads and writes.

  // Atomics whose result is unused. `add` stands for sub, inc and dec too.
  add,
  umin,
  umax,
  smin,
  smax,
  bit_and,
  bit_or,
  bit_xor,
};

/// One instruction's use of a buffer or an image.
struct Access {
  std::uint32_t parameter = 0;
  Effect effect = Effect::read;
  NodeId guard = always;          ///< Whether a work-item gets to it.
  std::array<NodeId, 3> address;  ///< The first alone, or an image's coordinates.
  std::uint32_t size = 0;         ///< In bytes; 0 for a pixel.
  std::uint32_t granule = 1;      ///< The size of the scalars that it writes.
  bool is_certain = false;        ///< Under its guard, it writes every one of those bytes.
  std::string place;              ///< In the source, as "line 7" or "lib.h:7".
};

struct Parameter {
  std::string name;
  bool may_be_written = true;
};

struct KernelSummary {
  std::string name;
  std::vector<Parameter> parameters;

  /// Why it cannot be followed. If this is not empty, nothing below is known.
  std::string opacity;
  /// Why it must always run whole and on one device, if it must.
  std::string pinning;

  std::vector<Node> nodes;
  std::vector<Loop> loops;
  std::vector<Access> accesses;
  std::uint32_t instructions = 0;  ///< Outside all loops.

  /// Whether its results may depend on how work-items are grouped.
  bool sees_groups = false;
  /// A bit for each dimension in which it asks for something that a global offset does not keep,
  /// such as its group's id.
  std::uint8_t grid_queries = 0;
};

/// Whether every index is within its list, and every size is one that can be.
bool is_well_formed(const KernelSummary& kernel);

/// Which parameters' values the given nodes depend on, through loops' conditions too.
std::vector<bool> parameters_behind(const KernelSummary& kernel, std::vector<NodeId> nodes);

/// Whether a node's value depends on something that only the run knows, such as a number in memory.
bool follows_data(const KernelSummary& kernel, NodeId node);

struct Analysis {
  std::string failure;  ///< Why there are no kernels.
  std::vector<KernelSummary> kernels;

  /// Conditions for #if on macros that the source does not define. The summaries hold only for a
  /// compiler under which all are true.
  std::vector<std::string> assumptions;

  /// The program, preprocessed and rewritten to run in parts. After its own arguments each kernel
  /// takes a `long` for each global or constant pointer, and then a PartGrid. The `long` says how
  /// many bytes after the argument's start the memory that it was given begins. With
  /// Request::checks_bounds, a buffer with a BoundsTable comes last.
  ///
  /// If a macro `vcl_private_bytes(parameter)` is defined before it, each work-item of a launch
  /// gets that many bytes of its own of that argument.
  std::string source_for_parts;
};

/// The launch that a part belongs to. It is a ulong16.
struct PartGrid {
  std::array<std::uint64_t, 4> global_size;
  std::array<std::uint64_t, 4> global_offset;
  std::array<std::uint64_t, 4> group_count;
  std::array<std::uint64_t, 4> first_group;  ///< The part's.
};

/// What a kernel with bounds checks reads and fills in. An Entry for each parameter follows it, and
/// then, from a multiple of 128 on, spare bytes that stand in for those that are out of bounds.
struct BoundsTable {
  struct Entry {
    std::uint64_t address = 0;  ///< The kernel's to set.
    std::uint64_t size = 0;     ///< Of the memory that it is given; 0 for what is no buffer.
  };

  std::uint64_t parameters = 0;
  std::uint32_t overrun = 0;  ///< 1 more than the parameter nearest to the first bad access, or 0.
  std::uint32_t unused = 0;
  std::int64_t offset = 0;  ///< Of that access, in that memory.
  std::uint64_t line = 0;
};

/// A build as a node's compiler would see it.
struct Request {
  struct File {
    std::string name;  ///< Relative to the working folder.
    std::string text;
  };

  std::string source;
  std::vector<std::string> options;  ///< One word each, as in "-DN=4".
  std::vector<File> files;
  /// If this is set, it is the working folder and headers are read from this machine's files. The
  /// result is then not cached.
  std::string folder;
  bool checks_bounds = false;

  std::uint32_t address_bits = 64;
  std::uint32_t opencl_version = 120;   ///< The value of __OPENCL_VERSION__.
  std::vector<std::string> extensions;  ///< The device's, and its OpenCL C features.
};

/// A source that passes either limit is not analysed.
inline constexpr std::size_t max_source_bytes = std::size_t{4} << 20;  ///< With its headers.
inline constexpr unsigned max_processor_seconds = 10;

}  // namespace vcl::analysis
