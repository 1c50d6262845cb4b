#include "vcl-daemon/worker/peers.hpp"

#include "vcl-daemon/worker/crew.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/flow/heartbeat.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

struct Peers::Peer {
  /// The link that the peer dials, and mends.
  struct Incoming final : Channel::Handler {
    explicit Incoming(Peer& of) : peer(of) {}
    void on_message(Message&& /*message*/) override {
      throw ProtocolError("a peer sent a message");
    }
    Payload landing(const FrameHeader& header) override {
      return peer.peers.inbox_.landing(header);
    }
    void on_parcel(Frame&& parcel) override { peer.peers.accept(std::move(parcel)); }
    void on_drop(Drop /*kind*/, const std::string& /*cause*/) override {}
    Peer& peer;
  };

  /// Ours, on which only acknowledgements come.
  struct Outgoing final : Channel::Handler {
    explicit Outgoing(Peer& of) : peer(of) {}
    void on_message(Message&& /*message*/) override {
      throw ProtocolError("a peer sent a message");
    }
    Payload landing(const FrameHeader& /*header*/) override {
      throw ProtocolError("a peer sent a parcel on the wrong link");
    }
    void on_parcel(Frame&& /*parcel*/) override {}
    void on_drop(Drop kind, const std::string& cause) override {
      const std::lock_guard lock(peer.peers.mutex_);
      if (kind == Drop::violation) return peer.peers.relay(peer, cause);
      if (peer.route == Route::direct) peer.peers.call(peer, Attempt::mend);
    }
    Peer& peer;
  };

  enum class Route : std::uint8_t { untried, calling, direct, relayed, lost };

  Peers& peers;
  const SiteId site;
  Peer* const older;
  Incoming incoming_handler{*this};
  Outgoing outgoing_handler{*this};
  const std::shared_ptr<Channel> incoming =
      std::make_shared<Channel>(peers.poller_, incoming_handler);
  const std::shared_ptr<Channel> outgoing =
      std::make_shared<Channel>(peers.poller_, outgoing_handler);
  Ticket ticket{};
  Route route = Route::untried;
};

Peers::Peers(SiteId self, Poller& poller, Channel& client)
    : self_(self), poller_(poller), client_(client), heartbeat_(poller, [this] { beat(); }) {}

Peers::~Peers() = default;

Peers::Peer& Peers::peer(SiteId site) {
  std::unique_ptr<Peer>& found = peers_[site];
  if (!found) {
    if (newest_ == nullptr) heartbeat_.start(ping_interval());
    found.reset(new Peer{*this, site, newest_});  // NOLINT(modernize-make-unique): an aggregate
    newest_ = found.get();
  }
  return *found;
}

void Peers::meet(SiteId site, Ticket ticket) {
  const std::lock_guard lock(mutex_);
  peer(site).ticket = std::move(ticket);
}

void Peers::lose(SiteId site) {
  {
    const std::lock_guard lock(mutex_);
    Peer& lost = peer(site);
    lost.route = Peer::Route::lost;
    lost.incoming->close();
    lost.outgoing->close();
  }
  inbox_.lose(site);
  outbox_.lose(site);
}

void Peers::admit(SiteId site, std::unique_ptr<Transport> transport) {
  std::unique_lock lock(mutex_);
  Channel& incoming = *peer(site).incoming;
  lock.unlock();
  incoming.attach(std::move(transport));
}

Payload Peers::landing_from_client(const FrameHeader& header) {
  if (header.from != SiteId::client) {
    // The sender has given up on its direct link, which must not write behind the relay's back.
    const std::lock_guard lock(mutex_);
    peer(header.from).incoming->close();
  }
  return inbox_.landing(header);
}

void Peers::accept(Frame parcel) {
  if (!outbox_.accept(parcel.header)) inbox_.accept(std::move(parcel));
}

void Peers::send(Frame parcel) {
  if (parcel.header.to == SiteId::client) return client_.post(std::move(parcel));
  const std::lock_guard lock(mutex_);
  Peer& receiver = peer(parcel.header.to);
  if (receiver.route == Peer::Route::untried) call(receiver, Attempt::first);
  (receiver.route == Peer::Route::relayed ? client_ : *receiver.outgoing).post(std::move(parcel));
}

/// Parcels gather in the channel meanwhile.
void Peers::call(Peer& peer, Attempt kind) {
  peer.route = Peer::Route::calling;
  Crew::defer([this, &peer, kind, call = Call{peer.ticket, Role::peer, self_, peer.site}] {
    const Outcome outcome = attempt([&] {
      Dialed dialed = kind == Attempt::mend
                          ? redial(call, settings().node_timeout)
                          : std::move(dial({&call, 1}, settings().connect_timeout).front());
      if (!dialed.error.empty()) throw std::runtime_error(dialed.error);
      auto transport =
          make_transport(dialed.transport, Side::caller, std::move(dialed.socket), dialed.link_key);
      {
        const std::lock_guard lock(mutex_);
        if (peer.route != Peer::Route::calling) return;
        peer.route = Peer::Route::direct;
      }
      peer.outgoing->attach(std::move(transport));
    });
    const std::lock_guard lock(mutex_);
    if (outcome.failed()) relay(peer, outcome.cause);
  });
}

void Peers::relay(Peer& peer, const std::string& cause) {
  if (peer.route == Peer::Route::lost || peer.route == Peer::Route::relayed) return;
  peer.route = Peer::Route::relayed;
  client_.post(Relaying{peer.site, cause});
  for (Frame& parcel : peer.outgoing->close()) client_.post(std::move(parcel));
}

void Peers::beat() {
  const std::lock_guard lock(mutex_);
  for (const auto& [site, peer] : peers_) {
    if (peer->route != Peer::Route::direct && peer->route != Peer::Route::calling) continue;
    const unsigned silent = peer->outgoing->ping();
    if (silent >= silent_pings_of_the_dead) {
      relay(*peer, "it has fallen silent");
    } else if (silent == silent_pings_before_redial && peer->route == Peer::Route::direct) {
      peer->outgoing->detach();
      call(*peer, Attempt::mend);
    }
  }
  heartbeat_.start(ping_interval());
}

void Peers::flush() {
  for (Peer* peer = newest_; peer != nullptr; peer = peer->older) {
    peer->outgoing->flush();
    peer->incoming->flush();
  }
  client_.flush();
}

}  // namespace vcl::daemon
