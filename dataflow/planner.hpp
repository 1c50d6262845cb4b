#pragma once

#include <span>
#include <unordered_map>

#include "dataflow/command.hpp"
#include "dataflow/gaps.hpp"
#include "dataflow/plan.hpp"

namespace dataflow {

struct Policy {
  Chunking direct;   ///< For a transfer to a device from the host, or from the only copy.
  Chunking relayed;  ///< For one that passes on a replica.
  /// An eviction prefers an allocation that needs no saving, among so many of the oldest.
  std::size_t eviction_lookahead = 0;
  std::size_t fallbacks = 0;  ///< The most that a transfer between nodes names.
};

/// What lasts from one plan to the next, beside the buffers and the devices themselves.
class Residency {
 public:
  explicit Residency(const Policy& given) : policy(given) {}

  /// Null if it has been released.
  [[nodiscard]] Allocation* find(AllocationId id) const {
    const auto found = allocations_.find(id);
    return found != allocations_.end() ? found->second : nullptr;
  }

  /// Drops the records of finished operations. Every Planner request does so too.
  void trim() {
    while (!crowded_.empty() && crowded_.front().hazards.trim()) crowded_.pop_front();
  }

  Policy policy;

 private:
  friend class Planner;

  std::unordered_map<AllocationId, Allocation*> allocations_;
  Allocation::List<&Allocation::crowding> crowded_;  // in the order of their latest operations
  std::uint64_t last_id_ = 0;
  std::uint64_t last_round_ = 0;
};

/// Turns commands into operations that keep all copies coherent, within the devices' memory. It
/// touches no device, socket, thread or clock. Commands must come in an order that respects their
/// dependencies. Each request appends to `plan`, all of which must be run.
///
/// The memory of one request is never evicted for that request. If it does not all fit, the plan
/// allocates it even so, and the driver has the last word.
class Planner {
 public:
  Planner(Residency& residency, Executor& executor) : residency_(residency), executor_(executor) {}

  Plan plan;

  /// All parts get their data before any runs, so each sees the buffers as they were.
  void run_together(std::span<const Compute> parts);
  /// Each sees what those before it wrote. The launches come last in the plan, side by side, so no
  /// stage may need a transfer of what an earlier one writes.
  void run_in_sequence(std::span<const Compute> stages);
  /// Does all that running would, but for the launch.
  void prefetch(const Compute& command);
  void copy(const Copy& command);

  /// Makes `piece` current in `target`. Sources are sought around `near`, if that is given.
  void fetch(Allocation& target, const Piece& piece, const Device* near = nullptr);
  /// The transfers that that would take.
  std::vector<Gap> missing(Allocation& target, const Piece& piece, const Device* near = nullptr);
  /// Copies what `choose` picks of `box` to the host memory of `snapshot`, at the same offsets.
  void save(Buffer& buffer, const Box& box, Buffer& snapshot,
            const std::function<const Replica*(const Box&, const Replicas&)>& choose);

  /// The window in which a device is to hold `bytes`: all of the buffer if that can fit, and
  /// otherwise one that it has already, or little more than those bytes.
  [[nodiscard]] static Range window_for(const Buffer& buffer, const Device& device, Range bytes);
  /// The largest that the device has of those with `bytes`; or else a new one, with `margin` more
  /// bytes on each side if that can fit.
  [[nodiscard]] static Range window_around(const Buffer& buffer, const Device& device, Range bytes,
                                           std::uint64_t margin);
  /// The least that starts where any driver allows a sub-buffer to.
  [[nodiscard]] static Range least_window(Range bytes);
  /// Whether an allocation could go without a transfer.
  [[nodiscard]] static bool is_clean(const Allocation& allocation);

  /// Moves what only `allocation` holds to the host, and frees it.
  void evict(Allocation& allocation) { evict(allocation, allocation.buffer.host); }
  /// The same, but to another device, which must have room.
  void relocate(Allocation& allocation, Device& device);
  /// Frees it. What only it held is lost.
  void release(Allocation& allocation);
  /// Gives all of `donor`'s memory on devices to `heir`, which must have its size and no such
  /// memory. Nothing moves. The bytes of `boxes` are then current where they were for the donor,
  /// with `backup` in place of its host memory.
  void bequeath(Buffer& donor, Buffer& heir, std::span<const Box> boxes,
                const std::shared_ptr<Buffer>& backup);

 private:
  using Bindings = boost::container::small_vector<Allocation*, 6>;

  void begin_round();
  void pin(Allocation& allocation) const;
  Bindings pin(const Compute& command) const;
  Allocation& place(Device& device, const Use& use);
  void bind(const Compute& command, Bindings& bindings);
  Operation launch(const Compute& command, const Bindings& bindings);
  void read(Allocation& memory, const Box& box, Operation::Side& side);
  void write(Allocation& memory, const Box& box, Operation::Side& side);
  void note_crowding(Allocation& memory);

  Allocation& allocate(Buffer& buffer, Device& device, const Layout& layout);
  void retire(const Allocation& allocation, Dependencies users);
  void clear_if_unwritten(Allocation& allocation);
  void make_room(Buffer& buffer, Device& device, std::uint64_t size);
  void evict(Allocation& allocation, Allocation& refuge);

  /// The memory that a transfer reads or writes, or null for the caller's; and where in it.
  struct End {
    Allocation* memory;
    Box box;
  };

  std::vector<Gap> find_sources(Buffer& buffer, const Box& box, const Device* device,
                                const Device* near, const Replica* held);
  void replicate(const Gap& gap, Allocation& target, const View& view);
  void gather(const Copy& command, const std::vector<Gap>& gaps, Allocation* target);
  void overwrite(const End& from, const End& to, const Box& bytes);
  Operation make_transfer(const End& from, const End& to, const Box& bytes, Buffer* source);
  [[nodiscard]] std::vector<Endpoint> fallbacks_for(const Transfer& transfer, Buffer& buffer,
                                                    const Box& bytes) const;

  Residency& residency_;
  Executor& executor_;
  std::uint64_t round_ = 0;  // what has been pinned in it cannot be evicted
};

}  // namespace dataflow
