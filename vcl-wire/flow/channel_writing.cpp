// How a channel queues frames, numbers them and writes them.
#include <sys/socket.h>

#include <cstring>

#include "vcl-wire/flow/connection.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

constexpr std::size_t frames_per_write = 64;

}  // namespace

std::size_t Channel::post(const Message& message) {
  const auto state = state_.lock();
  if (state->closed) return 0;
  const std::size_t before = state->batch.size();
  append_message(message, state->batch);
  if (state->batch.size() > max_batch_size) {
    std::string alone =
        state->batch.size() - before <= max_batch_size ? state->batch.substr(before) : "";
    state->batch.resize(before);
    state->batch.shrink_to_fit();
    if (alone.empty()) {
      throw ClError(CL_OUT_OF_RESOURCES, "a message is longer than the limit of " +
                                             std::to_string(max_batch_size >> 20) + " MiB");
    }
    state->seal_batch();
    state->batch = std::move(alone);
  }
  dirty_ = true;
  return state->batch.size();
}

void Channel::post(Frame frame) {
  const auto state = state_.lock();
  if (state->closed) return;
  frame.header.size = static_cast<std::uint32_t>(frame.payload.bytes.size());
  backlog_ += frame.header.size;
  state->seal_batch();
  const bool can_wait = frame.header.kind == FrameKind::chunk || frame.header.size > inline_limit;
  (can_wait ? state->chunks : state->urgent).push_back(std::move(frame));
  dirty_ = true;
}

unsigned Channel::ping() {
  const auto state = state_.lock();
  dirty_ = state->ping_due = true;
  return silent_pings_++;
}

void Channel::State::seal_batch() {
  if (batch.empty()) return;
  Payload payload = Payload::allocate(batch.size());
  std::memcpy(payload.bytes.data(), batch.data(), batch.size());
  urgent.push_back({{.kind = FrameKind::batch, .size = static_cast<std::uint32_t>(batch.size())},
                    std::move(payload)});
  batch.clear();
  if (batch.capacity() > chunk_size) batch.shrink_to_fit();
}

void Channel::flush() {
  if (!dirty_) return;
  auto state = state_.lock();
  const std::shared_ptr<Connection> connection = state->connection;
  if (!connection) return;
  Connection::Output& output = connection->output.with(state);
  if (output.awaiting_room || std::exchange(output.writing, true)) return;
  try {
    write_all(*connection, state);
    output.writing = false;
  } catch (const Disconnected&) {
    // The reader reports it, once it has had what the other end sent before the end.
    ::shutdown(connection->duplicate.get(), SHUT_RDWR);
  }
}

void Channel::flush_later() {
  const auto state = state_.lock();
  if (!state->connection) return;
  Connection::Output& output = state->connection->output.with(state);
  if (output.writing || std::exchange(output.awaiting_room, true)) return;
  state->connection->writable->arm(Watch::When::writable);
}

void Channel::write_all(Connection& connection, Locked<State>& state) {
  std::vector<iovec>& parts = connection.parts;
  while (state->connection.get() == &connection) {
    if (parts.empty()) load(connection, state);
    const std::uint64_t reads_before = state->reads;
    state.unlock();
    auto [size, backlog] =
        connection.unless_retired([&] { return connection.transport->write(parts); });
    bytes_sent_ += size;
    const bool stuck = size == 0 && !parts.empty();

    auto part = parts.begin();
    for (; part != parts.end() && size >= part->iov_len; ++part) size -= part->iov_len;
    if (size > 0) *part = {static_cast<char*>(part->iov_base) + size, part->iov_len - size};
    parts.erase(parts.begin(), part);
    if (parts.empty()) connection.loaded.clear();

    state.lock();
    if (backlog) {
      connection.output.with(state).awaiting_room = true;
      connection.writable->arm(Watch::When::writable);
      return;
    }
    if (stuck && reads_before == state->reads) {
      dirty_ = true;  // the flush that follows the next read goes on
      return;
    }
    if (parts.empty() && !dirty_) return;
  }
}

/// Numbers the frames that are to go next, and lays them out for one write.
void Channel::load(Connection& connection, const Locked<State>& state) {
  Connection::Output& output = connection.output.with(state);
  std::vector<Frame>& loaded = connection.loaded;
  state->seal_batch();
  std::size_t size = 0;
  const bool more = !output.resuming;
  while (more && loaded.size() < frames_per_write && size < chunk_size) {
    if (output.next == state->acknowledged + state->numbered.size()) {
      std::deque<Frame>& waiting = state->urgent.empty() ? state->chunks : state->urgent;
      if (waiting.empty()) break;
      state->numbered.push_back(std::move(waiting.front()));
      waiting.pop_front();
    }
    size += loaded.emplace_back(state->numbered[output.next++ - state->acknowledged]).header.size;
  }
  if (state->ping_due || (state->acknowledgement_due && loaded.empty())) {
    loaded.push_back({{.kind = state->ping_due ? FrameKind::ping : FrameKind::acknowledgement}});
  }
  if (!loaded.empty()) state->unanswered = 0;
  state->ping_due = state->acknowledgement_due = false;
  dirty_ = more && (output.next < state->acknowledged + state->numbered.size() ||
                    !state->urgent.empty() || !state->chunks.empty());

  for (Frame& frame : loaded) {
    frame.header.received = state->received;
    connection.parts.push_back({&frame.header, frame.header.length()});
    if (frame.header.size > 0) {
      connection.parts.push_back({frame.payload.bytes.data(), frame.header.size});
    }
  }
}

}  // namespace vcl
