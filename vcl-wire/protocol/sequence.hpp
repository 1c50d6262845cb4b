// A small program that a worker runs on one device, and the rules of its control flow.
#pragma once

#include "vcl-wire/protocol/actions.hpp"

namespace vcl {

using Number = std::variant<cl_int, cl_uint, cl_long, cl_ulong, cl_float, cl_double>;

std::size_t size_of(const Number& number);

/// The number of `like`'s type that is stored at `bytes`.
Number read_number(Number like, const void* bytes);

enum class Comparison : std::uint8_t { equal, not_equal, less, less_equal, greater, greater_equal };

/// Instructions name memory by its place in `Sequence::objects`, so that a swap redirects them all.
namespace instruction {

/// Its box counts from the start of the object.
struct Part {
  std::uint32_t object = 0;
  Box box;
  void serialize(auto& archive) { archive(object, box); }
};

struct ObjectArgument {
  std::uint32_t index = 0;
  std::uint32_t object = 0;
  void serialize(auto& archive) { archive(index, object); }
};

/// Adds `amount` to a value for each iteration of a loop.
struct Increment {
  std::uint32_t index = 0;
  std::uint32_t loop = 0;  ///< 0 is the innermost
  Number amount;
  void serialize(auto& archive) { archive(index, loop, amount); }
};

struct Run {
  Launch launch;                      ///< with no changed argument
  std::vector<ArgumentValue> values;  ///< not set where `objects` gives one
  std::vector<ObjectArgument> objects;
  std::vector<Increment> increments;
  void serialize(auto& archive) { archive(launch, values, objects, increments); }
};

struct Copy {
  Part source;
  Part target;
  void serialize(auto& archive) { archive(source, target); }
};

struct Fill {
  Part target;
  std::string pattern;
  void serialize(auto& archive) { archive(target, pattern); }
};

struct FillImage {
  std::uint32_t object = 0;
  vcl::FillImage fill;  ///< all but its view
  void serialize(auto& archive) { archive(object, fill); }
};

struct Loop {
  std::uint64_t iterations = 0;
  void serialize(auto& archive) { archive(iterations); }
};

struct EndLoop {
  std::optional<Part> count;  ///< gets the number of iterations that began
  void serialize(auto& archive) { archive(count); }
};

struct Swap {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  void serialize(auto& archive) { archive(first, second); }
};

/// Leaves the innermost loop, or the sequence.
struct ExitIf {
  Part number;
  Comparison comparison{};
  Number value;

  [[nodiscard]] bool is_met_by(const void* bytes) const;
  void serialize(auto& archive) { archive(number, comparison, value); }
};

/// A message to a member of the sequence's group.
struct Send {
  std::uint32_t peer = 0;
  Part source;
  void serialize(auto& archive) { archive(peer, source); }
};

struct Receive {
  std::uint32_t peer = 0;
  Part target;
  void serialize(auto& archive) { archive(peer, target); }
};

}  // namespace instruction

using Instruction =
    std::variant<instruction::Run, instruction::Copy, instruction::Fill, instruction::FillImage,
                 instruction::Loop, instruction::EndLoop, instruction::Swap, instruction::ExitIf,
                 instruction::Send, instruction::Receive>;

/// A sequence's place in a group of them, whose members exchange messages.
struct Membership {
  static constexpr std::uint32_t max_members = 4096;

  struct Peer {
    std::uint32_t member = 0;
    SiteId site{};
    void serialize(auto& archive) { archive(member, site); }
  };

  GroupId group{};
  std::uint32_t member = 0;
  std::vector<Peer> peers;  ///< the members that it names or that name it
  /// It gets a native queue to itself. In that of an out-of-order queue, it could wait for a peer
  /// that needs a command behind it.
  bool has_own_queue = false;
  void serialize(auto& archive) { archive(group, member, peers, has_own_queue); }
};

struct Sequence {
  static constexpr std::size_t max_instructions = std::size_t{1} << 20;
  static constexpr std::size_t max_depth = 16;

  std::vector<View> objects;
  std::vector<Instruction> instructions;
  std::optional<Membership> membership;
  void serialize(auto& archive) { archive(objects, instructions, membership); }
};

/// Walks through one run of a sequence. It keeps the loops and the swaps, and touches no device.
class SequenceCursor {
 public:
  /// Throws ProtocolError unless the loops match and every index and box is within its bounds.
  /// `sequence` must outlive it.
  explicit SequenceCursor(const Sequence& sequence);

  [[nodiscard]] bool done() const { return next_ == sequence_.instructions.size(); }

  /// The instruction that `advance` takes next; null if it is done.
  [[nodiscard]] const Instruction* peek() const {
    return done() ? nullptr : &sequence_.instructions[next_];
  }

  /// Takes one instruction, and returns its place if the device has a part in it. For an EndLoop
  /// that is once, when its loop is over.
  std::optional<std::size_t> advance();

  /// The ExitIf that was taken last is met.
  void leave();

  /// The object that an instruction's `object` now stands for.
  [[nodiscard]] std::uint32_t resolve(std::uint32_t object) const { return names_[object]; }

  /// The bytes of `run`'s argument `index` in this iteration.
  [[nodiscard]] std::string incremented(const instruction::Run& run, std::uint32_t index) const;

  /// Of the loop that ended last.
  [[nodiscard]] std::uint64_t iterations_begun() const { return iterations_begun_; }

 private:
  struct OpenLoop {
    std::size_t start;  // of its body
    std::uint64_t iterations;
    std::uint64_t begun;
  };

  const Sequence& sequence_;
  std::vector<std::size_t> ends_;  // for each Loop, the place of its EndLoop
  std::vector<std::uint32_t> names_;
  std::vector<OpenLoop> loops_;
  std::size_t next_ = 0;
  std::uint64_t iterations_begun_ = 0;
};

}  // namespace vcl
