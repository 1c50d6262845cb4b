#pragma once

#include <map>

#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/outbox.hpp"

namespace vcl::daemon {

/// The worker's streams, and the routes that their parcels take: to the client, straight to another
/// worker, or to one by way of the client. A worker sends only on links that it has dialled itself,
/// so two that call each other at once have nothing to settle. Thread-safe.
class Peers final : Post {
 public:
  Peers(SiteId self, Poller& poller, Channel& client);
  ~Peers() override;

  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }

  /// It is dialled when there is first something to send.
  void meet(SiteId site, Ticket ticket);
  void lose(SiteId site);

  /// Takes a connection that `site` has dialled.
  void admit(SiteId site, std::unique_ptr<Transport> transport);

  /// For parcels on the client's link.
  Payload landing_from_client(const FrameHeader& header);
  void accept(Frame parcel);

  /// The client's link too.
  void flush() override;

 private:
  struct Peer;
  enum class Attempt : std::uint8_t { first, mend };

  void send(Frame parcel) override;
  Peer& peer(SiteId site);
  void call(Peer& peer, Attempt kind);
  void relay(Peer& peer, const std::string& cause);
  void beat();

  const SiteId self_;
  Poller& poller_;
  Channel& client_;
  Inbox inbox_{self_, *this};
  Outbox outbox_{self_, *this};
  Timer heartbeat_;

  std::mutex mutex_;
  std::map<SiteId, std::unique_ptr<Peer>> peers_;  // never removed
  std::atomic<Peer*> newest_ = nullptr;            // the same, as a list to walk with no lock
};

}  // namespace vcl::daemon
