// The planner's answer, as plain values.
#pragma once

#include <variant>

#include "dataflow/buffer.hpp"

namespace dataflow {

/// A box of some memory, by offsets in that memory.
struct Endpoint {
  /// `memory` is null for the caller's.
  static Endpoint of(Allocation* memory, const Box& box) {
    if (memory == nullptr) return {.box = box};
    return {memory->buffer.shared_from_this(), memory->device.get(), memory->id, box};
  }

  [[nodiscard]] bool on_host() const { return device == nullptr; }

  std::shared_ptr<Buffer> buffer;  ///< Null for the caller's memory of a Copy.
  Device* device = nullptr;
  AllocationId allocation = AllocationId::host;
  Box box;
};

struct Allocate {
  Endpoint memory;           ///< All of it.
  std::uint64_t origin = 0;  ///< Where it starts in its buffer, if its layout is plain.
};

/// The room counts as free from here on, so what is allocated next must wait as this does.
struct Free {
  std::weak_ptr<Buffer> buffer;
  std::shared_ptr<Device> device;
  AllocationId allocation;
  std::uint64_t size;
};

/// Fills with zeros.
struct Clear {
  Endpoint target;
};

/// Between two boxes of one shape.
struct Transfer {
  Endpoint from;
  Endpoint to;
  /// If it makes a replica: which bytes of the buffer. Otherwise it is a command's own work.
  std::optional<Box> replicates;
  /// Copies on other nodes from which it can start again, should its source fail.
  std::vector<Endpoint> fallbacks;
};

struct Launch {
  std::size_t stage;
  std::size_t part;
  /// For each of the command's uses. `host` stands for one of no bytes.
  boost::container::small_vector<AllocationId, 6> allocations;
  Device* device;
};

using Action = std::variant<Allocate, Free, Clear, Transfer, Launch>;

struct Operation {
  /// What happens to one piece of memory, and what that waits for. All its dependencies are on the
  /// same device or all on the host, since every place has its own bytes.
  struct Side {
    CompletionRef completion;  ///< Null for what is done as soon as the executor has seen it.
    Dependencies dependencies;
  };

  Action action;
  Side target;
  Side source;  ///< Only of a Transfer.
};

/// Every dependency points to something planned earlier, so a plan cannot deadlock.
struct Plan {
  std::vector<Operation> operations;
  std::shared_ptr<Buffer> lost;  ///< A buffer of which some bytes were needed, and are nowhere.
};

/// Whoever will run a plan.
class Executor {
 public:
  /// Gives an operation its completions, before the planner records it. The two sides of a transfer
  /// may share one. It may refuse any but a Free by throwing. What was planned before must still be
  /// run.
  virtual void prepare(Operation& operation) = 0;

 protected:
  ~Executor() = default;
};

}  // namespace dataflow
