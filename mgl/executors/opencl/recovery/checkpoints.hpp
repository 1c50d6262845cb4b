#pragma once

#include <mgl/context.hpp>

#include <cstdint>
#include <optional>
#include <vector>

#include "mgl/backend/opencl/lanes.hpp"
#include "mgl/recovery/record.hpp"

namespace MGL::detail {

/// Keeps the journal short. From time to time it fetches what only devices hold into snapshots,
/// behind the kernels that are queued, and nothing waits but a kernel that would overwrite it.
/// Guarded by the hub's mutex.
class Checkpoints {
 public:
  Checkpoints(Journal& journal, Planner& planner, Lanes& lanes, const Options& options);

  /// Does what is due. No job may be interrupted, and no plan in hand. Returns whether a
  /// checkpoint has begun.
  bool tend();
  /// Takes in a checkpoint whose downloads have ended, or drops it if it was interrupted.
  void conclude();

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
  std::vector<Wanted> survey(std::vector<Value>& values, std::vector<Extent>& lost);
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
  double pause_ = 0;  // that the next one must wait, for its cost or the last one's
  double bytes_per_second_;
  std::uint64_t base_record_bytes_ = 0;  // that the last one left
  bool is_fresh_ = false;                // the journal has not been pruned since
  bool has_stale_snapshots_ = false;
  bool warned_ = false;
  std::uint64_t count_ = 0;
};

}  // namespace MGL::detail
