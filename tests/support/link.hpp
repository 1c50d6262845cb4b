#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "vcl-wire/config/endpoint.hpp"

namespace vcl::test {

/// What a link adds to loopback, besides the time that its thread takes to wake: some tens of
/// microseconds for a round trip. All its connections share the bandwidth, as on one cable.
struct LinkShape {
  std::chrono::nanoseconds delay{0};  ///< each way: half the round trip
  double bytes_per_second = 0;        ///< each way; 0: no limit
  double share_of_one = 1;            ///< the most of that which one connection gets
};

/// "Up" is from whoever dialled the link to its target.
enum class Direction : std::uint8_t { up, down };

struct Traffic {
  std::uint64_t bytes_up = 0;
  std::uint64_t bytes_down = 0;
  /// Times that bytes came down on a connection whose last bytes had gone up. An unasked message,
  /// such as a heartbeat, can add one.
  std::uint64_t round_trips = 0;
  std::uint64_t connections = 0;
  std::uint64_t cuts = 0;  ///< those of `cut_after` that have happened
  std::uint64_t busy_at_once =
      0;  ///< the most connections that have had 16 KiB on their way together

  std::uint64_t bytes() const { return bytes_up + bytes_down; }

  friend Traffic operator-(const Traffic& a, const Traffic& b) {
    return {a.bytes_up - b.bytes_up,
            a.bytes_down - b.bytes_down,
            a.round_trips - b.round_trips,
            a.connections - b.connections,
            a.cuts - b.cuts,
            a.busy_at_once};
  }
};

/// A TCP relay on loopback that counts, slows and breaks what passes through it. It has one thread,
/// which sleeps when nothing is due. Any thread may call it, and a call has taken effect when it
/// returns. Bytes are counted before their receiver can see them.
class Link {
 public:
  explicit Link(LinkShape shape = {});
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  /// The address to dial.
  Endpoint endpoint() const;

  /// Where new connections lead: a numeric address. Until this is called, they wait.
  void forward_to(const Endpoint& target);

  Traffic traffic() const;
  void reshape(LinkShape shape);

  /// Shows `tap` all bytes as they enter, on the link's thread. It may change them, and must not
  /// call the link.
  using Tap = std::function<void(Direction, std::span<char>)>;
  void tap(Tap tap);

  /// Breaks every open connection, losing what is on its way. New ones still work.
  void cut();

  /// Cuts once, when exactly `bytes` more have been delivered in that direction.
  void cut_after(std::uint64_t bytes, Direction direction = Direction::up);

  /// Passes nothing and closes nothing, like a pulled cable. No byte is lost.
  void go_silent();

  /// The same for good, and only for the open connections from the one with this number on. The
  /// first that it ever took has number 0.
  void stall_connections_from(std::uint64_t number);

  /// Refuses new connections. Open ones go on.
  void refuse();

  /// Ends silence and refusal.
  void restore();

 private:
  class Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace vcl::test
