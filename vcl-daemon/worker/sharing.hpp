#pragma once

#include "vcl-daemon/worker/turn.hpp"
#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

class Throttle;

/// A worker's side of device sharing. It gets turns and leases from the listener, reports usage to
/// it, and passes the node's state on to the client. While nobody else wants a device, launches
/// need no message. Thread-safe.
class Sharing {
 public:
  struct Traffic {
    std::uint64_t received = 0;
    std::uint64_t sent = 0;
  };

  /// `traffic` gives the session's bytes so far.
  Sharing(Poller& poller, Descriptor listener, Channel& client, std::size_t devices,
          std::function<Traffic()> traffic);

  void introduce(ClientFacts facts);

  /// Throws ProtocolError.
  void lease(const Lease& lease);

  void note_memory(DeviceId root, std::uint64_t bytes);
  /// For the client's Farewell.
  void note_leaving();

  /// Sends the usage. It runs on a timer, and a worker that may end calls it for the final counts.
  void report();

 private:
  friend class Throttle;

  struct Share {
    Turn turn;
    bool shared = false;
    std::vector<std::pair<Throttle*, Job>> parked;
    unsigned woken = 0;  // throttles that have yet to try again
    DeviceUsage sent;
    std::uint64_t reported_busy_time = 0;
  };

  struct State {
    std::vector<Share> shares;
    ClientFacts facts;
    Traffic traffic;
    bool has_left = false;
    std::uint32_t revision = 0;
    std::uint64_t reported_at = 0;  // 0 while no report is due
  };
  using Lock = Locked<State>;

  void receive();
  void report_soon(const Lock& state);
  void review(const Lock& state, std::uint64_t now);
  void send(const Lock& state, std::uint64_t now);

  const Descriptor listener_;
  Channel& client_;
  const std::function<Traffic()> traffic_;
  Watch updates_;
  Timer report_timer_;
  Timer review_timer_;
  Guarded<State> state_;
};

/// Limits one native queue's launches to its client's turns on the device. A kernel cannot be taken
/// back from the driver when another client comes, so it also keeps the driver's backlog to about
/// 50 ms.
class Throttle {
 public:
  /// `root` is the queue's device, or the one that it is part of.
  Throttle(Sharing& sharing, DeviceId root) : sharing_(sharing), device_(raw(root)) {
    if (device_ >= sharing.state_.lock()->shares.size())
      throw ProtocolError("a queue has no device");
  }

  enum class Permit : std::uint8_t {
    refused,  ///< `when_ready` must follow
    granted,
    watch,  ///< granted; report this kernel's end at once, so that the driver never runs dry
  };

  /// Asks to give the driver one kernel.
  Permit take();

  /// Calls `retry`, under the lock, when `take` may succeed. It must post a job that calls `take`.
  void when_ready(Job retry);

  void give_back(std::size_t kernels);

 private:
  friend class Sharing;

  static constexpr std::size_t least_window = 2;
  static constexpr std::size_t window_after_a_pause = 8;
  static constexpr std::size_t most_window = 256;

  struct Window {
    std::size_t size = least_window;  // kernels that the driver may have
    std::size_t running = 0;
    std::size_t unwatched = 0;
    bool filled = false;
    bool woken = false;
    std::uint64_t progressed = 0;   // when it last left idleness, or a kernel retired
    std::uint64_t kernel_time = 0;  // of recent kernels
  };

  bool ready(const Sharing::Lock& state, std::uint64_t now);

  Sharing& sharing_;
  const std::size_t device_;
  GuardedBy<Window, Sharing::State> window_;
};

}  // namespace vcl::daemon
