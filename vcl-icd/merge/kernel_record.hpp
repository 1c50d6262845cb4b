#pragma once

#include <list>

#include "kernel-analysis/split/split.hpp"
#include "vcl-icd/merge/meters.hpp"
#include "vcl-icd/merge/payoff.hpp"
#include "vcl-icd/objects/request.hpp"

namespace vcl::merge {

/// One way to run a launch. With one share, it runs whole.
struct Division {
  analysis::Invocation
      invocation;  ///< A buffer's number is that of its first object in the footprint.
  std::uint8_t dimension = 0;
  std::vector<Share> shares;  ///< Of the work-groups in that dimension.
  analysis::Split split;      ///< With a part for each share.
};
using DivisionRef = std::shared_ptr<const Division>;

/// What the merged device remembers of one kernel from launch to launch.
class KernelRecord {
 public:
  /// What is known of launches of about one amount of work.
  struct SizeClass {
    KernelMeter meter;
    TrafficMeter traffic;
    Payoff payoff;
    /// So many more launches stay whole with no new look, which would cost more than it could find.
    std::size_t rest = 0;
    std::size_t last_rest = 0;
    std::string why_whole;
  };

  /// `kernel` must outlive it, and must not be opaque.
  KernelRecord(const analysis::KernelSummary& kernel, std::size_t members);

  /// Makes `request` the launch that the functions below are about. It costs a comparison if its
  /// sizes and its loops' bounds are the last one's.
  void consider(const icd::LaunchRequest& request);

  [[nodiscard]] const analysis::Grid& grid() const { return grid_; }
  [[nodiscard]] double work() const { return work_; }
  SizeClass& size_class() { return *size_class_; }

  /// The last few results are kept.
  DivisionRef divide(const icd::LaunchRequest& request, std::uint8_t along,
                     std::vector<Share> shares);

  const analysis::KernelSummary& summary;
  std::optional<std::uint8_t> dimension;  ///< Along which this grid was last split.
  bool is_indivisible = false;            ///< No split was found, when one was last sought.
  std::optional<Weights> weights;
  Balancer balancer;
  std::uint64_t launched_at = UINT64_MAX;  ///< A moment of the runtime's.
  double missed_saving = 0;  ///< Nanoseconds, for want of a program that is not yet built.

 private:
  [[nodiscard]] bool has_last_size(const icd::LaunchRequest& request) const;
  [[nodiscard]] analysis::Invocation invocation_of(const icd::LaunchRequest& request) const;

  const std::size_t members_;
  std::vector<bool> steers_access_;  // by parameter
  std::vector<std::uint32_t> loop_parameters_;

  Launch last_launch_;
  std::vector<ArgumentValue> last_loop_arguments_;
  analysis::Grid grid_;
  double work_ = 0;
  std::map<int, SizeClass> size_classes_;  // by the logarithm of their work
  SizeClass* size_class_ = nullptr;
  std::list<DivisionRef> divisions_;  // the latest first
};

/// The boxes that a launch may write when it runs whole, as accesses to its objects. Nothing if
/// `summary`, which may be null, cannot tell. `record` is the kernel's, and is made if it is null.
std::optional<std::vector<icd::Footprint::Access>> exact_writes(
    const icd::LaunchRequest& request, const analysis::KernelSummary* summary,
    std::shared_ptr<KernelRecord>& record);

}  // namespace vcl::merge
