#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>

#include "vcl-wire/config/settings.hpp"
#include "vcl-wire/io/poller.hpp"

namespace vcl::daemon {

/// Ends the client's connection when its machine has vanished while bytes were on their way to it.
/// TCP sends no keep-alive then, and retransmits for 15 minutes. TCP_USER_TIMEOUT would
/// also end a program that is only stopped, whose machine answers but accepts no data. Thread-safe.
class Watchdog {
 public:
  explicit Watchdog(Poller& poller) : timer_(poller, [this] { check(); }) {}

  /// Replaces the connection that it watched.
  void watch(const Descriptor& socket) {
    *socket_.lock() = Descriptor(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
    check_later();
  }

 private:
  void check() {
    const auto socket = socket_.lock();
    tcp_info state{};
    socklen_t size = sizeof state;
    if (::getsockopt(socket->get(), IPPROTO_TCP, TCP_INFO, &state, &size) != 0) return;
    const bool unanswered = state.tcpi_retransmits > 0 || state.tcpi_probes > 1;
    if (unanswered && state.tcpi_last_ack_recv >= settings().node_timeout.count()) {
      ::shutdown(socket->get(), SHUT_RDWR);
    } else {
      check_later();
    }
  }

  void check_later() {
    timer_.start(std::max(settings().node_timeout / 4, std::chrono::milliseconds(1)));
  }

  Guarded<Descriptor> socket_;
  Timer timer_;
};

}  // namespace vcl::daemon
