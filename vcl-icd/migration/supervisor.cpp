#include "vcl-icd/migration/supervisor.hpp"

#include "common/text.hpp"
#include "vcl-icd/executor/spans.hpp"
#include "vcl-icd/migration/placement.hpp"
#include "vcl-icd/migration/relocation.hpp"
#include "vcl-icd/objects/cluster.hpp"
#include "vcl-icd/survival/protection.hpp"

namespace vcl::migration {
namespace {

using namespace icd;
using namespace std::chrono_literals;
using survival::Protection;

std::vector<Link*> open_links() {
  std::vector<Link*> links;
  for (const auto& node : Cluster::get().nodes()) {
    if (node->connected()) links.push_back(node->link);
  }
  return links;
}

bool has_order(const Link& link) {
  return link.node().state.move_orders > link.departure.move_order;
}

bool should_leave(const Link& link) {
  return link.node().state.asks_to_leave() &&
         std::ranges::any_of(link.observers(), &FaultObserver::can_move);
}

/// A node that is being emptied also waits for sessions whose contexts have all been released.
bool should_close(const Link& link) { return link.node().state.closed && link.observers().empty(); }

void tell(Link& link, const Departure& departure) {
  if (std::exchange(link.departure, departure) != departure) link.tell_facts();
}

std::string nodes_of(const Context& context) {
  std::set<std::string> names;
  for (const auto& binding : context.bindings()) {
    for (const Member& member : binding->members) names.insert(member.device->node().name);
  }
  return text::join(names, ", ");
}

std::string_view condition_of(const NodeState& state) {
  if (state.stopping) return "is stopping";
  if (state.drained) return "is drained";
  return state.overheated ? "is overheated" : "has asked the program to move";
}

bool is_dismissed(const Context& context) {
  return std::ranges::any_of(context.bindings(), [](const auto& binding) {
    return std::ranges::any_of(
        binding->members, [](const Member& member) { return member.link().node().has_dismissed; });
  });
}

void count(std::uint32_t ClientFacts::* counter) {
  ++(own_facts().*counter);
  for (Link* link : open_links()) link->tell_facts();
}

class Supervisor final : public NodeObserver, public std::enable_shared_from_this<Supervisor> {
 public:
  /// Never destroyed, like the runtime. A forked child gets its own.
  static Supervisor& get() {
    static auto* const all = new std::map<unsigned, std::shared_ptr<Supervisor>>;
    std::shared_ptr<Supervisor>& own = (*all)[runtime().generation()];
    if (!own) watch_nodes(own = std::make_shared<Supervisor>());
    return *own;
  }

  void add(Context& context) {
    std::erase_if(charges_, [](const auto& charge) { return !charge->placement.context(); });
    charges_.push_back(std::make_shared<Charge>(Placement(context)));
    on_node_news();
  }

 private:
  struct Charge {
    Placement placement;
    std::uint64_t waiting_since = 0;  // for a node, or 0
    bool has_told = false;            // of that
  };

  void on_node_news() override {
    if (generation_ != runtime().generation()) return;
    bool has_work = !asked_.empty();
    bool is_urgent = false;
    for (Link* link : open_links()) {
      const bool must_move = has_order(*link) || should_leave(*link);
      if (!must_move && !should_close(*link)) continue;
      has_work = true;
      // A daemon that is stopping must hear at once, though the thread may be busy.
      if (!asked_.insert(link).second && (!has_order(*link) || link->departure.is_under_way))
        continue;
      if (must_move) tell(*link, {true, link->departure.move_order});
      is_urgent = true;
    }
    for (const auto& charge : charges_) {
      const auto context = charge->placement.context();
      if (!context) continue;
      has_work |= is_interrupted(*context) || can_grow(*context);
      is_urgent |= is_interrupted(*context) && charge->waiting_since == 0;
    }
    // The thread's own calls to nodes bring news too, which must not lead to more calls.
    if (has_work && (is_urgent || std::this_thread::get_id() != thread_)) wake();
  }

  static bool is_interrupted(const Context& context) {
    const auto protection = Protection::of(context);
    return protection && protection->is_interrupted();
  }

  static bool can_grow(const Context& context) {
    return context.devices().front()->is_merged() && context.can_move();
  }

  void wake() {
    if (!std::exchange(has_thread_, true)) start_thread("vcl-supervisor", [this] { run(); });
    const std::lock_guard lock(mutex_);
    is_woken_ = true;
    woken_.notify_one();
  }

  [[noreturn]] void run() {
    for (std::chrono::milliseconds rest = 0ms;;) {
      {
        std::unique_lock lock(mutex_);
        woken_.wait_for(lock, rest, [this] { return is_woken_; });
        is_woken_ = false;
      }
      const Runtime::Lock lock;
      thread_ = std::this_thread::get_id();
      rest_ = 24h;
      try {
        const Outcome outcome = attempt([this] { look_round(); });
        if (outcome.failed()) log::error("the program cannot follow its nodes: {}", outcome.cause);
        if (outcome.failed()) look_again_in(1s);
      } catch (const Overtaken&) {
        rest_ = 0ms;
      }
      rest = rest_;
    }
  }

  void look_again_in(std::chrono::milliseconds time) { rest_ = std::min(rest_, time); }

  void look_round() {
    for (const auto& charge : std::vector(charges_)) {
      const auto context = charge->placement.context();
      if (context && is_interrupted(*context)) recover(*charge, *context);
    }
    for (Link* link : std::set(asked_)) answer(*link);
    for (const auto& charge : std::vector(charges_)) {
      const auto context = charge->placement.context();
      if (context && can_grow(*context) && !is_interrupted(*context))
        reshape(charge->placement, *context);
    }
  }

  // ---- Moving ----

  void answer(Link& link) {
    const NodeState state = link.node().state;
    const bool is_ordered = has_order(link);
    if (link.lost() || (!is_ordered && !should_leave(link))) {
      const bool is_done = link.departure.is_under_way || should_close(link);
      if (is_done && !close_if_unused(link)) return look_again_in(100ms);
      asked_.erase(&link);
      return tell(link, {.move_order = link.departure.move_order});
    }
    if (is_ordered) shunned_nodes().insert(&link.node());

    std::string obstacle;
    for (const auto& charge : std::vector(charges_)) {
      const auto context = charge->placement.context();
      if (!context || !link.is_observed_by(*context) || (!is_ordered && !context->can_move()))
        continue;
      if (is_interrupted(*context)) return look_again_in(100ms);
      const std::string reason =
          leave(charge->placement, *context, link, is_ordered ? state.move_to : DaemonId::any);
      if (!reason.empty()) obstacle = reason;
    }
    if (obstacle.empty()) {
      link.departure = {true, state.move_orders};  // which the session's end will tell
      return look_again_in(0ms);
    }
    if (link.departure.obstacle.empty()) {
      log::warn("node {} {}, but the program stays, as {}", link.node().name, condition_of(state),
                obstacle);
    }
    tell(link, {false, state.move_orders, obstacle});
    if (state.asks_to_leave()) return look_again_in(1s);
    shunned_nodes().erase(&link.node());
    asked_.erase(&link);
  }

  static std::string leave(Placement& placement, Context& context, Link& link, DaemonId to) {
    if (context.is_pinned()) return "it places its own work, which 'vcl drain' asks it to move";
    if (!context.can_move()) return "its move setting is off";
    const std::uint64_t start = clock_now();
    const bool was_there = context.uses(link);  // or else a recovery has ended a move off it
    if (std::string reason = placement.leave(link, to); !reason.empty()) return reason;
    // Its last transfers may still fail with the node.
    all_of(link.unfinished())->await();
    link.remove_observer(context);
    if (!was_there) return "";
    const std::string what = fmt::format("move from {} to {}", link.node().name, nodes_of(context));
    log::info("the {} has ended", what);
    trace_migration(what, start);
    count(&ClientFacts::moves);
    return "";
  }

  /// For a merged device, which takes in nodes as they come.
  void reshape(Placement& placement, const Context& context) {
    look_again_in(1s);
    if (!context.guardian) placement.replace_lost();

    if (clock_now() < next_search_) return;  // news may come much more often
    placement.take_in();
    next_search_ = clock_now() + std::chrono::nanoseconds(500ms).count();
  }

  // ---- Recovering ----

  void recover(Charge& charge, Context& context) {
    const auto protection = Protection::of(context);
    while (protection->is_interrupted()) {
      if (is_dismissed(context)) return protection->give_up("it was ended on purpose");
      if (const std::string reason = charge.placement.replace_lost(); !reason.empty()) {
        return wait_for_node(charge, *protection, reason);
      }
      const Outcome outcome = attempt([&] { protection->recover(); });
      if (outcome.failed()) return protection->give_up(outcome.cause);
    }
    const auto seconds = static_cast<double>(clock_now() - protection->interrupted_at()) / 1e9;
    const std::string text = fmt::format("the program goes on at {} after {:.1f} s; {}",
                                         nodes_of(context), seconds, protection->cause());
    std::exchange(charge.has_told, false) ? log::info("{}", text) : log::warn("{}", text);
    charge.waiting_since = 0;
    trace_migration("recovery on " + nodes_of(context), protection->interrupted_at());
    count(&ClientFacts::recoveries);
  }

  void wait_for_node(Charge& charge, Protection& protection, const std::string& reason) {
    const std::chrono::nanoseconds patience = settings().node_wait;
    if (charge.waiting_since == 0) charge.waiting_since = clock_now();
    const std::chrono::nanoseconds waited(clock_now() - charge.waiting_since);
    if (waited >= patience) return protection.give_up(reason);
    if (waited >= 1s && !std::exchange(charge.has_told, true)) {
      log::warn("the program waits up to {:g} s for a node (the node_wait setting), as {}; {}",
                std::chrono::duration<double>(patience).count(), reason, protection.cause());
    }
    look_again_in(200ms);
  }

  const unsigned generation_ = runtime().generation();
  std::vector<std::shared_ptr<Charge>> charges_;
  std::set<Link*> asked_;  // to leave
  std::chrono::milliseconds rest_{};
  std::uint64_t next_search_ = 0;
  bool has_thread_ = false;
  std::thread::id thread_;

  std::mutex mutex_;  // taken after the runtime's
  std::condition_variable woken_;
  bool is_woken_ = false;
};

}  // namespace

void supervise(Context& context) {
  if (settings().survive && !context.is_pinned()) {
    context.guardian = std::make_shared<Protection>(context);
    // A node may have been lost while the context was being made.
    for (const auto& binding : context.bindings()) {
      for (const Member& member : binding->members) {
        if (member.physical->is_lost())
          context.guardian->interrupt("node " + member.link().node().name + " is lost");
      }
    }
  }
  Supervisor::get().add(context);
}

}  // namespace vcl::migration
