#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <mutex>

#include "vcl-wire/config/settings.hpp"
#include "vcl-wire/io/poller.hpp"

namespace vcl::daemon {

/// Ends the client's connection when its machine has vanished while bytes were on their way to it.
/// TCP sends no keep-alive then, and tries again for a quarter of an hour. TCP_USER_TIMEOUT would
/// also end a program that is only stopped, whose machine answers but takes no more. Thread-safe.
class Vigil {
 public:
  explicit Vigil(Poller& poller) : timer_(poller, [this] { look(); }) {}

  /// Replaces the connection that it watched.
  void watch(const Descriptor& socket) {
    const std::lock_guard lock(mutex_);
    socket_ = Descriptor(::fcntl(socket.get(), F_DUPFD_CLOEXEC, 0));
    look_later();
  }

 private:
  void look() {
    const std::lock_guard lock(mutex_);
    tcp_info state{};
    socklen_t size = sizeof state;
    if (::getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &state, &size) != 0) return;
    const bool unanswered = state.tcpi_retransmits > 0 || state.tcpi_probes > 1;
    if (unanswered && state.tcpi_last_ack_recv >= settings().node_timeout.count()) {
      ::shutdown(socket_.get(), SHUT_RDWR);
    } else {
      look_later();
    }
  }

  void look_later() {
    timer_.start(std::max(settings().node_timeout / 4, std::chrono::milliseconds(1)));
  }

  std::mutex mutex_;
  Descriptor socket_;
  Timer timer_;
};

}  // namespace vcl::daemon
