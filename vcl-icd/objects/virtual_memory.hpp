#pragma once

#include <bitset>
#include <list>

#include "vcl-icd/executor/arena.hpp"
#include "vcl-icd/objects/binding.hpp"

namespace vcl::icd {

class Context;
class Memory;
class Store;

/// A context's allocations of shared virtual memory and of unified shared memory. Each is a Memory
/// with no handle in the program's hands, and keeps the context alive as a buffer does.
class VirtualMemory {
 public:
  enum class Kind : std::uint8_t { coarse_grained, fine_grained, host, device, shared };
  using Kinds = std::bitset<5>;  ///< By their values.

  struct Allocation {
    /// Whether the program's edits and kernels' results cross with no map.
    [[nodiscard]] bool is_coherent() const {
      return kind != Kind::coarse_grained && kind != Kind::device;
    }

    Kind kind;
    cl_mem_flags access = CL_MEM_READ_WRITE;
    Device* device = nullptr;  ///< That it is associated with, if any.
    cl_mem_alloc_flags_intel hints = 0;
    std::shared_ptr<Memory> memory;
    bool is_being_freed = false;  ///< By a command or a call that has yet to end.
  };
  using Allocations = std::map<const std::byte*, Allocation>;

  explicit VirtualMemory(Context& context) : context_(context) {}

  /// Gives `wanted` its memory. Releases the lock. A refusal is told to the user with its reason,
  /// and then thrown.
  std::byte* allocate(Allocation wanted, std::uint64_t size, std::uint32_t alignment);
  /// Of one that starts there. Commands that are already enqueued keep the memory.
  void free(const void* start);

  /// The one that `pointer` points into, or to the end of. Null if there is none.
  Allocation* find(const void* pointer);
  /// Null unless it starts there, and is not being freed.
  Allocation* find_freeable(const void* start);
  [[nodiscard]] const Allocations& allocations() const { return allocations_; }

  /// Notes that a command which touches `store` is enqueued, and is not yet planned.
  void note_held(const Store& store, const StepRef& command);
  /// Blocks until the commands that use it have ended.
  void await_users(const Allocation& allocation);

  /// Gives `home` the addresses that the device behind `binding` has. Returns whether it had to
  /// release the lock. Throws ClError, whose text has no subject.
  bool extend(const Binding& binding, PhysicalDevice& home);

 private:
  /// The arenas that serve one set of devices.
  struct Pool {
    std::vector<const Binding*> bindings;
    bool is_hidden;
    std::shared_ptr<Arena> newest;  // in which it allocates; kept though it is empty
    std::vector<std::weak_ptr<Arena>> all;
  };

  [[nodiscard]] std::vector<const Binding*> users_of(const Allocation& allocation) const;
  Pool& pool_for(const Allocation& allocation);
  std::shared_ptr<Arena::Block> take_block(const Allocation& wanted, std::uint64_t size,
                                           std::uint32_t alignment);

  Context& context_;
  Allocations allocations_;
  std::list<Pool> pools_;
  std::vector<std::pair<const Store*, std::weak_ptr<Step>>> held_;
};

}  // namespace vcl::icd
