#pragma once

#include <map>

#include "vcl-wire/flow/bond.hpp"
#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/mailbox.hpp"
#include "vcl-wire/flow/outbox.hpp"

namespace vcl::daemon {

/// The worker's streams, and the routes that their stream frames take: to the client, straight to
/// another worker, or to one by way of the client. A worker sends only on links that it has dialled
/// itself, so there is no conflict when two dial each other at once. Thread-safe.
class Peers final : FrameSink {
 public:
  Peers(SiteId self, Poller& poller, Bond& client);
  ~Peers() override;

  Inbox& inbox() { return inbox_; }
  Outbox& outbox() { return outbox_; }
  Mailboxes& mailboxes() { return mailboxes_; }

  /// It is dialled when there is first something to send.
  void meet(SiteId site, Ticket ticket);
  void lose(SiteId site);

  /// Takes a connection that another worker has dialled.
  void admit(const Admission& admission, Descriptor socket);

  /// For stream frames on the client's link.
  Payload buffer_for_client_frame(const FrameHeader& header);
  void accept(Frame frame);

  /// The client's link too.
  void flush() override;

  /// What `count` gives for all the bonds, the client's too.
  [[nodiscard]] std::uint64_t sum_of(std::uint64_t (Bond::*count)() const) const;

 private:
  struct Peer;
  using Map = std::map<SiteId, std::unique_ptr<Peer>>;
  using Lock = Locked<Map>;
  enum class Attempt : std::uint8_t { first, reconnect };

  Payload receive_buffer(const FrameHeader& header);
  void send(Frame frame) override;
  unsigned use_subflows(SiteId to, unsigned count) override;
  Peer& peer(const Lock& peers, SiteId site);
  void connect(const Lock& peers, Peer& peer, Attempt kind);
  void relay(const Lock& peers, Peer& peer, const std::string& cause);
  void send_pings();

  const SiteId self_;
  Poller& poller_;
  Bond& client_;
  Inbox inbox_{self_, *this};
  Outbox outbox_{self_, *this};
  Mailboxes mailboxes_{self_, *this};
  Timer heartbeat_;

  Guarded<Map> peers_;                   // never removed
  std::atomic<Peer*> newest_ = nullptr;  // the same, as a list to walk with no lock
};

}  // namespace vcl::daemon
