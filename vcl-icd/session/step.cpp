#include "vcl-icd/session/step.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {

namespace {

// A program that polls a chain of events from the newest on would search the whole chain for each.
// So a search that goes over old ground makes every so many steps wanted, and later ones end there.
constexpr std::size_t milestone_distance = 64;

class Continuation final : public Step {
 public:
  explicit Continuation(std::function<void()> action)
      : Step(SiteId::client), action_(std::move(action)) {}

 private:
  void on_end() override {
    std::exchange(action_, nullptr)();
    runtime().flush_soon();
  }

  std::function<void()> action_;
};

}  // namespace

void after(const StepRef& before, std::function<void()> action) {
  if (!before || !before->pending()) return action();
  const auto continuation = std::make_shared<Continuation>(std::move(action));
  continuation->wait_for(before, false);
  continuation->want();
  continuation->seal();
}

StepRef all_of(const std::vector<StepRef>& steps) {
  auto all = std::make_shared<Step>(SiteId::client);
  for (const StepRef& step : steps) all->wait_for(step, true);
  all->seal();
  return all;
}

void Step::on_stall() { throw ProtocolError("it told of a stall that could not be"); }

void Step::wait_for(const StepRef& prerequisite, bool passes_failure) {
  if (prerequisites_.empty()) prerequisites_.reserve(2);  // a command's predecessor and its work
  prerequisites_.push_back({prerequisite, passes_failure});
  if (!prerequisite->pending()) return;
  prerequisite->dependents_.push_back(shared_from_this());
  ++blockers_;
}

void Step::wait_for(const Dependencies& dependencies) {
  for (const CompletionRef& op : dependencies.needs) wait_for(of(op), true);
  for (const CompletionRef& op : dependencies.after) wait_for(of(op), false);
}

void Step::seal() {
  wanted_ |= last_search_ != 0;
  if (wanted_) want_prerequisites();
  unblock();
}

void Step::unblock() {
  if (--blockers_ > 0) return;
  const auto failed = std::ranges::find_if(prerequisites_, [](const Prerequisite& before) {
    return before.passes_failure && before.step->failed();
  });
  start(failed == prerequisites_.end() ? CL_SUCCESS : failed->step->status);
}

void Step::end(cl_int outcome) {
  status = outcome;
  // A chain may be very long, so the outermost call works through it in a loop.
  std::vector<StepRef>& ended = runtime().ended_steps;
  ended.push_back(shared_from_this());
  if (ended.size() > 1) return;
  for (std::size_t next = 0; next < ended.size(); ++next) {  // NOLINT(*-loop-convert): it grows
    Step& step = *ended[next];
    step.on_end();
    step.prerequisites_ = {};
    for (const StepRef& dependent : std::exchange(step.dependents_, {})) dependent->unblock();
  }
  ended.clear();
}

void Step::want() {
  if (!pending() || std::exchange(wanted_, true)) return;
  if (site == SiteId::client) return want_prerequisites();
  runtime().link(site).request_report({id});
}

// A report comes when the last of its operations has ended. That is too late for a step which is
// wanted afterwards for its own sake, so only such steps end a search.
void Step::want_prerequisites(bool is_milestone) {
  const std::uint64_t search = ++runtime().searches;
  std::map<SiteId, std::vector<OpId>> reports;
  std::map<std::pair<SiteId, Lane>, OpId> last_in_lane;
  std::vector<StepRef> milestones;
  std::size_t revisited = 0;
  for (std::vector<Step*> open{this}; !open.empty();) {
    const Step& step = *open.back();
    open.pop_back();
    for (const Prerequisite& prerequisite : step.prerequisites_) {
      Step& before = *prerequisite.step;
      if (!before.pending() || before.wanted_ || before.last_search_ == search) continue;
      const bool is_revisit = std::exchange(before.last_search_, search) != 0;
      if (before.site == SiteId::client) {
        open.push_back(&before);
        if (is_revisit && ++revisited % milestone_distance == 0 && !is_milestone) {
          milestones.push_back(prerequisite.step);
        }
      } else if (before.lane == Lane::none) {
        reports[before.site].push_back(before.id);
      } else {
        OpId& last = last_in_lane[{before.site, before.lane}];
        last = std::max(last, before.id);
      }
    }
  }
  for (const StepRef& milestone : std::views::reverse(milestones)) {
    if (milestone->pending() && !std::exchange(milestone->wanted_, true)) {
      milestone->want_prerequisites(true);
    }
  }
  for (const auto& [key, last] : last_in_lane) reports[key.first].push_back(last);
  for (auto& [at, ops] : reports) runtime().link(at).request_report(std::move(ops));
  runtime().flush_soon();
}

void Step::await() {
  const StepRef self = shared_from_this();
  want();
  runtime().wait_until([this] { return !pending(); });
}

}  // namespace vcl::icd
