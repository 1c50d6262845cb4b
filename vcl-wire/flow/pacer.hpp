#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "vcl-wire/flow/frame.hpp"

namespace vcl {

/// Estimates a route's bandwidth and delay from its credits, and limits the bytes in flight: enough
/// to fill the route, but so few more that a message waits only milliseconds behind bulk bytes.
/// Times are nanoseconds of any one clock.
class Pacer {
 public:
  static constexpr std::uint64_t least_window = chunk_size * 5 / 8;
  static constexpr std::uint64_t most_window = std::uint64_t{32} << 20;

  /// What is remembered of a chunk until it is stored.
  struct Flight {
    std::uint64_t bytes = 0;  ///< on the wire
    bool awaited = false;     ///< its receiver was ready, so any delay is the route's
    bool compressed = false;
    bool alone = false;  ///< nothing was ahead of it
    std::uint64_t sent = 0;
    std::uint64_t delivered = 0;  ///< the route's total when it was sent
    std::uint64_t since = 0;      ///< when that total was reached
    std::uint64_t sending = 0;    ///< how long sending the bytes then in flight took
  };

  [[nodiscard]] std::uint64_t window() const;

  /// Whether an awaited chunk may follow `in_flight` bytes of others. Now and then the route is
  /// left to drain, since only a chunk that travels alone shows its delay.
  [[nodiscard]] bool has_room(std::uint64_t in_flight, std::uint64_t now) const;

  /// A multiple of every pixel size, of which the window holds several for each subflow.
  [[nodiscard]] std::size_t chunk(unsigned subflows = 1) const;

  /// Bytes a second, if the route has lately been seen to be full.
  [[nodiscard]] std::optional<double> capacity(std::uint64_t now) const;

  /// Fills in the flight's times and counts.
  Flight depart(Flight flight, std::uint64_t now);
  void arrive(const Flight& flight, std::uint64_t now);

  /// A chunk has come from the route's other end.
  void note_counterflow(std::uint64_t now) { counterflow_at_ = now; }

 private:
  [[nodiscard]] std::uint64_t margin() const;
  std::uint64_t delivered_ = 0;
  std::uint64_t delivered_at_ = 0;
  std::uint64_t last_delivered_sent_ = 0;
  double rate_ = 0;  // bytes a second

  std::uint64_t delay_ = 0;  // of a round trip with no queue
  std::uint64_t drained_at_ = 0;
  std::optional<std::uint64_t> counterflow_at_;

  std::uint64_t queued_bytes_ = 0;  // that have stood in a queue, in a row
  double capacity_ = 0;
  std::optional<std::uint64_t> full_at_;
};

}  // namespace vcl
