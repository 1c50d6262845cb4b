#pragma once

#include <mgl/profile.hpp>

#include <map>
#include <unordered_set>

#include "dataflow/planner.hpp"
#include "mgl/plan/timeline.hpp"

namespace MGL::detail {

/// Gives tasks to the dataflow planner, one command for each part, and assigns the resulting
/// operations to lanes. A scatter is a split, a halo is a widened read, and an exchange fetches
/// what a part lacks.
///
/// Requests must come in an order that respects the tasks' dependencies, and none may touch bytes
/// that the host is still using. A returned plan lasts until the next request, and must be run.
/// Not thread-safe.
class Planner final : dataflow::Executor {
 public:
  using Buffers = std::unordered_set<std::shared_ptr<Storage>>;

  explicit Planner(const std::vector<DeviceInfo>& devices);
  ~Planner() { release_buffers(); }
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  void add_device(const DeviceInfo& info);

  /// From now on a task's kernels are chained wherever possible, and not only if it repeats.
  void chain_kernels() { chains_kernels_ = true; }

  /// From now on a copy may fill some bytes of a window while a kernel uses others. OpenCL itself
  /// does not allow that across queues.
  void track_ranges() { tracks_ranges_ = true; }
  /// From now on a window has no more than its part needs, so that its bounds are the part's.
  void keep_windows_exact() { shares_windows_ = false; }

  /// Counts what has passed between the members of a script.
  void count(const Script& script, std::uint64_t iterations);

  /// Runs the kernels of `work`, with part `i` on `devices[i]`.
  const Plan& run(const Work& work, const DeviceList& devices);
  /// Refreshes the halos that those parts hold of the buffers of `work`.
  const Plan& exchange(const Work& work, const DeviceList& devices);
  /// Readies the host to use the buffers of `work`.
  const Plan& lend_to_host(const Work& work);

  /// Must be told of the end of every operation in a lane.
  void complete(OperationId operation) { timeline_.complete(operation); }

  // These free memory without saving it.

  /// The copies that lie within `bytes`.
  const Plan& forget(Storage& storage, Range bytes);
  /// An allocation, if it is still there.
  const Plan& discard(AllocationId allocation);
  /// All that a device holds.
  const Plan& lose(DeviceIndex device);
  /// The copies of the scattered data of `work` that are not its parts' on `devices`, if that takes
  /// neither a transfer nor a wait.
  const Plan& free_stale_copies(const Work& work, const DeviceList& devices);
  /// Reverts the planned effect of an operation that failed.
  const Plan& undo(const Operation& operation);

  // These are for checkpoints, recoveries and devices that leave.

  /// Copies what devices hold of `extent` to `snapshot`: all of it, or what a checkpoint needs.
  const Plan& save(const Extent& extent, Storage& snapshot, bool is_checkpoint);
  /// Moves what only `device` has to those of `others` that have room, and the rest to the host.
  const Plan& evacuate(DeviceIndex device, std::span<const DeviceIndex> others);
  /// From now on these bytes are what `snapshot` has. If that is null, they are lost for good.
  void restore(const Extent& extent, std::shared_ptr<dataflow::Buffer> snapshot);
  [[nodiscard]] bool holds_any(DeviceIndex device) const {
    return !devices_[device]->allocations.empty();
  }

  /// The buffers that devices may hold some of.
  [[nodiscard]] const Buffers& buffers() const { return buffers_; }
  /// For the end of the context: makes the host's copy of each buffer the only valid one.
  Buffers release_buffers();

  [[nodiscard]] const Statistics& statistics() const { return statistics_; }

 private:
  void prepare(dataflow::Operation& operation) override;
  void enter(Storage& storage);
  void begin();
  const Plan& finish(std::uint64_t Statistics::* saved = &Statistics::bytes_to_host);
  void count(const Transfer& transfer, std::uint64_t Statistics::* saved);

  [[nodiscard]] bool fits(const Stage& stage, const DeviceList& devices) const;
  [[nodiscard]] bool can_chain(const Work& work, const DeviceList& devices) const;
  [[nodiscard]] dataflow::Compute command_for(const Work& work, std::size_t stage, std::size_t part,
                                              DeviceIndex device) const;
  [[nodiscard]] Range window_for(const Use& use, std::size_t part, DeviceIndex device) const;
  void run_linked(const Work& work, const DeviceList& devices);
  void run_chained(const Work& work, const DeviceList& devices);
  void run_together(const Work& work, std::size_t stage, const DeviceList& devices);
  void run_one_by_one(const Work& work, std::size_t stage, const DeviceList& devices);
  [[nodiscard]] dataflow::Allocation* find(const Use& use, std::size_t part,
                                           DeviceIndex device) const;
  [[nodiscard]] dataflow::Device* find_destination(const dataflow::Allocation& leaving,
                                                   std::span<const DeviceIndex> others) const;

  std::vector<std::shared_ptr<PlannedDevice>> devices_;
  std::map<std::string, dataflow::NodeId> nodes_{{"", dataflow::NodeId::host}};
  Buffers buffers_;
  dataflow::Residency residency_{{}};
  dataflow::Planner planner_{residency_, *this};
  Timeline timeline_;
  Statistics statistics_;
  Plan plan_;
  bool chains_kernels_ = false;
  bool tracks_ranges_ = false;
  bool shares_windows_ = true;
};

}  // namespace MGL::detail
