#pragma once

#include <mutex>

#include "vcl-daemon/worker/turn.hpp"
#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/protocol/quota.hpp"

namespace vcl::daemon {

class Ration;

/// A worker's dealings with its listener: turns on the devices, leases, its usage, and the node's
/// state for its client. While nobody else wants a device, launches need no message. Thread-safe,
/// for threads of the Crew.
class Sharing {
 public:
  Sharing(Poller& poller, Descriptor listener, Channel& client, std::size_t devices);

  void introduce(ClientFacts facts);

  /// Throws ProtocolError.
  void lease(const Lease& lease);

  /// For when storage has been made or released.
  void note_memory(const Quota& quota);

  /// It does this by itself now and then. A worker that may end does it to make the counts whole.
  void report();

 private:
  friend class Ration;

  struct Share {
    Turn turn;
    bool shared = false;
    std::vector<std::pair<Ration*, Job>> parked;
    unsigned woken = 0;  // rations that have yet to try again
    DeviceUsage told;
    std::uint64_t reported_busy_time = 0;
  };

  void hear();
  void report_soon();
  void review(std::uint64_t now);
  void send(std::uint64_t now);

  const Descriptor listener_;
  Channel& client_;
  Watch directions_;
  Timer report_timer_;
  Timer review_timer_;

  std::mutex mutex_;
  std::vector<Share> shares_;
  ClientFacts facts_;
  std::uint32_t edition_ = 0;
  std::uint64_t reported_at_ = 0;  // 0 while no report is due
};

/// One native queue's access to its device. What a driver has cannot be taken back when another
/// client comes, so this also keeps the queue short: about 50 ms of kernels.
class Ration {
 public:
  /// `root` is the queue's device, or the one that it is part of.
  Ration(Sharing& sharing, DeviceId root)
      : sharing_(sharing), share_(sharing.shares_.at(raw(root))) {}

  enum class Leave : std::uint8_t {
    refused,  ///< `when_ready` must follow
    given,
    watch,  ///< given; report this kernel's end at once, so that the driver never runs dry
  };

  /// Asks to give the driver one kernel.
  Leave take();

  /// Defers `retry`, which must call `take`, as soon as that may succeed.
  void when_ready(Job retry);

  void give_back(std::size_t kernels);

 private:
  friend class Sharing;

  static constexpr std::size_t least_window = 2;
  static constexpr std::size_t window_after_a_pause = 8;
  static constexpr std::size_t most_window = 256;

  [[nodiscard]] bool ready(std::uint64_t now) const;

  Sharing& sharing_;
  Sharing::Share& share_;

  // Under the mutex of `sharing_`.
  std::size_t running_ = 0;
  std::size_t window_ = least_window;
  std::size_t unwatched_ = 0;
  bool filled_ = false;
  bool woken_ = false;
  std::uint64_t progressed_ = 0;   // when its running kernels last changed from none, or retired
  std::uint64_t kernel_time_ = 0;  // lately
};

}  // namespace vcl::daemon
