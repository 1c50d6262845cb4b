#include "mgl/executors/opencl/recovery/checkpoints.hpp"

#include <algorithm>
#include <utility>

#include "dataflow/checkpoint.hpp"

namespace MGL::detail {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

// A checkpoint waits until the time since the last one is this multiple of its cost.
constexpr double run_time_per_cost = 40;

constexpr double most_seconds_for_stragglers = 0.1;

// Assumed until a large checkpoint has been timed.
constexpr double nominal_bytes_per_second = 200e6;
constexpr double seconds_per_download = 100e-6;

// Limits on the journal's records: take a checkpoint if it is cheap; take one at any cost; drop the
// records; drop them when checkpoints are off.
constexpr std::uint64_t many_record_bytes = 16 * mebibyte;
constexpr std::uint64_t too_many_record_bytes = 256 * mebibyte;
constexpr std::uint64_t most_record_bytes = 512 * mebibyte;
constexpr std::uint64_t most_record_bytes_unsaved = 32 * mebibyte;

// Limits on old copies of inputs, which a checkpoint frees.
constexpr std::uint64_t many_snapshot_bytes = 256 * mebibyte;
constexpr std::uint64_t snapshots_per_byte = 3;

// The time during which at least one download was running.
double seconds_taken(std::span<Execution> downloads) {
  std::ranges::sort(downloads, {}, &Execution::start);
  double seconds = 0;
  double reached = 0;
  for (const Execution& each : downloads) {
    seconds += std::max(each.end - std::max(each.start, reached), 0.0);
    reached = std::max(reached, each.end);
  }
  return seconds;
}

}  // namespace

Checkpoints::Checkpoints(Journal& journal, Planner& planner, Lanes& lanes, const Options& options)
    : journal_(journal),
      planner_(planner),
      lanes_(lanes),
      interval_(options.checkpoint_interval),
      bytes_per_second_(nominal_bytes_per_second) {}

bool Checkpoints::update() {
  finish_pending();
  // A task before the checkpoint may report its end after it. Pruning now would keep its lineage.
  if (is_fresh_ && seconds_since(last_) < most_seconds_for_stragglers) {
    const std::set<Position> unfinished = lanes_.unfinished();
    if (!unfinished.empty() && *unfinished.begin() < position_) return false;
  }
  if (is_fresh_ || journal_.wants_pruning()) prune();
  if (std::exchange(is_fresh_, false)) {
    base_record_bytes_ = journal_.record_bytes();
    has_stale_snapshots_ = false;
  }
  if (job_ || interval_ == 0 || !journal_.may_have_unsaved()) return false;
  const double waited = seconds_since(last_);
  if (const Need found = need(waited); found != Need::none) begin(found, waited);
  return job_.has_value();
}

void Checkpoints::prune() {
  const std::set<Position> unfinished = lanes_.unfinished();
  journal_.prune(unfinished);
  const std::uint64_t snapshots = journal_.snapshot_bytes();
  has_stale_snapshots_ = snapshots > snapshots_per_byte * journal_.covered_bytes() &&
                         (snapshots > many_snapshot_bytes || !journal_.has_room_for(snapshots));
  if (journal_.record_bytes() <= (interval_ != 0 ? most_record_bytes : most_record_bytes_unsaved)) {
    return;
  }
  journal_.clear();
  base_record_bytes_ = 0;
  if (interval_ != 0) {
    warn_once("checkpoints do not keep up with the tasks, so a lost node may lose data");
  }
}

Checkpoints::Need Checkpoints::need(double waited) const {
  const std::uint64_t growth =
      journal_.record_bytes() - std::min(journal_.record_bytes(), base_record_bytes_);
  if (growth > too_many_record_bytes) return Need::urgent;
  const bool heavy =
      has_stale_snapshots_ || growth > std::max(many_record_bytes, journal_.covered_bytes());
  return waited >= pause_ && (heavy || waited >= interval_) ? Need::timely : Need::none;
}

// Records the unsaved data that needs no download, and returns the rest.
std::vector<Checkpoints::Wanted> Checkpoints::classify(std::vector<Value>& values,
                                                       std::vector<Extent>& lost) {
  using Kind = dataflow::Exemption::Kind;
  std::vector<Wanted> wanted;
  for (const Extent& extent : journal_.unsaved()) {
    const auto placeholder = journal_.placeholder_of(*extent.buffer);
    ByteSet fetched;
    fetched.add(*placeholder, extent.bytes);
    for (const auto& [bytes, kind, backup] : dataflow::exemptions(extent)) {
      fetched.remove(*placeholder, bytes);
      if (kind == Kind::at_host) journal_.leave_to_host({extent.buffer, bytes});
      if (kind == Kind::backed_up)
        values.push_back({{placeholder, bytes}, Value::Kind::snapshot, backup});
      if (kind != Kind::lost) continue;
      values.push_back({{placeholder, bytes}, Value::Kind::missing});
      lost.push_back({extent.buffer, bytes});
    }
    auto runs = fetched.within(*placeholder, extent.bytes);
    if (!runs.empty()) wanted.push_back({extent, std::move(runs)});
  }
  return wanted;
}

void Checkpoints::begin(Need need, double waited) {
  std::vector<Value> values;
  std::vector<Extent> lost;
  const std::vector<Wanted> wanted = classify(values, lost);
  bytes_ = 0;
  for (const auto& [extent, fetched] : wanted) {
    for (const Range run : fetched) bytes_ += run.size();
  }
  pause_ = run_time_per_cost * ((static_cast<double>(bytes_) / bytes_per_second_) +
                                (static_cast<double>(wanted.size()) * seconds_per_download));
  if (need != Need::urgent && waited < pause_) {
    pause_ = std::min(pause_, waited * 2);  // retry early: the host may fetch it meanwhile
    return;
  }

  std::vector<std::shared_ptr<Storage>> snapshots;
  for (const Wanted& each : wanted) {
    auto snapshot =
        journal_.has_room_for(bytes_) ? Storage::try_snapshot(each.extent.bytes) : nullptr;
    if (!snapshot) {
      warn_once("a checkpoint needs more memory than MGL_CHECKPOINT_MEMORY allows, and is skipped");
      last_ = Clock::now();
      base_record_bytes_ = journal_.record_bytes();
      has_stale_snapshots_ = false;
      return;
    }
    snapshots.push_back(std::move(snapshot));
  }

  position_ = journal_.next_position();
  job_.emplace(Job::Kind::fetch).executor_owned = true;
  auto snapshot = snapshots.begin();
  for (const auto& [extent, fetched] : wanted) {
    lanes_.run(planner_.save(extent, **snapshot, true), *job_);
    const auto placeholder = journal_.placeholder_of(*extent.buffer);
    for (const Range run : fetched)
      values.push_back({{placeholder, run}, Value::Kind::snapshot, *snapshot});
    ++snapshot;
  }
  lanes_.flush();
  for (const Extent& extent : lost) planner_.restore(extent, nullptr);
  values_ = std::move(values);
}

void Checkpoints::finish_pending() {
  if (!job_ || job_->outstanding != 0) return;
  const auto broken = lanes_.take_broken_snapshots();
  if (!job_->interruption) {
    // What a failed kernel was to write cannot be read.
    for (Value& value : values_) {
      if (std::ranges::count(broken, value.source) != 0) value = {value.where};
    }
    journal_.add_values(position_, values_);
    journal_.end_checkpoint(position_);
    const double cost = seconds_taken({job_->executions.data(), job_->executions.size()});
    // A small checkpoint's time is latency. It delays no kernel, so it must not delay the next one.
    const bool is_large = bytes_ >= mebibyte && cost > 0;
    if (is_large) bytes_per_second_ = static_cast<double>(bytes_) / cost;
    pause_ = is_large ? run_time_per_cost * cost : 0;
    last_ = Clock::now();
    ++count_;
    is_fresh_ = true;
  }
  values_.clear();
  job_.reset();
}

void Checkpoints::warn_once(std::string_view message) {
  if (!std::exchange(warned_, true)) report(message);
}

}  // namespace MGL::detail
