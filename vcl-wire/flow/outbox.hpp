#pragma once

#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "vcl-wire/flow/compressor.hpp"
#include "vcl-wire/flow/pacer.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/flow/subflow_search.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/protocol/actions.hpp"

namespace vcl {

/// The streams that leave one site. It bounds what each receiver may have to hold, and sends the
/// shortest streams first. Thread-safe.
class Outbox {
 public:
  /// The most bytes in flight to one site for streams that it has not opened yet. Opened streams,
  /// and those longer than `copy_limit`, are limited by the route's Pacer.
  static constexpr std::uint64_t standing_window = std::uint64_t{4} << 20;

  /// A stream up to this size is copied, and ends as soon as it is queued. A longer one is sent
  /// from its source, which must stay as it is until the receiver has stored all of it.
  static constexpr std::uint64_t copy_limit = std::uint64_t{1} << 20;

  Outbox(SiteId self, FrameSink& sink) : self_(self), sink_(sink) {}

  /// With no source it is a signal.
  void send(SiteId to, OpId stream, std::shared_ptr<Region> source, Ended ended,
            Compression compression = Compression::off);

  /// In place of `send`: fails the stream at its receiver.
  void abort(SiteId to, OpId stream) { abort(to, stream, 0); }

  /// Must see every stream frame that arrives. Returns whether it was a credit; any other is the
  /// Inbox's.
  [[nodiscard]] bool accept(const FrameHeader& frame);

  /// Fails the streams to `site`, now and later.
  void lose(SiteId site);

 private:
  struct Unstored {
    std::uint64_t end;     // in its stream
    std::uint64_t weight;  // in the window
    bool bulk;
    Pacer::Flight flight;
  };

  struct Stream {
    std::shared_ptr<Region> source;
    Ended ended;  // empty once it has been called
    std::uint64_t size = 0;
    Compression compression{};
    std::uint64_t sent = 0;
    std::uint64_t stored = 0;
    bool opened = false;
    std::deque<Unstored> unstored;
    std::uint64_t in_flight = 0;  // their weight, and the size of its chunks that are being read
    std::uint64_t reading = 0;    // that size alone
    Outcome outcome;              // of the first chunk that could not be read

    /// Where the chunks that the sink has taken end.
    [[nodiscard]] std::uint64_t departed() const {
      return unstored.empty() ? stored : unstored.back().end;
    }
  };

  /// Streams that share a window.
  struct Group {
    std::set<std::pair<std::uint64_t, OpId>> unsent;  // by size
    std::uint64_t in_flight = 0;                      // these two are the sums of its streams'
    std::uint64_t reading = 0;
  };

  struct Chunk {
    OpId stream{};
    std::uint64_t position = 0;
    std::size_t size = 0;
    Payload payload;
    Outcome outcome;
  };

  struct Route {
    std::unordered_map<OpId, Stream> streams;
    Group early;
    Group opened;
    Pacer pacer;
    SubflowSearch subflows;
    Compressor compressor;   // for the thread that is pumping
    bool pumping = false;    // a thread is in `pump`, and will look at the route again
    unsigned reading = 0;    // chunks that were taken and not yet sent
    std::deque<Chunk> read;  // those of them that are ready
    bool lost = false;

    Group& group_of(const Stream& stream) { return stream.opened ? opened : early; }
    [[nodiscard]] bool has_room(const Group& group) const;
  };

  using Lock = Locked<std::map<SiteId, Route>>;

  void abort(SiteId to, OpId stream, std::uint64_t position);
  void accept_credit(const FrameHeader& credit);
  void send_whole(SiteId to, OpId stream, const std::shared_ptr<Region>& source, Ended ended);
  void pump(SiteId to, Route& route, Lock& routes);
  bool read_next(SiteId to, Route& route, Lock& routes);
  void send_next(SiteId to, Route& route, Lock& routes);
  void drop_chunk(SiteId to, Route& route, Chunk chunk, Lock& routes);

  const SiteId self_;
  FrameSink& sink_;
  Guarded<std::map<SiteId, Route>> routes_;
};

}  // namespace vcl
