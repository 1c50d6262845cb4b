#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "vcl-wire/flow/frame.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/io/guarded.hpp"

namespace vcl {

/// The streams that come to one site. Stream frames may come before their stream is expected, in
/// any order, and twice after a change of route. Thread-safe.
class Inbox {
 public:
  Inbox(SiteId self, FrameSink& sink) : self_(self), sink_(sink) {}

  /// Ids must ascend: a stream frame with an earlier one that is not known is taken for a repeat.
  void expect(OpId stream, SiteId from, std::uint64_t size);

  /// The stream may now be stored in `target`. With no target its bytes are thrown away.
  void open(OpId stream, std::shared_ptr<Region> target, Ended ended);

  /// Where the payload of a `whole` or a `chunk` is to be read to.
  Payload receive_buffer(const FrameHeader& header);

  /// Takes a `whole`, a `chunk` or an `abort`.
  void accept(Frame frame);

  /// Fails the streams from `site`, now and later. No destination of theirs may still be in use.
  void lose(SiteId site);

 private:
  struct Piece {
    Payload payload;
    std::size_t size = 0;  // of the stream's bytes in it
    bool compressed = false;
  };

  struct Stream {
    SiteId from{};
    std::uint64_t size = 0;
    bool opened = false;
    bool begun = false;         // a stream frame has come
    bool advancing = false;     // a thread is starting writes, and will look at the stream again
    bool cut = false;           // nothing more will come
    std::uint64_t arrived = 0;  // with no gap
    /// Its sender has failed, but the chunks before this are on their way, perhaps into the target.
    std::optional<std::uint64_t> aborted_at;
    std::uint64_t started = 0;  // the bytes from `stored` to here are being written to the target
    std::uint64_t stored = 0;
    std::optional<std::uint64_t> credited;
    std::list<Piece> waiting;              // the bytes between `started` and `arrived`
    std::map<std::uint64_t, Piece> ahead;  // of `arrived`, by position
    std::shared_ptr<Region> target;
    Outcome outcome;
    Ended ended;
  };

  struct State {
    std::unordered_map<OpId, Stream> streams;
    OpId last_expected{};
    std::set<SiteId> lost;
  };

  static void check_fit(const Stream& stream, std::uint64_t position, std::uint64_t size);
  static void add_piece(Stream& stream, std::uint64_t position, Piece piece);
  void advance(OpId id, Locked<State>& state);
  void store_next(OpId id, Stream& stream, Locked<State>& state);
  static void store(Piece piece, Region& target, std::uint64_t position, Ended ended);
  void give_credit(OpId id, Stream& stream);
  static void cut(Stream& stream, cl_int status);

  const SiteId self_;
  FrameSink& sink_;
  Guarded<State> state_;
};

}  // namespace vcl
