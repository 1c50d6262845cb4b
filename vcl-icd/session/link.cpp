#include "vcl-icd/session/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "common/pruning.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

constexpr std::size_t pending_window = 16384;

Call resumption_of(Call call, const Dialed& dialed) {
  call.role = Role::resume;
  call.ticket.transport = dialed.transport;
  call.ticket.local_socket = dialed.welcome.local_socket;
  call.ticket.session = dialed.session;
  call.ticket.key = dialed.session_key;
  return call;
}

}  // namespace

void print_kernel_output(const std::string& text) {
  const SignalsBlocked blocked;
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  if (errno == EPIPE) discard_broken_pipe();
}

decltype(Answer::content) await_answer(const std::function<void(const Answered&)>& ask) {
  std::optional<Answer> answer;
  ask([&](Answer&& given) { answer = std::move(given); });
  runtime().wait_until([&] { return answer.has_value(); });
  if (answer->status != CL_SUCCESS) throw ClError(answer->status, answer->cause);
  return std::move(answer->content);
}

Link::Link(Runtime& runtime, Node& node, const Call& opening, const Dialed& dialed)
    : runtime_(runtime),
      node_(node),
      resumption_(resumption_of(opening, dialed)),
      bond_(runtime.poller(), *this,
            [&runtime]() -> Poller& { return runtime.bulk_threads().enlist(); }),
      quota_(dialed.welcome.limits),
      max_weight_(dialed.welcome.limits.max_weight),
      devices_(static_cast<std::uint32_t>(dialed.welcome.numbering.size())) {}

// ---- To the node ----

void Link::refuse(const ClError& error) const {
  const std::string text = fmt::format("node {}: {}", node_.name, error.what());
  log::error("{}", text);
  throw ClError(error.status(), text);
}

void Link::admit(const Message& message) {
  try {
    if (!lost_) quota_.admit(message);
  } catch (const ClError& error) {
    refuse(error);
  }
}

void Link::post_admitted(const Message& message) {
  if (lost_) return;
  try {
    if (bond_.control().post(message) >= full_batch) runtime_.flush_soon();
  } catch (const ClError& error) {
    refuse(error);
  }
  runtime_.flush_when_idle();
}

void Link::issue(const StepRef& step, Operation operation, std::size_t weight) {
  step->id = operation.id = take_next(last_op_);
  if (lost_) return step->end(site_lost);
  const auto* send = std::get_if<Send>(&operation.action);
  if (send != nullptr && send->to == SiteId::client) counted_wait_ = 0;
  pending_.push_back({step, weight});
  backlog_ += weight;
  post(std::move(operation));
}

void Link::request_report(std::vector<OpId> ops) {
  issue(std::make_shared<Step>(site()), {.after = std::move(ops), .action = Report{clock_now()}});
  runtime_.flush_soon();
}

void Link::throttle() {
  if (backlog_ < pending_window) return;
  auto middle = pending_.begin() + static_cast<std::ptrdiff_t>(pending_.size() / 2);
  while (!middle->step) --middle;
  const StepRef step = middle->step;
  request_report({step->id});
  runtime_.wait_until([&] { return !step->pending() || backlog_ <= pending_window / 2; });
}

void Link::ask(Subject subject, Answered answered) {
  if (lost_) return answered({.status = site_lost, .cause = "node " + node_.name + " is lost"});
  counted_wait_ = 0;
  post(Question{take_next(last_request_), std::move(subject)});
  questions_.emplace(last_request_, std::move(answered));
  runtime_.flush_soon();
}

decltype(Answer::content) Link::ask(Subject subject) {
  return await_answer([&](const Answered& answered) { ask(std::move(subject), answered); });
}

void Link::introduce(const Link& other) {
  if (!introduced_.insert(other.site()).second) return;
  if (other.lost_) return post(LosePeer{other.site()});
  Ticket ticket = other.resumption_.ticket;
  ticket.address = other.node_.welcome.peer_address.value_or(ticket.address);
  ticket.transport = settings().transport;
  ticket.key = masked(peer_key(ticket.key), resumption_.ticket.key, other.site());
  post(MeetPeer{other.site(), std::move(ticket)});
}

void Link::add_observer(const std::shared_ptr<FaultObserver>& observer) {
  remove_observer(*observer);
  observers_.push_back(observer);
}

void Link::remove_observer(const FaultObserver& observer) {
  std::erase_if(observers_, [&](const auto& known) {
    return known.expired() || known.lock().get() == &observer;
  });
}

std::vector<std::shared_ptr<FaultObserver>> Link::observers() const {
  std::vector<std::shared_ptr<FaultObserver>> living;
  for (const auto& weak : observers_) {
    if (auto observer = weak.lock()) living.push_back(std::move(observer));
  }
  return living;
}

bool Link::is_observed_by(const FaultObserver& observer) const {
  return std::ranges::count(observers(), &observer, &std::shared_ptr<FaultObserver>::get) > 0;
}

void Link::tell_facts() {
  ClientFacts facts = own_facts();
  facts.departure = departure;
  if (facts.weight > max_weight_ && !std::exchange(node_.told_of_weight, true)) {
    log::warn("node {}: a weight of {} counts as {} against other keys (the limit max_weight)",
              node_.name, facts.weight, max_weight_);
  }
  post(facts);
  runtime_.flush_soon();
}

void Link::announce_departure() {
  if (!std::exchange(departure.is_under_way, true)) tell_facts();
}

StepRef Link::ping() {
  auto step = std::make_shared<Step>(site());
  issue(step, {});
  return step;
}

void Link::hold_output() {
  if (!held_output_) held_output_.emplace();
}

std::string Link::take_output() { return std::exchange(held_output_, std::nullopt).value_or(""); }

DeviceId Link::reserve_devices(std::uint32_t count) {
  return DeviceId{std::exchange(devices_, devices_ + count)};
}

// ---- From the node ----

void Link::on_message(Message&& message) {
  if (const auto* output = std::get_if<Output>(&message)) return forward_output(output->text);
  const Runtime::Lock lock;
  if (lost_) return;
  std::visit(
      [this](auto& content) {
        if constexpr (requires { take(content); }) {
          take(content);
        } else {
          throw ProtocolError("it sent a client's message");
        }
      },
      message);
}

void Link::forward_output(const std::string& text) {
  if (settings().survive) {
    const Runtime::Lock lock;
    if (held_output_) held_output_->append(text);
    if (held_output_ || lost_) return;
  }
  print_kernel_output(text);
}

Payload Link::receive_buffer(const FrameHeader& header) {
  return header.to == SiteId::client ? runtime_.inbox().receive_buffer(header)
                                     : Payload::allocate(header.size);
}

void Link::on_stream_frame(Frame&& frame) {
  if (frame.header.to != SiteId::client) return runtime_.send(std::move(frame));
  if (counted_wait_ != runtime_.waits.current()) {
    const Runtime::Lock lock;
    count_round_trip();
  }
  if (!runtime_.outbox().accept(frame.header)) runtime_.inbox().accept(std::move(frame));
}

/// A wait costs one round trip to each node that it hears from, and another whenever it has asked
/// that node for more since.
void Link::count_round_trip() {
  runtime_.note_answer();
  const std::uint64_t wait = runtime_.waits.current();
  if (counted_wait_.exchange(wait) != wait && wait != 0) node_.count_round_trips(1);
}

Link::Pending& Link::pending(OpId id) {
  const std::uint64_t from_end = raw(last_op_) - raw(id);
  if (from_end >= pending_.size() || !pending_[pending_.size() - 1 - from_end].step) {
    throw ProtocolError("it told of an operation that is not pending");
  }
  return pending_[pending_.size() - 1 - from_end];
}

void Link::end(OpId id, cl_int status) {
  const Pending ended = std::move(pending(id));
  backlog_ -= ended.weight;
  while (!pending_.empty() && !pending_.front().step) pending_.pop_front();
  ended.step->end(status);
}

void Link::take(Progress& progress) {
  count_round_trip();

  const std::uint64_t now = clock_now();
  clock_offset_.add(static_cast<std::int64_t>(now - progress.clock), now);
  if (progress.echo != 0 && progress.echo < now) {
    node_.round_trip.add(static_cast<std::int64_t>(now - progress.echo), now);
  }
  for (const Times& times : progress.times) {
    Step& step = *pending(times.op).step;
    step.start_time = times.start + static_cast<std::uint64_t>(clock_offset_.get());
    step.end_time = times.end + static_cast<std::uint64_t>(clock_offset_.get());
  }

  std::map<OpId, cl_int> failures;
  for (const Failure& failure : progress.failures) {
    if (failure.status >= 0) throw ProtocolError("it told of a failure with no error code");
    failures.emplace(failure.op, failure.status);
    if (failure.cause.empty()) continue;
    const std::string text = fmt::format("node {}: {}", node_.name, failure.cause);
    log::error("{}", text);
    if (const auto observer = pending(failure.op).step->observer.lock()) observer->on_fault(text);
  }
  for (const auto& [first, count] : progress.ended) {
    for (OpId id = first; raw(id) < raw(first) + count; id = following(id)) {
      const auto failure = failures.find(id);
      end(id, failure == failures.end() ? CL_COMPLETE : failure->second);
    }
  }
  for (const auto& [id, status] : failures) post(Release{id});
}

void Link::take(Answer& answer) {
  count_round_trip();
  auto question = questions_.extract(answer.id);
  if (!question) throw ProtocolError("it answered a question that was not asked");
  question.mapped()(std::move(answer));
}

void Link::take(NodeState& state) {
  for (std::uint32_t id = 0; const DeviceStanding& now : state.devices) {
    const DeviceStanding before = node_.state.standing(DeviceId{id++});
    if (now.refused_lease && !before.refused_lease && now.answered_lease == before.answered_lease) {
      log::warn("node {}: the lease of device {} has ended, and the program shares it again: {}",
                node_.name, id - 1, now.lease_ending);
    }
  }
  node_.take(std::move(state));
}

void Link::take(Stalled& stalled) {
  const StepRef step = pending(stalled.op).step;
  step->on_stall();
  runtime_.flush_soon();
}

void Link::take(Relaying& relaying) {
  Link& other = runtime_.link(relaying.site);
  node_.relayed[other.node_.name] = relaying.cause;
  // A peer that has died is soon reported as that, and under `survive` by that line alone.
  after(settings().survive ? other.ping() : nullptr, [this, &other, cause = relaying.cause] {
    if (other.lost_ || other.resuming_ || std::exchange(runtime_.told_of_relay, true)) return;
    log::warn("node {} cannot reach node {} ({}), so their data passes through this machine",
              node_.name, other.node_.name, cause);
  });
}

// ---- Faults ----

void Link::on_drop(Drop kind, const std::string& cause) {
  const Runtime::Lock lock;
  if (kind == Drop::violation) return lose("it broke the protocol: " + cause);
  log::info("node {}: the link dropped: {}", node_.name, cause);
  resume();
}

void Link::beat() {
  if (lost_) return;
  const unsigned pings = bond_.ping();
  if (pings < excused_pings_) excused_pings_ = 0;
  const unsigned silent = pings - excused_pings_;
  if (silent == silent_pings_before_redial && bond_.control().bytes_received() == 0 &&
      pings * ping_interval() < driver_load_time) {
    excuse_if_node_answers(pings);
  }
  if (silent >= silent_pings_before_loss) {
    lose(fmt::format("it has not answered for {} s (the node_timeout setting)",
                     static_cast<double>(settings().node_timeout.count()) / 1e3));
  } else if (silent == silent_pings_before_redial && !resuming_ &&
             resumption_.ticket.transport != TransportChoice::shm) {
    bond_.control().detach();
    resume();
  }
}

/// The listener speaks for a worker that has yet to say anything.
void Link::excuse_if_node_answers(unsigned pings) {
  const Call call = short_call(node_.address, node_.key, Role::load);
  start_thread("vcl-probe", [this, call, pings] {
    const Outcome outcome = attempt([&] {
      require(dial({&call, 1}, settings().node_timeout).front().error.empty(), site_lost);
    });
    const Runtime::Lock lock;
    if (!outcome.failed()) excused_pings_ = pings;
  });
}

void Link::resume() {
  if (lost_ || std::exchange(resuming_, true)) return;
  start_thread("vcl-redial", [this] {
    Dialed dialed;
    std::unique_ptr<Transport> transport;
    const Outcome outcome = attempt([&] {
      dialed = redial(resumption_, settings().node_timeout);
      transport = dialed.take_transport();
    });
    {
      const Runtime::Lock lock;
      resuming_ = false;
      lost_only_worker_ = dialed.refused;
      node_.has_dismissed |= dialed.welcome.is_dismissal;
      if (!dialed.error.empty()) return lose(dialed.error);
      if (outcome.failed()) return resume();
      node_.note(dialed);
    }
    attach(std::move(transport));
  });
}

void Link::lose(const std::string& cause) {
  if (std::exchange(lost_, true)) return;
  bond_.close();
  const std::string text = fmt::format("node {} is lost: {}", node_.name, cause);
  // A program that has no context there has lost nothing.
  bool is_hidden = true;
  for (const auto& observer : observers()) is_hidden &= observer->on_loss(text);
  observers_.clear();
  is_hidden && !node_.has_dismissed ? log::info("{}", text) : log::error("{}", text);
  fail_all(text);
  tell_node_observers();
}

void Link::fail_all(const std::string& text) {
  runtime_.lose(site());
  for (const SiteId peer : introduced_) runtime_.link(peer).post(LosePeer{site()});
  backlog_ = 0;
  for (const Pending& unended : std::exchange(pending_, {})) {
    if (unended.step) unended.step->end(site_lost);
  }
  for (auto& [id, answered] : std::exchange(questions_, {})) {
    answered({.status = site_lost, .cause = text});
  }
}

// ---- Ending the session ----

void Link::note_receiver(const StepRef& step) {
  append_pruning(receivers_, step,
                 [](const auto& weak) { return weak.expired() || !weak.lock()->pending(); });
}

std::vector<StepRef> Link::unfinished() const {
  std::vector<StepRef> steps;
  for (const Pending& each : pending_) {
    if (each.step) steps.push_back(each.step);
  }
  for (const auto& weak : receivers_) {
    if (StepRef step = weak.lock(); step && step->pending()) steps.push_back(std::move(step));
  }
  return steps;
}

void Link::hang_up() {
  post(Farewell{});
  if (std::exchange(lost_, true)) return;
  observers_.clear();
  fail_all("the session with node " + node_.name + " has ended");
  runtime_.unlocked([this] {
    bond_.control().flush();
    bond_.close();
  });
}

void Link::close() {
  if (lost_) return;
  node_.counted = node_.traffic();
  node_.link = nullptr;
  node_.machine->own_load -= std::exchange(node_.state.own_load, 0);
  hang_up();
}

void Link::disown() {
  if (!std::exchange(lost_, true)) bond_.disown();
  node_.link = nullptr;
  node_.counted = {};
}

}  // namespace vcl::icd
