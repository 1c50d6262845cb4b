#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "vcl-wire/protocol/ids.hpp"

namespace vcl {

/// Streams up to this size need no credit, and keep their place among the messages.
inline constexpr std::size_t inline_limit = std::size_t{64} << 10;

/// Longer streams are cut into chunks of at most this, between which messages can pass. An eighth
/// of it is a multiple of every pixel size.
inline constexpr std::size_t chunk_size = std::size_t{384} << 10;

/// The most that one batch may hold: a program's source, headers and binary each fit in one.
inline constexpr std::size_t max_batch_size = std::size_t{256} << 20;

/// The most connections that carry one route's bulk chunks, each way.
inline constexpr unsigned most_subflows = 16;

enum class FrameKind : std::uint8_t {
  // These two are not numbered, and so never sent twice.
  acknowledgement,
  ping,  ///< asks for an acknowledgement

  batch,  ///< messages

  // The rest are *stream frames*: they belong to a stream, and the client may relay them.
  whole,   ///< all of a short stream
  chunk,   ///< bytes of a long stream, from `position`
  credit,  ///< the receiver is ready, and has stored the bytes before `position`
  abort,   ///< the sender has failed, after sending the bytes before `position`

  // These stream frames are *mail*, from one member of a group of sequences to another.
  piece,    ///< bytes of a message; `position` counts the pieces before it
  receipt,  ///< the receiver has taken messages that weigh `position` in all
  close,    ///< the member has ended, after `position` pieces to this one
  probe,    ///< the member has long waited for this one, which may be a deadlock
};

/// Starts every frame, as it is in memory: both ends have one byte order.
struct FrameHeader {
  FrameKind kind{};
  std::uint8_t compressed = 0;    ///< 1 for a chunk whose payload is compressed
  std::uint8_t bulk = 0;          ///< 1 for a chunk that is to keep out of the way of messages
  std::uint8_t ends_message = 0;  ///< 1 for a piece that is the last of its message
  std::uint32_t size = 0;         ///< of the payload that follows
  std::uint64_t received = 0;     ///< how many numbered frames the sender has had

  // Stream frames only. Other frames end before these.
  SiteId from{};
  SiteId to{};
  OpId stream{};
  std::uint64_t position = 0;

  static constexpr std::size_t short_length = 16;

  [[nodiscard]] bool is_stream_frame() const { return kind > FrameKind::batch; }
  [[nodiscard]] bool is_mail() const { return kind >= FrameKind::piece; }
  [[nodiscard]] std::size_t length() const {
    return is_stream_frame() ? sizeof *this : short_length;
  }
};
static_assert(offsetof(FrameHeader, from) == FrameHeader::short_length);

/// Bytes, and whatever keeps them alive.
struct Payload {
  std::span<std::byte> bytes;
  std::shared_ptr<const void> owner;

  /// Fresh memory, not cleared.
  static Payload allocate(std::size_t size) {
    if (size == 0) return {};
    auto memory = std::make_shared_for_overwrite<std::byte[]>(size);  // NOLINT(*-c-arrays)
    return {{memory.get(), size}, std::move(memory)};
  }
};

struct Frame {
  FrameHeader header;
  Payload payload;
};

/// Takes the outgoing stream frames. `send` never blocks and never calls back.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void send(Frame frame) = 0;

  /// Writes what has been sent now, before the calling thread does more slow work.
  virtual void flush() {}

  /// Asks for so many subflows for the bulk chunks to a site, and returns how many are ready.
  virtual unsigned use_subflows(SiteId /*to*/, unsigned /*count*/) { return 0; }
};

}  // namespace vcl
