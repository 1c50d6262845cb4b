// How a channel turns the bytes that arrive into frames, and delivers them.
#include <algorithm>
#include <cstring>

#include "vcl-wire/flow/connection.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

constexpr std::size_t read_budget = std::size_t{1}
                                    << 20;  // bytes to read before other work may run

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
      case FrameKind::probe:
        return inline_limit;
      case FrameKind::chunk:
      case FrameKind::piece:
        return chunk_size;
      default:
        return 0;
    }
  };
  if (header.kind > FrameKind::probe) throw ProtocolError("a frame is of no known kind");
  if (header.compressed > (header.kind == FrameKind::chunk ? 1 : 0)) {
    throw ProtocolError("a frame is compressed in no known way");
  }
  if (header.bulk != 0 && header.kind != FrameKind::chunk) {
    throw ProtocolError("a frame that is no chunk is marked as bulk");
  }
  if (header.ends_message > (header.kind == FrameKind::piece ? 1 : 0)) {
    throw ProtocolError("a frame that is no piece ends a message");
  }
  if (header.size > limit()) throw ProtocolError("a frame is longer than its kind allows");
}

}  // namespace

void Channel::on_readable(const std::shared_ptr<Connection>& connection) {
  const auto reading = reading_.lock();
  try {
    const std::uint64_t stop = bytes_received_ + read_budget;
    bool drained = false;
    while (!drained && bytes_received_ < stop) {
      drained = read_some(*connection, reading);
      while (deliver_next(*connection, reading)) {
      }
    }
    ++state_.lock()->reads;
    // A transport may hold bytes that the socket does not show. Writability then wakes it again.
    connection->readable->arm(drained ? Watch::When::readable : Watch::When::either);
  } catch (const Disconnected& end) {
    drop(connection, end.hung_up() ? Handler::Drop::hung_up : Handler::Drop::broken, end.what());
  } catch (const std::exception& error) {
    drop(connection, Handler::Drop::violation, error.what());
  }
}

/// Returns whether the transport is drained.
bool Channel::read_some(Connection& connection, const Locked<Reading>& reading) {
  Connection::Input& input = connection.input.with(reading);
  const std::span<std::byte> buffer = input.buffer.bytes;
  const std::size_t kept = input.unread.size();
  if (kept > 0) std::memmove(buffer.data(), input.unread.data(), kept);

  // The rest of a payload goes straight to its destination. After a chunk, so should the next
  // one's.
  std::span<std::byte> destination;
  std::size_t ahead = buffer.size() - kept;
  if (input.arriving) {
    destination = input.arriving->payload.bytes.subspan(input.arrived);
    if (input.arriving->header.kind == FrameKind::chunk) ahead = sizeof(FrameHeader);
  }
  const std::array parts{iovec{destination.data(), destination.size()},
                         iovec{&buffer[kept], ahead}};
  const auto [size, drained] =
      connection.unless_retired([&] { return connection.transport->read(parts); });

  const std::size_t stored = std::min(size, destination.size());
  input.arrived += stored;
  input.unread = buffer.first(kept + size - stored);
  bytes_received_ += size;
  if (size > 0) silent_pings_ = 0;
  return drained;
}

/// Returns false when it needs more bytes.
bool Channel::deliver_next(Connection& connection, const Locked<Reading>& reading) {
  Connection::Input& input = connection.input.with(reading);
  std::span<std::byte>& unread = input.unread;
  if (!input.arriving) {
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
    if (header.is_stream_frame() || here.size() < header.size) {
      payload = header.is_stream_frame() ? handler_.receive_buffer(header)
                                         : Payload::allocate(header.size);
      connection.unless_retired([&] { std::ranges::copy(here, payload.bytes.begin()); });
    }
    input.arriving = Frame{header, std::move(payload)};
    input.arrived = here.size();
  }
  if (input.arrived < input.arriving->header.size) return false;

  Frame frame = *std::exchange(input.arriving, std::nullopt);
  if (!accept_frame(connection, frame.header)) return true;
  if (frame.header.is_stream_frame()) {
    handler_.on_stream_frame(std::move(frame));
  } else {
    std::string_view batch(reinterpret_cast<char*>(frame.payload.bytes.data()), frame.header.size);
    while (!batch.empty()) {
      Message message = take_message(batch);
      if (!std::holds_alternative<Unknown>(message)) handler_.on_message(std::move(message));
    }
  }
  return true;
}

/// Does the bookkeeping for a complete frame, and returns whether the handler is to have it.
bool Channel::accept_frame(Connection& connection, const FrameHeader& header) {
  const auto state = state_.lock();
  if (state->connection.get() != &connection)
    throw Disconnected("the connection was replaced", false);
  acknowledge(state, header.received);
  if (auto& output = connection.output.with(state); std::exchange(output.resuming, false)) {
    output.next = state->acknowledged;
    dirty_ = true;
  }

  const bool numbered = header.kind >= FrameKind::batch;
  if (numbered) {
    ++state->received;
    state->unanswered += header.size + frame_weight;
  }
  if (header.kind == FrameKind::ping || state->unanswered >= acknowledge_after ||
      (numbered && duty_ == Duty::bulk)) {
    dirty_ = state->acknowledgement_due = true;
  }
  return numbered;
}

void Channel::acknowledge(const Locked<State>& state, std::uint64_t received) {
  if (received < state->acknowledged || received > state->acknowledged + state->numbered.size()) {
    throw ProtocolError("a frame acknowledges what was never sent");
  }
  for (; state->acknowledged < received; ++state->acknowledged) {
    const FrameHeader& header = state->numbered.front().header;
    if (header.is_stream_frame()) backlog_ -= header.size;
    state->numbered.pop_front();
  }
}

}  // namespace vcl
