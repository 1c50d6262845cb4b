// What the front end finds in a translation unit.
#pragma once

#include "pragma-translator/model/loop.hpp"
#include "pragma-translator/model/source.hpp"
#include "pragma-translator/model/types.hpp"

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace mglc {

/// In host code a kernel is a class under this prefix, so that its name clashes with no function.
inline constexpr std::string_view kernel_prefix = "mgl_kernel_";

struct Parameter {
  enum class Kind : std::uint8_t { value, buffer, local };
  enum class Use : std::uint8_t { reads, may_write, writes };

  std::string name;
  std::string type;
  Span span;
  Kind kind = Kind::value;
  Layout layout;        ///< Of the value, or of what the pointer points to.
  std::string pointee;  ///< With its address space, as OpenCL C spells it.
  std::string number;   ///< OpenCL C's name for the numbers that it points to, if they are alike.
  int image_dimensions = 0;      ///< An image is a buffer with 1 to 3 of these.
  bool has_real_pixels = false;  ///< The kernel reads or writes them as floats.
  bool is_sampler = false;
  bool is_const = false;
  Use use = Use::reads;
  std::optional<Extent> name_extent;  ///< In Kernel::files; none if a macro spells the name.
};

struct Kernel {
  std::string name;
  std::string options;
  Extent extent;  ///< The directive and the code under it.
  bool is_in_namespace = false;
  bool is_valid = false;  ///< If not, the cause has been reported and what follows is empty.

  Files files;  ///< A whole OpenCL C program: the kernel, and what it takes from around it.
  std::vector<Parameter> parameters;
  std::optional<Extent> parameters_end;  ///< The `)` and the `{` in `files`; none if in a macro.
  std::optional<Extent> body_begin;
};

/// Where an expression points, as far as its spelling tells: `&v[i]` and `v.data() + i` agree.
struct Address {
  std::string base;
  std::vector<std::string> terms;

  bool operator==(const Address&) const = default;
};

struct Expression {
  std::string code;  ///< As the user wrote it, where it can be cut from the file.
  unsigned line = 0;
  Span span;
  std::string key;  ///< Equal for equal expressions, however they are spelled.
  std::vector<std::string> pointee_keys;  ///< Of what begins there, for an `&x`.
  Address address;                        ///< When it is read as a pointer.
  std::vector<std::string> terms;         ///< When it is read as a sum of integers.
  HostType type;
  std::optional<std::int64_t> constant;
};

/// `[first:count]`
struct Section {
  std::optional<Expression> first;
  std::optional<Expression> count;
  Span span;
};

struct Item {
  Expression expression;
  std::vector<Section> sections;
};

enum class ClauseKind : std::uint8_t {
  target,
  implements,
  options,
  input,
  output,
  inout,
  overwrite,
  reduction,
  global,
  local,
  scatter,
  halo,
  border,
  parts,
  along,
  image,
  collapse,
  nowait,
  device,
  on,
  discard,
};

/// Whether the items of such a clause are memory that a task uses or a wait is for.
constexpr bool names_data(ClauseKind kind) {
  using enum ClauseKind;
  return kind == input || kind == output || kind == inout || kind == overwrite ||
         kind == reduction || kind == on || kind == discard;
}

struct Clause {
  ClauseKind kind = ClauseKind::input;
  std::string name;
  Span span;
  unsigned line = 0;
  std::vector<Item> items;
  /// The argument of a clause that takes no expression, or a reduction's operator or function.
  std::string word;
  /// Of that function. For a loop it is combined with itself, which gives it the right type.
  std::optional<Expression> identity;
};

/// A `task`, `taskwait` or `parallel for` directive, with the types that it has in one function.
struct Statement {
  Extent extent;
  Span span;
  std::vector<Clause> clauses;
  /// Set when this repeats a template's directive for one instantiation: for checking only.
  std::optional<Diagnostic> instantiation;

  [[nodiscard]] const Clause* find(ClauseKind kind) const {
    for (const Clause& clause : clauses) {
      if (clause.kind == kind) return &clause;
    }
    return nullptr;
  }
};

struct Task : Statement {
  std::size_t kernel = 0;  ///< Index in Program::kernels.
  std::string qualifier;   ///< The `ns::` before the kernel's name.
  Extent call;             ///< Without its semicolon.
  Span call_span;
  std::vector<Expression> arguments;
  /// A variable that may hold its data dies where no guard can stand, so it is its own guard.
  bool is_exposed = false;
};

struct Loop : Statement {
  /// In C++.
  struct Bounds {
    std::string first;
    std::string bound;
    std::string step;

    bool operator==(const Bounds&) const = default;
  };

  Extent end;                       ///< Empty, after the loop.
  std::vector<Bounds> bounds;       ///< The outermost first.
  std::vector<LoopKernel> kernels;  ///< One for each instantiation.
  std::set<std::string> awaited;    ///< Numbers that its head reads, and earlier loops may write.
  bool begins_with_barrier = false;
  bool ends_with_barrier = false;
};

/// Where the host's code waits for parallel loops.
struct Mark {
  enum class Kind : std::uint8_t {
    barrier,
    open_with_barrier,  ///< Before a branch that has no braces.
    close,              ///< After it.
    number,             ///< Its extent is a name, which is waited for alone.
  };

  Kind kind = Kind::barrier;
  Extent place;
  int depth = 0;  ///< Of the statement that it belongs to.
};

/// A place for an object whose destructor waits for tasks on data that is about to die.
struct Guard {
  struct Variable {
    std::string name;
    bool is_borrowed = false;  ///< It outlives the guard's block.
  };

  Extent place;
  std::vector<Variable> variables;
};

struct Program {
  Files files;
  std::vector<Kernel> kernels;
  std::vector<Extent> declare_blocks;
  std::vector<Extent> usings;  ///< Empty, before the name in each `using ns::kernel;`.
  std::vector<Task> tasks;
  std::vector<Statement> waits;
  std::vector<Loop> loops;
  std::vector<Mark> marks;
  std::vector<Guard> guards;
};

}  // namespace mglc
