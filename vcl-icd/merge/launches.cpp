// Decides how each launch runs on the merged device: as it is, whole with only the bytes that it
// needs, or in parts.
#include "vcl-icd/merge/costs.hpp"
#include "vcl-icd/merge/profile.hpp"
#include "vcl-icd/merge/split_search.hpp"
#include "vcl-icd/objects/analysis.hpp"

namespace vcl::merge {
namespace {

using namespace icd;

// In nanoseconds.
constexpr double worth_a_rehearsal = 2e6;
constexpr double worth_a_build = 100e6;

/// Its functions that return a bool are as Distributor::distribute, unless they say otherwise.
class LaunchPlanner {
 public:
  LaunchPlanner(MergedContext& merged, const LaunchRequest& request, Submission& submission)
      : merged_(merged),
        request_(request),
        submission_(submission),
        executable_(*request.executable),
        state_(executable_.kernel(request.launch.kernel)),
        is_at_home_(!merged.members.front().physical->is_lost()) {
    for (const Footprint::Object& object : request.footprint.objects) {
      is_short_of_memory_ |= merged.slice_if_needed(object.memory->store());
      is_at_home_ &= merged.is_at_home(object.memory->store());
    }
  }

  bool run() {
    if (must_split() && executable_.analysis && wait_for(executable_.analysis->verify()))
      return true;
    if (const std::string_view reason = why_pinned(); !reason.empty()) return run_as_it_is(reason);
    begin_record();

    const bool may_stay = !must_split() && is_at_home_;
    if (may_stay && is_brief()) return run_as_it_is("it is too brief to gain");
    if (wait_for(meter().overdue())) return true;
    if (may_stay && size_class().rest > 0) {
      --size_class().rest;
      return run_as_it_is(size_class().why_whole);
    }
    if (may_stay && !is_measured() && time_of(merged_, *record_) < worth_a_rehearsal) {
      return run_as_it_is("it is being timed");
    }
    if (wait_for(executable_.analysis->verify())) return true;
    return executable_.analysis->is_trusted() ? run_by_summary() : run_as_it_is(why_pinned());
  }

 private:
  [[nodiscard]] const std::string& name() const {
    return executable_.built.kernels[request_.launch.kernel].name;
  }
  [[nodiscard]] bool must_split() const { return !merged_.is_automatic || is_short_of_memory_; }
  KernelRecord::SizeClass& size_class() { return record_->size_class(); }
  KernelMeter& meter() { return size_class().meter; }
  bool is_measured() { return meter().time_of(1).has_value(); }
  bool wait_for(const StepRef& step) { return merged_.wait_for(step, submission_); }

  /// Why it must run as it is, on the first member. Empty if it need not.
  std::string_view why_pinned() {
    if (request_.uses_pointers()) return "it uses shared virtual memory";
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
    return summary->pinning;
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

  bool run_by_summary() {
    if (!submission_.settle(request_.footprint)) return true;
    SplitSearch search(merged_, request_, *record_, is_short_of_memory_);
    std::optional<Parts>& split = search.best;
    record_->is_indivisible = !split;
    if (split && !must_split() && !is_measured()) {
      if (!meter().has_been_sampled() && rehearse(search)) return true;
      if (is_at_home_) return run_as_it_is("it is being timed");
    }
    if (split && must_split()) return run_split(search);

    Parts whole = on_best_member(search);
    if (!split) return run_whole(whole, search);
    if (whole.misfit() || pays(*split, whole, search.speeds())) return run_split(search);
    return submission_.obstacle() != nullptr || run_whole(whole, search);
  }

  Parts on_best_member(const SplitSearch& search) {
    const Range all{0, record_->grid().groups(0)};
    const DivisionRef anywhere = record_->divide(request_, 0, {{0, all}});
    return search.parts_of(
        0, {{best_member(merged_, request_, *record_, *anywhere, search.speeds()), all}});
  }

  /// Times a few of the groups before the first launch, which may well be the only one. Returns
  /// whether the command is postponed.
  bool rehearse(const SplitSearch& search) {
    constexpr std::uint64_t fraction = 128;  // of a part
    constexpr std::uint64_t groups_for_each_unit = 2;
    const std::uint8_t dimension = search.best->division().dimension;
    const std::uint64_t count = record_->grid().group_count();
    const std::uint64_t across = count / record_->grid().groups(dimension);
    const std::uint64_t wanted = std::max(groups_for_each_unit * merged_.compute_units(),
                                          count / fraction / merged_.members.size());
    const double time = time_of(merged_, *record_);
    const auto writes_image = [&](const Footprint::Access& access) {
      return access.writes && request_.footprint.objects[access.object].memory->image();
    };
    if (time < worth_a_rehearsal || wanted > count / 8 ||
        std::ranges::any_of(request_.footprint.accesses, writes_image)) {
      return false;
    }
    Parts parts = search.parts_of(dimension, {{0, {0, (wanted + across - 1) / across}}});
    const std::uint64_t sample = parts.narrow(wanted);
    if (sample > count / 8) return false;
    if (parts.needs_programs() && time < worth_a_build) return false;
    if (wait_for(parts.build_programs())) return true;
    if (!parts.why_unbuilt().empty() || parts.misfit()) return false;

    Parts::Outcome outcome = parts.run(submission_, true, true);
    const double work = record_->work() * static_cast<double>(sample) / static_cast<double>(count);
    meter().sample({{0, work, outcome.launches.front()}});
    merged_.links.sample(std::move(outcome.crossings));
    return wait_for(meter().overdue());
  }

  /// Whether to split. It may postpone the command, and then returns false.
  bool pays(const Parts& split, const Parts& whole, const Weights& weights) {
    const Cost alone = cost_of(merged_, request_, *record_, whole.division(), weights);
    const Cost shared = cost_of(merged_, request_, *record_, split.division(), weights);
    const double saving = std::max(alone.now - shared.now, alone.later - shared.later);
    if (saving <= 0) rest(no_gain);

    // A build is an outlay too. It is waited for only if this launch and those behind it repay it.
    if (split.needs_programs() && saving > 0) {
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

  void rest(std::string_view why_whole) {
    constexpr std::size_t longest = 63;
    KernelRecord::SizeClass& launches = size_class();
    launches.rest = launches.last_rest = std::min(longest, (2 * launches.last_rest) + 1);
    launches.why_whole = why_whole;
  }

  // ---- Running ----

  bool run_split(SplitSearch& search) {
    if (wait_for(search.best->build_programs())) return true;
    search.refusal = search.best->why_unbuilt();
    if (search.refusal.empty()) {
      size_class().rest = size_class().last_rest = 0;
      std::optional<Parts> halves = search.best_in_halves();
      const std::vector<Crossing> crossings = run_parts(halves ? *halves : *search.best);
      size_class().traffic.count(crossings);
      if (trace::enabled())
        profile_launch(name(), describe_split(search.best->division(), record_->summary),
                       crossings);
      return true;
    }
    search.best.reset();
    Parts whole = on_best_member(search);
    return run_whole(whole, search);
  }

  bool run_whole(Parts& whole, const SplitSearch& search) {
    const std::string_view reason = search.best ? no_gain : search.refusal;
    if (whole.misfit() && search.lacks_memory) throw_misfit(name(), search.refusal, "");
    if (whole.misfit()) throw_misfit(name(), describe_misfit(merged_, request_, whole), reason);
    if (!search.best) rest(reason);
    if (wait_for(whole.build_programs())) return true;
    if (!whole.why_unbuilt().empty()) return run_as_it_is(reason);
    profile_whole(reason, run_parts(whole));
    return true;
  }

  std::vector<Crossing> run_parts(Parts& parts) {
    const Division& division = parts.division();
    const bool is_sample = meter().wants_sample();
    Parts::Outcome outcome = parts.run(submission_, is_sample);
    std::vector<KernelMeter::Part> timed;
    for (std::size_t part = 0; is_sample && part < division.shares.size(); ++part) {
      const auto& [member, units] = division.shares[part];
      const double share = static_cast<double>(units.size()) /
                           static_cast<double>(record_->grid().groups(division.dimension));
      timed.push_back({member, record_->work() * share, outcome.launches[part]});
    }
    note_launch(std::move(timed), outcome.crossings);
    return std::move(outcome.crossings);
  }

  /// On the first member, with the footprint that any device would give it.
  bool run_as_it_is(std::string_view reason) {
    if (is_short_of_memory_) require_fit(merged_, request_, reason);
    const bool is_sample = record_ != nullptr && meter().wants_sample();
    if (!is_sample && !trace::enabled()) {
      note_launch({}, {});
      return false;
    }
    if (!submission_.settle(request_.footprint)) return true;
    const Submission::Delegated done = submission_.delegate(0, request_, is_sample);
    std::vector<KernelMeter::Part> timed;
    if (is_sample) timed.push_back({0, record_->work(), done.last});
    note_launch(std::move(timed), done.crossings);
    profile_whole(reason, done.crossings);
    return true;
  }

  void profile_whole(std::string_view reason, const std::vector<Crossing>& crossings) const {
    if (trace::enabled()) profile_launch(name(), fmt::format("whole, as {}", reason), crossings);
  }

  void note_launch(std::vector<KernelMeter::Part> timed, const std::vector<Crossing>& crossings) {
    // A kernel that is whole only because that is cheaper would follow its data.
    const bool gathers = record_ == nullptr || record_->is_indivisible;
    const std::uint64_t now = runtime().moment;
    for (const Footprint::Access& access : request_.footprint.accesses) {
      Store& store = request_.footprint.store_of(access);
      if (access.writes) store.written_at = now;
      if (gathers) store.gathered_at = now;
    }
    if (record_ == nullptr) return;
    record_->launched_at = now;
    if (timed.empty()) return meter().count_launch();
    meter().sample(std::move(timed));
    merged_.links.sample(crossings);
  }

  static constexpr std::string_view no_gain = "splitting it would not pay";

  MergedContext& merged_;
  const LaunchRequest& request_;
  Submission& submission_;
  Executable& executable_;
  Executable::KernelState& state_;
  KernelRecord* record_ = nullptr;  // null if it is pinned
  bool is_at_home_;
  bool is_short_of_memory_ = false;
};

}  // namespace

bool distribute_launch(MergedContext& merged, const LaunchRequest& request,
                       Submission& submission) {
  return LaunchPlanner(merged, request, submission).run();
}

}  // namespace vcl::merge
