#include "vcl-daemon/worker/peers.hpp"

#include "vcl-daemon/threads/thread_pool.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

struct Peers::Peer {
  /// Stream frames arrive on the link that the peer dials, and only acknowledgements on ours.
  struct LinkHandler final : Channel::Handler {
    LinkHandler(Peer& of, bool ours) : peer(of), is_ours(ours) {}
    void on_message(Message&& /*message*/) override {
      throw ProtocolError("a peer sent a message");
    }
    Payload receive_buffer(const FrameHeader& header) override {
      if (is_ours) throw ProtocolError("a peer sent a stream frame on the wrong link");
      return peer.owner.receive_buffer(header);
    }
    void on_stream_frame(Frame&& frame) override { peer.owner.accept(std::move(frame)); }
    void on_drop(Drop kind, const std::string& cause) override {
      if (!is_ours) return;
      const Lock peers = peer.owner.peers_.lock();
      if (kind == Drop::violation) return peer.owner.relay(peers, peer, cause);
      if (peer.route.with(peers) != Route::direct) return;
      peer.owner.connect(peers, peer, Attempt::reconnect);
    }
    Peer& peer;
    const bool is_ours;
  };

  enum class Route : std::uint8_t { untried, connecting, direct, relayed, lost };

  Peers& owner;
  const SiteId site;
  Peer* const older;
  LinkHandler incoming_handler{*this, false};
  LinkHandler outgoing_handler{*this, true};
  Bond incoming{owner.poller_, incoming_handler};
  Bond outgoing{owner.poller_, outgoing_handler};
  GuardedBy<Ticket, Map> ticket{};
  GuardedBy<Route, Map> route{};
};

Peers::Peers(SiteId self, Poller& poller, Bond& client)
    : self_(self), poller_(poller), client_(client), heartbeat_(poller, [this] { send_pings(); }) {}

Peers::~Peers() = default;

Peers::Peer& Peers::peer(const Lock& peers, SiteId site) {
  std::unique_ptr<Peer>& found = (*peers)[site];
  if (!found) {
    if (newest_ == nullptr) heartbeat_.start(ping_interval());
    found.reset(new Peer{*this, site, newest_});  // NOLINT(modernize-make-unique): an aggregate
    newest_ = found.get();
  }
  return *found;
}

void Peers::meet(SiteId site, Ticket ticket) {
  const Lock peers = peers_.lock();
  peer(peers, site).ticket.with(peers) = std::move(ticket);
}

void Peers::lose(SiteId site) {
  {
    const Lock peers = peers_.lock();
    Peer& lost = peer(peers, site);
    lost.route.with(peers) = Peer::Route::lost;
    lost.incoming.close();
    lost.outgoing.close();
  }
  inbox_.lose(site);
  outbox_.lose(site);
  mailboxes_.lose(site);
}

void Peers::admit(const Admission& admission, Descriptor socket) {
  Bond& incoming = peer(peers_.lock(), admission.claim.from).incoming;
  incoming.admit(admission, std::move(socket));
}

Payload Peers::buffer_for_client_frame(const FrameHeader& header) {
  if (header.from != SiteId::client) {
    // The sender now relays, so its direct link must no longer write to the same streams.
    const Lock peers = peers_.lock();
    peer(peers, header.from).incoming.close();
  }
  return receive_buffer(header);
}

Payload Peers::receive_buffer(const FrameHeader& header) {
  return header.is_mail() ? Payload::allocate(header.size) : inbox_.receive_buffer(header);
}

void Peers::accept(Frame frame) {
  if (frame.header.is_mail()) return mailboxes_.accept(std::move(frame));
  if (!outbox_.accept(frame.header)) inbox_.accept(std::move(frame));
}

void Peers::send(Frame frame) {
  if (frame.header.to == SiteId::client) return client_.post(std::move(frame));
  const Lock peers = peers_.lock();
  Peer& receiver = peer(peers, frame.header.to);
  if (receiver.route.with(peers) == Peer::Route::untried) connect(peers, receiver, Attempt::first);
  (receiver.route.with(peers) == Peer::Route::relayed ? client_ : receiver.outgoing)
      .post(std::move(frame));
}

unsigned Peers::use_subflows(SiteId to, unsigned count) {
  if (to == SiteId::client) return client_.use_subflows(count);
  const Lock peers = peers_.lock();
  Peer& receiver = peer(peers, to);
  return receiver.route.with(peers) == Peer::Route::direct ? receiver.outgoing.use_subflows(count)
                                                           : 0;
}

/// Frames queue up in the channel meanwhile.
void Peers::connect(const Lock& peers, Peer& peer, Attempt kind) {
  peer.route.with(peers) = Peer::Route::connecting;
  ThreadPool::defer(
      [this, &peer, kind, call = Call{peer.ticket.with(peers), Role::peer, self_, peer.site}] {
        const Outcome outcome = attempt([&] {
          Dialed dialed = kind == Attempt::reconnect
                              ? redial(call, settings().node_timeout)
                              : std::move(dial({&call, 1}, settings().connect_timeout).front());
          auto transport = dialed.take_transport();
          {
            const Lock again = peers_.lock();
            if (peer.route.with(again) != Peer::Route::connecting) return;
            peer.route.with(again) = Peer::Route::direct;
          }
          Call again = call;
          again.ticket.transport = dialed.transport;
          peer.outgoing.attach(std::move(transport), again);
        });
        if (outcome.failed()) relay(peers_.lock(), peer, outcome.cause);
      });
}

void Peers::relay(const Lock& peers, Peer& peer, const std::string& cause) {
  if (peer.route.with(peers) == Peer::Route::lost || peer.route.with(peers) == Peer::Route::relayed)
    return;
  peer.route.with(peers) = Peer::Route::relayed;
  client_.control().post(Relaying{peer.site, cause});
  for (Frame& frame : peer.outgoing.close()) client_.post(std::move(frame));
}

void Peers::send_pings() {
  const Lock peers = peers_.lock();
  for (const auto& [site, peer] : *peers) {
    if (peer->route.with(peers) != Peer::Route::direct &&
        peer->route.with(peers) != Peer::Route::connecting)
      continue;
    const unsigned silent = peer->outgoing.ping();
    if (silent >= silent_pings_before_loss) {
      relay(peers, *peer, "it has fallen silent");
    } else if (silent == silent_pings_before_redial &&
               peer->route.with(peers) == Peer::Route::direct) {
      peer->outgoing.control().detach();
      connect(peers, *peer, Attempt::reconnect);
    }
  }
  heartbeat_.start(ping_interval());
}

std::uint64_t Peers::sum_of(std::uint64_t (Bond::*count)() const) const {
  std::uint64_t sum = (client_.*count)();
  for (const Peer* peer = newest_; peer != nullptr; peer = peer->older) {
    sum += (peer->incoming.*count)() + (peer->outgoing.*count)();
  }
  return sum;
}

void Peers::flush() {
  for (Peer* peer = newest_; peer != nullptr; peer = peer->older) {
    peer->outgoing.control().flush();
    peer->incoming.control().flush();
  }
  client_.control().flush();
}

}  // namespace vcl::daemon
