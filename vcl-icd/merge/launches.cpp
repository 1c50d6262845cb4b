// Decides how each launch runs on the merged device: as it is, whole with only the bytes that it
// needs, or in parts.
#include "common/text.hpp"
#include "vcl-icd/merge/costs.hpp"
#include "vcl-icd/merge/parts.hpp"
#include "vcl-icd/merge/profile.hpp"
#include "vcl-icd/objects/analysis.hpp"

namespace vcl::merge {
namespace {

using namespace icd;

// In nanoseconds.
constexpr double worth_a_rehearsal = 2e6;
constexpr double worth_a_build = 100e6;

class LaunchPlanner {
 public:
  LaunchPlanner(MergedContext& merged, const LaunchRequest& request, Submission& submission)
      : merged_(merged),
        request_(request),
        submission_(submission),
        executable_(*request.executable),
        state_(executable_.kernel(request.launch.kernel)) {
    for (const Footprint::Object& object : request.footprint.objects) {
      is_short_of_memory_ |= merged.slice_if_needed(object.memory->store());
      is_at_home_ &= merged.is_at_home(object.memory->store());
    }
    is_at_home_ &= !merged.members.front().physical->is_lost();
  }

  /// As Distributor::distribute.
  bool run() {
    const bool must_try = !merged_.is_automatic || is_short_of_memory_;
    if (must_try && executable_.analysis && wait_for(executable_.analysis->verify())) return true;
    if (const std::string_view reason = why_not_followed(); !reason.empty())
      return run_as_it_is(reason, false);

    begin_record();
    const bool may_stay = !must_try && is_at_home_;
    if (may_stay && is_brief()) return run_as_it_is("it is too brief to gain", true);
    if (wait_for(meter().overdue())) return true;
    if (may_stay && size_class().rest > 0) {
      --size_class().rest;
      return run_as_it_is(size_class().why_whole, true);
    }
    const bool is_new = !must_try && !meter().time_of(1);
    if (is_new && is_at_home_ && time_of(merged_, *record_) < worth_a_rehearsal) {
      return run_as_it_is("it is being timed", true);
    }

    // From here on the summary is relied on.
    if (wait_for(executable_.analysis->verify())) return true;
    if (!executable_.analysis->is_trusted()) return run_as_it_is(why_not_followed(), false);
    if (!submission_.settle(request_.footprint)) return true;
    std::optional<Parts> split = best_split();
    if (is_new && split && !meter().has_been_sampled() && rehearse(*split)) return true;
    if (is_new && is_at_home_) return run_as_it_is(split ? "it is being timed" : refusal_, true);
    return run_best(std::move(split), must_try);
  }

 private:
  [[nodiscard]] const KernelFacts& facts() const {
    return executable_.built.kernels[request_.launch.kernel];
  }
  KernelRecord::SizeClass& size_class() { return record_->size_class(); }
  KernelMeter& meter() { return size_class().meter; }
  bool wait_for(const StepRef& step) { return merged_.wait_for(step, submission_); }

  /// Empty if there is a summary for this launch.
  std::string_view why_not_followed() {
    const ProgramAnalysis* analysis = executable_.analysis.get();
    if (analysis == nullptr) return "its program was not built from source in one step";
    if (analysis->summarised()->pending()) return "its analysis has not ended";
    if (!analysis->failure().empty()) return analysis->failure();
    const analysis::KernelSummary* summary = executable_.summary(request_.launch.kernel);
    if (summary == nullptr) return "the analyser does not see this kernel";
    if (!summary->opacity.empty()) return summary->opacity;
    if (summary->sees_groups && request_.launch.local[0] == 0) {
      return "it depends on its work-groups, whose size is left to the driver";
    }
    return {};
  }

  /// Takes in what has been measured since the last launch.
  void begin_record() {
    if (!state_.record) {
      state_.record = std::make_shared<KernelRecord>(*executable_.summary(request_.launch.kernel),
                                                     merged_.members.size());
    }
    record_ = state_.record.get();
    record_->consider(request_);
    const Weights& current = record_->weights ? *record_->weights : merged_.weights;
    std::vector<PartTime> times = meter().collect(current);
    if (times.empty()) return;
    if (const auto better = record_->balancer.observe(std::move(times), current)) {
      record_->weights = merged_.weights = *better;
    }
  }

  bool is_brief() {
    const std::optional<double> time = meter().time_of(record_->work());
    return time && *time < 2 * overhead_of(merged_, merged_.members.size());
  }

  /// With 0 for the members that cannot run it.
  [[nodiscard]] Weights usable(Weights weights) const {
    for (std::size_t member = 0; member < weights.size(); ++member) {
      const bool is_ruled_out =
          !executable_.on(member) || (member != 0 && !record_->summary.pinning.empty());
      if (is_ruled_out) weights[member] = 0;
    }
    return merged_.of_living(std::move(weights));
  }
  [[nodiscard]] Weights speeds() const {
    return usable(record_->weights.value_or(merged_.weights));
  }

  [[nodiscard]] std::uint64_t groups() const {
    const analysis::Grid& grid = record_->grid();
    return grid.groups(0) * grid.groups(1) * grid.groups(2);
  }
  [[nodiscard]] std::uint64_t compute_units() const {
    return std::max(1U, merged_.members.front().device->fact<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
  }

  Parts parts_of(std::uint8_t dimension, std::vector<Share> shares) {
    return {merged_, request_, *record_, record_->divide(request_, dimension, std::move(shares))};
  }

  // ---- Choosing a split ----

  /// Nothing if it is not safe or does not fit, and then `refusal_` says why.
  std::optional<Parts> split_along(std::uint8_t dimension, const Weights& weights) {
    const std::uint64_t count = record_->grid().groups(dimension);
    if (count < 2) return std::nullopt;
    for (const Weights& each : {weights, usable(merged_.by_memory())}) {
      Parts parts = parts_of(dimension, divide(count, each));
      const std::string& refusal = parts.division().split.refusal;
      if (refusal.empty() && !parts.misfit()) return parts;
      if (refusal_.empty() || refusal.empty()) {
        refusal_ = refusal.empty() ? describe_misfit(merged_, request_, parts) : refusal;
      }
      is_refusal_of_memory_ |= refusal.empty();
      if (!refusal.empty()) break;
    }
    return std::nullopt;
  }

  std::optional<Parts> best_split() {
    Weights weights = speeds();
    // A part with fewer groups than its device has compute units is no faster than a larger one.
    if (merged_.is_automatic && !is_short_of_memory_) {
      const std::uint64_t most = std::max<std::uint64_t>(1, groups() / compute_units());
      if (most < weights.size())
        std::fill(weights.begin() + static_cast<std::ptrdiff_t>(most), weights.end(), 0);
    }
    if (!record_->summary.pinning.empty() ||
        std::ssize(weights) - std::ranges::count(weights, 0.0) < 2) {
      refusal_ = !record_->summary.pinning.empty()       ? record_->summary.pinning
                 : std::ranges::count(speeds(), 0.0) > 0 ? "no other device can run it"
                                                         : "it has too few work-groups";
      return std::nullopt;
    }
    if (record_->dimension) {
      if (auto parts = split_along(*record_->dimension, weights)) return parts;
    }
    std::optional<Parts> best = search_dimensions(weights);
    if (best) record_->dimension = best->division().dimension;
    if (!best && refusal_.empty()) refusal_ = "it has one work-group";
    return best;
  }

  /// Of those that share the work out about as evenly as any, the one that moves least.
  std::optional<Parts> search_dimensions(const Weights& weights) {
    constexpr double about_as_even = 1.15;
    const Weights all = speeds();
    std::list<Parts> safe;
    for (std::uint8_t dimension = record_->grid().dimensions; dimension-- > 0;) {
      if (auto parts = split_along(dimension, weights)) safe.push_back(std::move(*parts));
    }
    if (safe.empty()) return std::nullopt;
    const auto time = [&](const Parts& parts) {
      return longest_time(parts.division().shares, all);
    };
    const double shortest = time(*std::ranges::min_element(safe, {}, time));
    safe.remove_if([&](const Parts& parts) { return time(parts) > about_as_even * shortest; });
    return std::move(*std::ranges::min_element(safe, {}, [&](const Parts& parts) {
      return bytes_for(merged_, request_, parts.division());
    }));
  }

  /// Times a few of the groups before the first launch, which may well be the only one. Returns
  /// whether the command is postponed.
  bool rehearse(const Parts& split) {
    constexpr std::uint64_t fraction = 64;
    constexpr std::uint64_t groups_for_each_unit = 2;
    const std::uint8_t dimension = split.division().dimension;
    const std::uint64_t count = record_->grid().groups(dimension);
    const std::uint64_t filling =
        ((groups_for_each_unit * compute_units()) - 1) / (groups() / count) + 1;
    const std::uint64_t sample = std::max(filling, count / fraction);
    const double time = time_of(merged_, *record_);
    const auto writes_image = [&](const Footprint::Access& access) {
      return access.writes && request_.footprint.objects[access.object].memory->image();
    };
    if (time < worth_a_rehearsal || sample > count / 8 ||
        std::ranges::any_of(request_.footprint.accesses, writes_image)) {
      return false;
    }
    Parts parts = parts_of(dimension, {{0, {0, sample}}});
    if (parts.needs_programs() && time < worth_a_build) return false;
    if (wait_for(parts.build_programs())) return true;
    if (!parts.why_unbuilt().empty() || parts.misfit()) return false;

    Parts::Outcome outcome = parts.run(submission_, true, true);
    const double work = record_->work() * static_cast<double>(sample) / static_cast<double>(count);
    meter().sample({{0, work, outcome.launches.front()}});
    merged_.links.sample(std::move(outcome.crossings));
    return wait_for(meter().overdue());
  }

  // ---- Choosing between that and one device ----

  bool run_best(std::optional<Parts> split, bool must_try) {
    const Weights weights = speeds();
    const Range all{0, record_->grid().groups(0)};
    std::optional<Parts> whole;
    if (!split || !must_try) {
      const std::size_t member = best_member(merged_, request_, *record_,
                                             *record_->divide(request_, 0, {{0, all}}), weights);
      whole.emplace(parts_of(0, {{member, all}}));
    }
    const bool is_divisible = split.has_value();
    if (split && !must_try && !whole->misfit() && !pays(*split, *whole, weights)) {
      if (submission_.obstacle()) return true;
      split.reset();
    }
    if (split) {
      if (wait_for(split->build_programs())) return true;
      refusal_ = split->why_unbuilt();
      if (refusal_.empty()) return run(*split, false);
      return run_best(std::nullopt, must_try);
    }

    if (!is_divisible) rest();
    if (whole->misfit()) {
      throw_misfit(facts().name,
                   is_refusal_of_memory_ ? refusal_ : describe_misfit(merged_, request_, *whole),
                   is_refusal_of_memory_ ? "" : refusal_);
    }
    if (wait_for(whole->build_programs())) return true;
    return whole->why_unbuilt().empty() ? run(*whole, !is_divisible)
                                        : run_as_it_is(refusal_, false);
  }

  /// It may postpone the command, and then returns false.
  bool pays(const Parts& split, const Parts& whole, const Weights& weights) {
    const Cost alone = cost_of(merged_, request_, *record_, whole.division(), weights);
    const Cost shared = cost_of(merged_, request_, *record_, split.division(), weights);
    refusal_ = "splitting it would not pay";
    if (shared.now >= alone.now && shared.later >= alone.later) rest();

    // A build is an outlay too. It is waited for only if this launch and those behind it repay it.
    if (split.needs_programs()) {
      const double saving = std::max({0.0, alone.now - shared.now, alone.later - shared.later});
      const double in_sight = saving * static_cast<double>(1 + state_.held_launches);
      record_->missed_saving += saving;
      if (record_->missed_saving + in_sight < worth_a_build) return false;
      if (const StepRef build = split.build_programs()) {
        if (in_sight >= worth_a_build) wait_for(build);
        return false;
      }
    }
    return size_class().payoff.favours_split(alone, shared, state_.held_launches);
  }

  void rest() {
    constexpr std::size_t longest = 63;
    KernelRecord::SizeClass& launches = size_class();
    launches.rest = launches.last_rest = std::min(longest, (2 * launches.last_rest) + 1);
    launches.why_whole = refusal_;
  }

  // ---- Running ----

  bool run(Parts& parts, bool is_indivisible) {
    const Division& division = parts.division();
    const bool is_sample = meter().wants_sample();
    Parts::Outcome outcome = parts.run(submission_, is_sample);
    std::vector<KernelMeter::Part> timed;
    for (std::size_t part = 0; is_sample && part < division.shares.size(); ++part) {
      const auto& [member, units] = division.shares[part];
      const double share =
          static_cast<double>(units.size()) / static_cast<double>(division.shares.back().units.end);
      timed.push_back({member, record_->work() * share, outcome.launches[part]});
    }
    if (division.shares.size() > 1) size_class().rest = size_class().last_rest = 0;
    if (trace::enabled()) {
      profile_launch(facts().name,
                     division.shares.size() > 1 ? describe_split(division, record_->summary)
                                                : "whole, as " + refusal_,
                     outcome.crossings);
    }
    note_launch(std::move(timed), is_indivisible);
    if (is_sample) merged_.links.sample(std::move(outcome.crossings));
    return true;
  }

  /// On the first member, with the footprint that any device would give it.
  bool run_as_it_is(std::string_view reason, bool may_be_timed) {
    if (is_short_of_memory_) require_fit(merged_, request_, reason);
    const bool is_sample = may_be_timed && meter().wants_sample();
    if (!is_sample && !trace::enabled()) {
      note_launch({}, !may_be_timed);
      return false;
    }
    if (!submission_.settle(request_.footprint)) return true;
    Submission::Delegated done = submission_.delegate(0, request_, is_sample);
    if (trace::enabled())
      profile_launch(facts().name, fmt::format("whole, as {}", reason), done.crossings);
    note_launch(is_sample ? std::vector<KernelMeter::Part>{{0, record_->work(), done.last}}
                          : std::vector<KernelMeter::Part>(),
                !may_be_timed);
    if (is_sample) merged_.links.sample(std::move(done.crossings));
    return true;
  }

  void note_launch(std::vector<KernelMeter::Part> timed, bool is_indivisible) {
    const std::uint64_t now = runtime().moment;
    for (const Footprint::Access& access : request_.footprint.accesses) {
      Store& store = request_.footprint.store_of(access);
      if (access.writes) store.written_at = now;
      if (is_indivisible) store.gathered_at = now;
    }
    if (record_ == nullptr) return;
    record_->launched_at = now;
    timed.empty() ? meter().count_launch() : meter().sample(std::move(timed));
  }

  MergedContext& merged_;
  const LaunchRequest& request_;
  Submission& submission_;
  Executable& executable_;
  Executable::KernelState& state_;
  KernelRecord* record_ = nullptr;
  bool is_short_of_memory_ = false;
  bool is_at_home_ = true;
  std::string refusal_;
  bool is_refusal_of_memory_ = false;
};

}  // namespace

bool distribute_launch(MergedContext& merged, const LaunchRequest& request,
                       Submission& submission) {
  return LaunchPlanner(merged, request, submission).run();
}

}  // namespace vcl::merge
