#pragma once

#include <mgl/context.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/opencl/recovery/task_entry.hpp"

namespace MGL::detail {

/// Keeps the journal short. It periodically downloads data that only devices hold into snapshots.
/// The downloads queue behind the kernels, and delay only a kernel that would overwrite the data.
/// Guarded by the hub's mutex.
class Checkpoints {
 public:
  Checkpoints(Journal& journal, Planner& planner, Lanes& lanes, const Options& options);

  /// Finishes, prunes and starts checkpoints as needed. No job may be interrupted, and no Plan may
  /// be in use. Returns whether a checkpoint has begun.
  bool update();
  /// Records a checkpoint whose downloads have ended, or drops it if it was interrupted.
  void finish_pending();

  [[nodiscard]] std::uint64_t count() const { return count_; }

 private:
  enum class Need : std::uint8_t { none, timely, urgent };
  struct Wanted {
    Extent extent;
    std::vector<Range> fetched;
  };

  void prune();
  [[nodiscard]] Need need(double waited) const;
  void begin(Need need, double waited);
  std::vector<Wanted> classify(std::vector<Value>& values, std::vector<Extent>& lost);
  void warn_once(std::string_view message);

  Journal& journal_;
  Planner& planner_;
  Lanes& lanes_;
  const double interval_;

  std::optional<Job> job_;  // of the checkpoint that is under way
  std::vector<Value> values_;
  Position position_ = 0;
  std::uint64_t bytes_ = 0;

  Clock::time_point last_ = Clock::now();
  double pause_ = 0;  // seconds before the next may start, from its cost or the last one's
  double bytes_per_second_;
  std::uint64_t base_record_bytes_ = 0;  // after the last checkpoint
  bool is_fresh_ = false;  // the journal has not been pruned since the last checkpoint
  bool has_stale_snapshots_ = false;
  bool warned_ = false;
  std::uint64_t count_ = 0;
};

}  // namespace MGL::detail
