#pragma once

#include <mgl/device.hpp>
#include <mgl/profile.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/plan/operation.hpp"
#include "mgl/plan/residency.hpp"
#include "mgl/plan/salvage.hpp"
#include "mgl/plan/timeline.hpp"

namespace MGL::detail {

/// Turns work into operations, and touches no device. Scatter is a split, a halo is a widened read,
/// and an exchange is what a part needs less what it holds.
///
/// Requests must come in an order that respects the tasks' dependencies, and none may touch bytes
/// that the host is still using. A returned plan lasts until the next request, and must be run.
/// Not thread-safe.
class Planner {
 public:
  explicit Planner(const std::vector<DeviceInfo>& devices);

  void add_device(const DeviceInfo& info);

  /// From now on the kernels of one task are joined where they can be, and not only if it repeats.
  void join_kernels() { joins_kernels_ = true; }

  /// Runs the kernels of `work`, with part `i` on `devices[i]`.
  const Plan& run(const Work& work, const DeviceList& devices);

  /// Refreshes the halos that those parts hold of the buffers of `work`.
  const Plan& exchange(const Work& work, const DeviceList& devices);

  /// Readies the host to use the buffers of `work`.
  const Plan& lend_to_host(const Work& work);

  /// Frees the copies that lie within `bytes`, without saving them.
  const Plan& forget(const Storage& storage, Interval bytes);

  /// Must be told of the end of every operation in a lane, in that lane's order.
  void complete(OperationId operation);

  /// Takes back what an operation that failed was to bring about.
  const Plan& undo(const Operation& operation);

  /// Gives up all that a device holds. What was only there is lost.
  const Plan& lose(DeviceIndex device);

  /// The requests of checkpoints, of recovery, and of devices that leave.
  [[nodiscard]] Salvage salvage() { return Salvage(residency_); }

  /// The buffers that devices may hold some of.
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> buffers() const {
    return residency_.buffers();
  }
  [[nodiscard]] const Statistics& statistics() const { return statistics_; }
  [[nodiscard]] const Residency& residency() const { return residency_; }

 private:
  /// One buffer of one part, on its device.
  struct Binding {
    const Use* use;
    Allocation* allocation;  // null if the part gets no bytes
  };
  struct BoundPart {
    std::size_t part;
    DeviceIndex device;
    boost::container::small_vector<Binding, 6> bindings;
  };

  [[nodiscard]] bool fits(const Step& step, const DeviceList& devices) const;
  [[nodiscard]] bool can_join(const Work& work, const DeviceList& devices) const;
  void run_joined(const Work& work, const DeviceList& devices);
  void run_together(const Work& work, std::size_t step, const DeviceList& devices);
  void run_in_turn(const Work& work, std::size_t step, const DeviceList& devices);
  BoundPart bind(const Step& step, std::size_t part, DeviceIndex device);
  Allocation* bind(const Use& use, std::size_t part, DeviceIndex device);
  void launch(std::size_t step, const BoundPart& bound);

  std::vector<DeviceInfo> devices_;
  Statistics statistics_;
  Plan plan_;
  Timeline timeline_;
  Residency residency_;
  bool joins_kernels_ = false;
};

}  // namespace MGL::detail
