// How a channel turns the bytes that arrive into frames, and delivers them.
#include <algorithm>
#include <cstring>

#include "vcl-wire/flow/connection.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

constexpr std::size_t turn_size = std::size_t{1} << 20;  // then other work gets its turn

// An end that only listens acknowledges after this much, counting each frame as `frame_weight`
// more.
constexpr std::size_t acknowledge_after = std::size_t{2} << 20;
constexpr std::size_t frame_weight = std::size_t{4} << 10;

void check_header(const FrameHeader& header) {
  const auto limit = [&]() -> std::size_t {
    switch (header.kind) {
      case FrameKind::batch:
        return max_batch_size;
      case FrameKind::whole:
        return inline_limit;
      case FrameKind::chunk:
        return chunk_size;
      default:
        return 0;
    }
  };
  if (header.kind > FrameKind::abort) throw ProtocolError("a frame is of no known kind");
  if (header.packed > (header.kind == FrameKind::chunk ? 1 : 0)) {
    throw ProtocolError("a frame is packed in no known way");
  }
  if (header.size > limit()) throw ProtocolError("a frame is longer than its kind allows");
}

}  // namespace

void Channel::on_readable(const std::shared_ptr<Connection>& connection) {
  const std::lock_guard reading(delivery_);
  try {
    const std::uint64_t stop = bytes_received_ + turn_size;
    bool drained = false;
    while (!drained && bytes_received_ < stop) {
      drained = read_some(*connection);
      while (deliver_next(*connection)) {
      }
    }
    {
      const std::lock_guard lock(mutex_);
      ++read_turns_;
    }
    // A transport may hold bytes that the socket does not show. Writability brings the next turn.
    connection->readable->arm(drained ? Watch::When::readable : Watch::When::either);
  } catch (const Disconnected& end) {
    drop(connection, end.hung_up() ? Handler::Drop::hung_up : Handler::Drop::broken, end.what());
  } catch (const std::exception& error) {
    drop(connection, Handler::Drop::violation, error.what());
  }
}

/// Returns whether the transport is drained.
bool Channel::read_some(Connection& connection) {
  const std::span<std::byte> buffer = connection.buffer.bytes;
  const std::size_t kept = connection.unread.size();
  if (kept > 0) std::memmove(buffer.data(), connection.unread.data(), kept);

  // The rest of a payload goes straight to its landing. After a chunk, so should the next one's.
  std::span<std::byte> landing;
  std::size_t ahead = buffer.size() - kept;
  if (connection.arriving) {
    landing = connection.arriving->payload.bytes.subspan(connection.arrived);
    if (connection.arriving->header.kind == FrameKind::chunk) ahead = sizeof(FrameHeader);
  }
  const std::array parts{iovec{landing.data(), landing.size()}, iovec{&buffer[kept], ahead}};
  const auto [size, drained] =
      connection.unless_retired([&] { return connection.transport->read(parts); });

  const std::size_t landed = std::min(size, landing.size());
  connection.arrived += landed;
  connection.unread = buffer.first(kept + size - landed);
  bytes_received_ += size;
  if (size > 0) silent_pings_ = 0;
  return drained;
}

/// Returns false when it needs more bytes.
bool Channel::deliver_next(Connection& connection) {
  std::span<std::byte>& unread = connection.unread;
  if (!connection.arriving) {
    FrameHeader header;
    if (unread.size() < FrameHeader::short_length) return false;
    header.kind = static_cast<FrameKind>(unread.front());
    if (unread.size() < header.length()) return false;
    std::memcpy(static_cast<void*>(&header), unread.data(), header.length());
    unread = unread.subspan(header.length());
    check_header(header);

    const std::span<std::byte> here =
        unread.first(std::min<std::size_t>(header.size, unread.size()));
    unread = unread.subspan(here.size());
    Payload payload{here, nullptr};
    if (header.is_parcel() || here.size() < header.size) {
      payload = header.is_parcel() ? handler_.landing(header) : Payload::allocate(header.size);
      connection.unless_retired([&] { std::ranges::copy(here, payload.bytes.begin()); });
    }
    connection.arriving = Frame{header, std::move(payload)};
    connection.arrived = here.size();
  }
  if (connection.arrived < connection.arriving->header.size) return false;

  Frame frame = *std::exchange(connection.arriving, std::nullopt);
  if (!accept_frame(connection, frame.header)) return true;
  if (frame.header.is_parcel()) {
    handler_.on_parcel(std::move(frame));
  } else {
    std::string_view batch(reinterpret_cast<char*>(frame.payload.bytes.data()), frame.header.size);
    while (!batch.empty()) handler_.on_message(decoder_.take(batch));
  }
  return true;
}

/// Does the bookkeeping for a complete frame, and returns whether the handler is to have it.
bool Channel::accept_frame(Connection& connection, const FrameHeader& header) {
  const std::lock_guard lock(mutex_);
  if (connection_.get() != &connection) throw Disconnected("the connection was replaced", false);
  if (header.received < acknowledged_ || header.received > forgotten_ + numbered_.size()) {
    throw ProtocolError("a frame acknowledges what was never sent");
  }
  acknowledged_ = header.received;
  forget_acknowledged();
  if (std::exchange(connection.resuming, false)) {
    connection.next = acknowledged_;
    dirty_ = true;
  }

  const bool numbered = header.kind >= FrameKind::batch;
  if (numbered) {
    ++received_;
    unanswered_ += header.size + frame_weight;
  }
  if (header.kind == FrameKind::ping || unanswered_ >= acknowledge_after) {
    dirty_ = acknowledgement_due_ = true;
  }
  return numbered;
}

void Channel::forget_acknowledged() {
  for (; forgotten_ < acknowledged_; ++forgotten_) numbered_.pop_front();
}

}  // namespace vcl
