#include "tests/support/link.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "tests/support/socket.hpp"

namespace vcl::test {
namespace relay {

using LinkClock = std::chrono::steady_clock;

constexpr std::size_t up = 0;
constexpr std::size_t down = 1;

struct Packet {
  LinkClock::time_point due;
  std::string bytes;  ///< none: the sender has closed
  std::size_t delivered = 0;
};

/// One direction of one connection.
struct Flow {
  std::deque<Packet> packets;
  LinkClock::time_point free_at;
  std::size_t queued = 0;
  bool sender_closed = false;
  bool receiver_full = false;

  bool finished() const { return sender_closed && packets.empty(); }
};

/// `flows[way]` is read from `sockets[way]` and written to the other.
struct Connection {
  std::array<Descriptor, 2> sockets;
  std::array<Flow, 2> flows;
  std::uint64_t number = 0;
  bool stalled = false;
  std::size_t last_way = down;

  bool is_busy() const { return flows[up].queued + flows[down].queued >= 16 << 10; }

  void sever() {
    for (const Descriptor& socket : sockets) ::shutdown(socket.get(), SHUT_RDWR);
    flows.fill({.sender_closed = true});
  }
};

}  // namespace relay

using namespace relay;

/// The thread holds the lock except while it sleeps, and only it adds or removes connections.
class Link::Relay {
 public:
  explicit Relay(LinkShape initial) : shape(initial) {
    checked(::fcntl(listener.get(), F_SETFL, O_NONBLOCK), "fcntl");
    thread_ = std::thread([this] { run(); });
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay() {
    change([this] { stopping_ = true; });
    thread_.join();
    sever_all();
  }

  template <class Change>
  void change(const Change& apply) {
    const std::scoped_lock lock(mutex);
    apply();
    ::eventfd_write(wake_.get(), 1);
  }

  void sever_all() {
    for (Connection& connection : connections_) connection.sever();
  }

  void stall_from(std::uint64_t number) {
    for (Connection& connection : connections_) connection.stalled |= connection.number >= number;
  }

  // A listener keeps its port while it refuses only if it was bound to that very number.
  const Descriptor reservation = bind_loopback();
  const Descriptor listener = listen_on_loopback(endpoint_of(reservation).port);

  std::mutex mutex;
  LinkShape shape;
  std::optional<Endpoint> target;
  Traffic traffic;
  Tap tap;
  std::array<std::uint64_t, 2> bytes_until_cut{UINT64_MAX, UINT64_MAX};
  bool silent = false;
  bool refusing = false;

 private:
  void run() {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    ::prctl(PR_SET_TIMERSLACK, 1);  // by default a sleep may last 50 us longer than was asked

    std::unique_lock lock(mutex);
    while (!stopping_) {
      sleep(lock);
      eventfd_t wakes = 0;
      if (watched_[0].revents != 0) ::eventfd_read(wake_.get(), &wakes);
      if (silent) continue;
      serve_connections();
      if (watched_[1].revents != 0) admit();
    }
  }

  /// Until a socket is ready, a packet is due or something is changed.
  void sleep(std::unique_lock<std::mutex>& lock) {
    const bool admitting = target && !refusing && !silent;
    watched_ = {{wake_.get(), POLLIN, 0}, {admitting ? listener.get() : -1, POLLIN, 0}};
    auto until = LinkClock::now() + std::chrono::hours(1);
    for (const Connection& connection : connections_) {
      for (const std::size_t way : {up, down}) {
        const Flow& flow = connection.flows[way];
        const auto events =
            static_cast<short>((has_room(flow) ? POLLIN : 0) |
                               (connection.flows[1 - way].receiver_full ? POLLOUT : 0));
        const bool passes = !silent && !connection.stalled;
        watched_.push_back({events != 0 && passes ? connection.sockets[way].get() : -1, events, 0});
        if (passes && !flow.receiver_full && !flow.packets.empty()) {
          until = std::min(until, flow.packets.front().due);
        }
      }
    }
    const auto left = std::max<std::int64_t>((until - LinkClock::now()).count(), 0);
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    lock.unlock();
    ::ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
    lock.lock();
  }

  void serve_connections() {
    auto entry = watched_.begin() + 2;
    for (Connection& connection : connections_) {
      for (const std::size_t way : {up, down}) {
        const bool readable = ((entry++)->revents & ~POLLOUT) != 0;
        if (connection.stalled) continue;
        if (readable && has_room(connection.flows[way])) take(connection, way);
        deliver(connection, way);
      }
    }
    connections_.remove_if([](const Connection& connection) {
      return connection.flows[up].finished() && connection.flows[down].finished();
    });
  }

  void admit() {
    Descriptor caller(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (caller.get() < 0 || !target) return;
    Descriptor callee = dial(*target);
    if (callee.get() < 0) return;
    connections_.push_back(
        {.sockets = {std::move(caller), std::move(callee)}, .number = traffic.connections++});
  }

  /// The queue holds what is in flight on the simulated wire, and a little more to keep it busy.
  bool has_room(const Flow& flow) const {
    const double rate = shape.bytes_per_second > 0 ? shape.bytes_per_second : 2e9;
    const double in_flight = rate * std::chrono::duration<double>(shape.delay).count();
    return !flow.sender_closed && static_cast<double>(flow.queued) < in_flight + (1 << 20);
  }

  void take(Connection& connection, std::size_t way) {
    const ssize_t count =
        ::recv(connection.sockets[way].get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    const auto size = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (tap && size > 0) tap(way == up ? Direction::up : Direction::down, {buffer_.data(), size});

    const auto occupy = [size](LinkClock::time_point& free_at, double rate) {
      const std::chrono::duration<double> time(rate > 0 ? static_cast<double>(size) / rate : 0);
      return free_at =
                 std::max(free_at, LinkClock::now()) + std::chrono::ceil<LinkClock::duration>(time);
    };
    Flow& flow = connection.flows[way];
    const auto sent = std::max(occupy(wire_free_[way], shape.bytes_per_second),
                               occupy(flow.free_at, shape.bytes_per_second * shape.share_of_one));
    flow.packets.push_back({sent + shape.delay, std::string(buffer_.data(), size)});
    flow.queued += size;
    flow.sender_closed = size == 0;
    traffic.busy_at_once = std::max<std::uint64_t>(
        traffic.busy_at_once, std::ranges::count_if(connections_, &Connection::is_busy));
  }

  void deliver(Connection& connection, std::size_t way) {
    Flow& flow = connection.flows[way];
    const int receiver = connection.sockets[1 - way].get();
    flow.receiver_full = false;
    while (!flow.packets.empty() && flow.packets.front().due <= LinkClock::now()) {
      Packet& packet = flow.packets.front();
      if (packet.bytes.empty()) {
        ::shutdown(receiver, SHUT_WR);
        flow.packets.pop_front();
        return;
      }
      const std::size_t size =
          std::min<std::uint64_t>(packet.bytes.size() - packet.delivered, bytes_until_cut[way]);
      const ssize_t sent =
          ::send(receiver, &packet.bytes[packet.delivered], size, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0) {
        flow.receiver_full = errno == EAGAIN;
        // What the vanished receiver said last may still be on its way in the other flow.
        if (!flow.receiver_full) flow = {.sender_closed = true};
        return;
      }
      packet.delivered += static_cast<std::size_t>(sent);
      flow.queued -= static_cast<std::size_t>(sent);
      if (packet.delivered == packet.bytes.size()) flow.packets.pop_front();
      count(connection, way, static_cast<std::size_t>(sent));
    }
  }

  void count(Connection& connection, std::size_t way, std::size_t bytes) {
    (way == up ? traffic.bytes_up : traffic.bytes_down) += bytes;
    if (std::exchange(connection.last_way, way) == up && way == down) ++traffic.round_trips;
    bytes_until_cut[way] -= bytes;
    if (bytes_until_cut[way] == 0) {
      bytes_until_cut[way] = UINT64_MAX;
      ++traffic.cuts;
      sever_all();
    }
  }

  const Descriptor wake_{checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::list<Connection> connections_;
  std::vector<pollfd> watched_;  ///< the wake-up, the listener, then each connection's two sockets
  std::array<LinkClock::time_point, 2> wire_free_;
  std::vector<char> buffer_ = std::vector<char>(120 << 10);  // under malloc's limit for using mmap
  bool stopping_ = false;
  std::thread thread_;
};

Link::Link(LinkShape shape) : relay_(std::make_unique<Relay>(shape)) {}
Link::~Link() = default;

Endpoint Link::endpoint() const { return endpoint_of(relay_->reservation); }

Traffic Link::traffic() const {
  const std::scoped_lock lock(relay_->mutex);
  return relay_->traffic;
}

void Link::forward_to(const Endpoint& target) {
  relay_->change([&] { relay_->target = target; });
}

void Link::reshape(LinkShape shape) {
  relay_->change([&] { relay_->shape = shape; });
}

void Link::tap(Tap tap) {
  relay_->change([&] { relay_->tap = std::move(tap); });
}

void Link::cut() {
  relay_->change([&] { relay_->sever_all(); });
}

void Link::cut_after(std::uint64_t bytes, Direction direction) {
  relay_->change([&] { relay_->bytes_until_cut[direction == Direction::up ? up : down] = bytes; });
}

void Link::go_silent() {
  relay_->change([&] { relay_->silent = true; });
}

void Link::stall_connections_from(std::uint64_t number) {
  relay_->change([&] { relay_->stall_from(number); });
}

void Link::refuse() {
  relay_->change([&] {
    relay_->refusing = true;
    ::shutdown(relay_->listener.get(), SHUT_RD);
  });
}

void Link::restore() {
  relay_->change([&] {
    relay_->silent = relay_->refusing = false;
    checked(::listen(relay_->listener.get(), SOMAXCONN), "listen");
  });
}

}  // namespace vcl::test
