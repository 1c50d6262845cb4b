#pragma once

#include "vcl-icd/merge/meters.hpp"
#include "vcl-icd/objects/distributor.hpp"
#include "vcl-icd/objects/submission.hpp"

namespace vcl::merge {

using icd::Footprint;
using icd::LaunchRequest;
using icd::Member;
using icd::Store;
using icd::Submission;

/// Returns `open()`, which makes a context on some of `devices`. If that is the merged device, the
/// context has its commands shared.
icd::Context& open_context(const icd::DeviceList& devices,
                           const std::function<icd::Context&()>& open);

/// What the commands of one context on the merged device have in common.
class MergedContext final : public icd::Distributor {
 public:
  explicit MergedContext(icd::Context& owner);

  bool distribute(const icd::Request& request, Submission& submission) override;
  void follow_binding() override;

  /// Postpones the command if `step` is pending, and returns whether it has.
  bool wait_for(const StepRef& step, Submission& submission) const;

  /// Has devices hold only windows of `store` from now on, if memory is short and it is large.
  /// Returns whether they do.
  bool slice_if_needed(Store& store) const;
  /// Whether no member but the first has any of it.
  [[nodiscard]] bool is_at_home(const Store& store) const;

  /// With 0 for the members that are lost.
  [[nodiscard]] Weights of_living(Weights all) const;
  [[nodiscard]] Weights by_memory() const;

  /// The first member's.
  [[nodiscard]] std::uint64_t compute_units() const {
    return std::max(1U, members.front().device->fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
  }

  /// The nanoseconds of a round trip to the farthest member, at the best of times.
  double latency();

  /// The first call starts to build it.
  const icd::OwnProgram& reconciling_program();

  icd::Context& context;
  const std::vector<Member>& members;
  const bool is_automatic = settings().merge == Merging::automatic;
  /// For kernels that have no weights of their own. They follow the last kernel that has, so that
  /// its buffers stay where they are.
  Weights weights;
  LinkMeter links;

 private:
  std::shared_ptr<const icd::OwnProgram> reconciling_;

  std::int64_t least_latency_ = 0;
};

// Each is as Distributor::distribute.
bool distribute_launch(MergedContext& merged, const LaunchRequest& request, Submission& submission);
bool distribute_write(MergedContext& merged, const icd::WriteRequest& request,
                      Submission& submission);
bool distribute_fill(MergedContext& merged, const icd::DriverRequest& request,
                     Submission& submission);
bool distribute_copy(MergedContext& merged, const icd::CopyRequest& request,
                     Submission& submission);

}  // namespace vcl::merge
