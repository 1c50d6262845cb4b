#include "vcl-wire/flow/bond.hpp"

#include <algorithm>
#include <ranges>

#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

constexpr std::uint64_t pause_after_refusal = 5'000'000'000;  // nanoseconds

Side sender_of(SubflowId id) { return raw(id) % 2 == 1 ? Side::caller : Side::listener; }

auto existing(auto& subflows) {
  return subflows | std::views::filter([](const auto& subflow) { return subflow != nullptr; });
}

}  // namespace

/// It is its own handler, so that the handler lasts for as long as a thread still runs the channel.
class Bond::Subflow final : Channel::Handler, public Channel {
 public:
  Subflow(Bond& bond, SubflowId named, bool is_sender)
      : Channel(bond.subflow_poller_(), *this, Duty::bulk),
        id(named),
        sends(is_sender),
        bond_(bond) {}

  /// Each end speaks as soon as it has the connection.
  [[nodiscard]] bool was_opened() const { return bytes_received() > 0; }
  [[nodiscard]] bool takes_chunks(const Lock& state) {
    return sends && was_opened() && !closing.with(state);
  }

  const SubflowId id;
  const bool sends;
  GuardedBy<bool, Bond::State> closing;  // its sender waits to hear what has arrived

 private:
  void on_message(Message&& /*message*/) override { refuse(); }

  Payload receive_buffer(const FrameHeader& header) override {
    if (sends || header.kind != FrameKind::chunk) refuse();
    return bond_.receive_buffer(header);
  }

  void on_stream_frame(Frame&& frame) override { bond_.on_stream_frame(std::move(frame)); }

  void on_drop(Drop kind, const std::string& cause) override {
    if (kind == Drop::violation) bond_.on_drop(kind, cause);
    log::info("a subflow dropped: {}", cause);
    bond_.give_up(bond_.state_.lock(), *this);
  }

  [[noreturn]] static void refuse() {
    throw ProtocolError("a subflow has a frame of a wrong kind");
  }

  Bond& bond_;
};

Bond::Bond(Poller& poller, Channel::Handler& handler, SubflowPoller subflow_poller)
    : subflow_poller_(std::move(subflow_poller)),
      handler_(handler),
      control_(std::make_shared<Channel>(poller, static_cast<Channel::Handler&>(*this))) {}

Bond::~Bond() = default;

void Bond::attach(std::unique_ptr<Transport> transport, const Call& call) {
  if (call.ticket.transport != TransportChoice::shm) {
    const Lock state = state_.lock();
    state->side = Side::caller;
    state->call = call;
  }
  control_->attach(std::move(transport));
}

void Bond::admit(const Admission& admission, Descriptor socket) {
  const Claim& claim = admission.claim;
  std::shared_ptr<Channel> channel = control_;
  if (claim.transport != TransportChoice::shm) {
    const Lock state = state_.lock();
    state->side = Side::listener;
    if (claim.subflow != SubflowId::control) {
      channel = find(state, claim.subflow);
      if (!channel && sender_of(claim.subflow) == Side::caller) channel = add(state, claim.subflow);
    }
  }
  if (!channel) return;
  channel->attach(
      make_transport(claim.transport, Side::listener, std::move(socket), admission.link_key));
}

// ---- Sending ----

void Bond::post(Frame frame) {
  frame.header.bulk != 0 ? send_bulk(state_.lock(), std::move(frame))
                         : control_->post(std::move(frame));
}

/// Subflows beyond the wanted number stay open, for the next time that more are wanted.
void Bond::send_bulk(const Lock& state, Frame frame) {
  Subflow* idlest = nullptr;
  for (unsigned seen = 0; const SubflowRef& subflow : existing(state->subflows)) {
    if (!subflow->takes_chunks(state) || ++seen > state->wanted) continue;
    if (idlest == nullptr || subflow->backlog() < idlest->backlog()) idlest = subflow.get();
  }
  if (idlest == nullptr) return control_->post(std::move(frame));
  idlest->post(std::move(frame));
  idlest->flush_later();
}

unsigned Bond::use_subflows(unsigned count) {
  const Lock state = state_.lock();
  state->wanted = count;
  unsigned ready = 0;
  unsigned all = 0;
  for (const SubflowRef& subflow : existing(state->subflows)) {
    all += subflow->sends ? 1 : 0;
    ready += subflow->takes_chunks(state) ? 1 : 0;
  }
  for (; all < count && state->side && clock_now() >= state->quiet_until; ++all) open(state);
  return std::min(ready, count);
}

// ---- Opening and closing subflows ----

Bond::SubflowRef Bond::find(const Lock& state, SubflowId id) {
  for (const SubflowRef& subflow : existing(state->subflows)) {
    if (subflow->id == id) return subflow;
  }
  return nullptr;
}

/// Null if there is no room for it, or no thread.
Bond::SubflowRef Bond::add(const Lock& state, SubflowId id) {
  const auto vacant = std::ranges::find(state->subflows, SubflowRef());
  if (state->closed || vacant == state->subflows.end()) return nullptr;
  std::ignore = attempt(
      [&] { *vacant = std::make_shared<Subflow>(*this, id, sender_of(id) == state->side); });
  return *vacant;
}

/// Returns the frames that were not acknowledged. The caller must keep it alive.
std::vector<Frame> Bond::remove(const Lock& state, Subflow& subflow) {
  std::vector<Frame> unacknowledged = subflow.close();
  state->bytes_sent += subflow.bytes_sent();
  state->bytes_received += subflow.bytes_received();
  *std::ranges::find(state->subflows, &subflow, &SubflowRef::get) = nullptr;
  return unacknowledged;
}

void Bond::open(const Lock& state) {
  constexpr unsigned ids_per_side = 32767;
  const bool dials = state->side == Side::caller;
  state->opened = static_cast<std::uint16_t>((state->opened % ids_per_side) + 1);
  const auto id = static_cast<SubflowId>((2 * state->opened) - (dials ? 1 : 0));
  const SubflowRef subflow = find(state, id) ? nullptr : add(state, id);
  if (!subflow) return;
  dials ? dial(state, subflow) : void(control_->post(SubflowSignal{SubflowSignal::Kind::open, id}));
}

void Bond::dial(const Lock& state, const SubflowRef& subflow) {
  Call call = state->call;
  call.subflow = subflow->id;
  const auto connect = [this, subflow, call] {
    const Outcome outcome = attempt([&] {
      Dialed dialed = std::move(vcl::dial({&call, 1}, settings().connect_timeout).front());
      subflow->attach(dialed.take_transport());
    });
    if (!outcome.failed()) return;
    log::info("cannot open a subflow to {}: {}", to_string(call.ticket.address), outcome.cause);
    give_up(state_.lock(), *subflow);
    control_->flush();
  };
  if (attempt([&] { start_thread("vcl-dial", connect); }).failed()) give_up(state, *subflow);
}

void Bond::give_up(const Lock& state, Subflow& subflow) {
  if (find(state, subflow.id).get() != &subflow) return;
  if (!subflow.sends) {
    remove(state, subflow);
    control_->post(SubflowSignal{SubflowSignal::Kind::closed, subflow.id, subflow.received()});
  } else if (!std::exchange(subflow.closing.with(state), true)) {
    subflow.detach();
    control_->post(SubflowSignal{SubflowSignal::Kind::close, subflow.id});
  }
}

// A frame that has arrived must not be sent again: its stream may have ended, and its memory gone.
void Bond::conclude(const Lock& state, Subflow& subflow, std::uint64_t received) {
  if (!subflow.was_opened()) state->quiet_until = clock_now() + pause_after_refusal;
  subflow.detach();
  subflow.acknowledge(received);
  for (Frame& frame : remove(state, subflow)) send_bulk(state, std::move(frame));
}

void Bond::on_message(Message&& message) {
  const auto* signal = std::get_if<SubflowSignal>(&message);
  if (signal == nullptr) return handler_.on_message(std::move(message));

  using Kind = SubflowSignal::Kind;
  const Lock state = state_.lock();
  const bool is_from_sender = sender_of(signal->id) != state->side;
  if (!state->side || is_from_sender == (signal->kind == Kind::closed) ||
      (signal->kind == Kind::open && state->side != Side::caller)) {
    throw ProtocolError("a subflow is spoken of by the wrong end");
  }
  if (const SubflowRef subflow = find(state, signal->id)) {
    return signal->kind == Kind::closed ? conclude(state, *subflow, signal->received)
                                        : give_up(state, *subflow);
  }
  if (const SubflowRef made = signal->kind == Kind::open ? add(state, signal->id) : nullptr) {
    dial(state, made);
  } else if (is_from_sender) {
    control_->post(SubflowSignal{Kind::closed, signal->id});
  }
}

Payload Bond::receive_buffer(const FrameHeader& header) { return handler_.receive_buffer(header); }
void Bond::on_stream_frame(Frame&& frame) { handler_.on_stream_frame(std::move(frame)); }
void Bond::on_drop(Drop kind, const std::string& cause) { handler_.on_drop(kind, cause); }

// ---- All connections at once ----

unsigned Bond::ping() {
  const Lock state = state_.lock();
  for (const SubflowRef& subflow : std::array(state->subflows)) {  // a copy, as it may be removed
    if (!subflow || !subflow->attached()) continue;
    subflow->ping() < silent_pings_before_redial ? subflow->flush_later()
                                                 : give_up(state, *subflow);
  }
  return control_->ping();
}

std::vector<Frame> Bond::close() {
  const Lock state = state_.lock();
  state->closed = true;
  std::vector<Frame> unacknowledged = control_->close();
  for (const SubflowRef& subflow : std::array(state->subflows)) {  // a copy, as it may be removed
    if (subflow) std::ranges::move(remove(state, *subflow), std::back_inserter(unacknowledged));
  }
  return unacknowledged;
}

void Bond::disown() {
  control_->disown();
  for (const SubflowRef& subflow : existing(state_.after_fork().subflows)) subflow->disown();
}

std::uint64_t Bond::bytes_sent() const {
  const Lock state = state_.lock();
  std::uint64_t bytes = state->bytes_sent + control_->bytes_sent();
  for (const SubflowRef& subflow : existing(state->subflows)) bytes += subflow->bytes_sent();
  return bytes;
}

std::uint64_t Bond::bytes_received() const {
  const Lock state = state_.lock();
  std::uint64_t bytes = state->bytes_received + control_->bytes_received();
  for (const SubflowRef& subflow : existing(state->subflows)) bytes += subflow->bytes_received();
  return bytes;
}

}  // namespace vcl
