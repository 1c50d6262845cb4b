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
  const std::lock_guard lock(mutex_);
  if (closed_) return 0;
  const std::size_t before = batch_.size();
  encoder_.append(message, batch_);
  if (batch_.size() > max_batch_size) {
    std::string alone = batch_.size() - before <= max_batch_size ? batch_.substr(before) : "";
    batch_.resize(before);
    batch_.shrink_to_fit();
    if (alone.empty()) {
      throw ClError(CL_OUT_OF_RESOURCES, "a message is longer than the limit of " +
                                             std::to_string(max_batch_size >> 20) + " MiB");
    }
    seal_batch();
    batch_ = std::move(alone);
  }
  dirty_ = true;
  return batch_.size();
}

void Channel::post(Frame parcel) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  parcel.header.size = static_cast<std::uint32_t>(parcel.payload.bytes.size());
  seal_batch();
  (parcel.header.kind == FrameKind::chunk ? chunks_ : urgent_).push_back(std::move(parcel));
  dirty_ = true;
}

unsigned Channel::ping() {
  const std::lock_guard lock(mutex_);
  dirty_ = ping_due_ = true;
  return silent_pings_++;
}

void Channel::seal_batch() {
  if (batch_.empty()) return;
  Payload payload = Payload::allocate(batch_.size());
  std::memcpy(payload.bytes.data(), batch_.data(), batch_.size());
  urgent_.push_back({{.kind = FrameKind::batch, .size = static_cast<std::uint32_t>(batch_.size())},
                     std::move(payload)});
  batch_.clear();
  if (batch_.capacity() > chunk_size) batch_.shrink_to_fit();
}

void Channel::flush() {
  if (!dirty_) return;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Connection> connection = connection_;
  if (!connection || connection->writing || connection->awaiting_room) return;
  connection->writing = true;
  try {
    write_all(*connection, lock);
    connection->writing = false;
  } catch (const Disconnected&) {
    // The reader reports it, once it has had what the other end sent before the end.
    ::shutdown(connection->twin.get(), SHUT_RDWR);
  }
}

void Channel::write_all(Connection& connection, std::unique_lock<std::mutex>& lock) {
  std::vector<iovec>& parts = connection.parts;
  while (connection_.get() == &connection) {
    if (parts.empty()) load(connection);
    const std::uint64_t turns_before = read_turns_;
    lock.unlock();
    auto [size, backlog] =
        connection.unless_retired([&] { return connection.transport->write(parts); });
    bytes_sent_ += size;
    const bool stuck = size == 0 && !parts.empty();

    auto part = parts.begin();
    for (; part != parts.end() && size >= part->iov_len; ++part) size -= part->iov_len;
    if (size > 0) *part = {static_cast<char*>(part->iov_base) + size, part->iov_len - size};
    parts.erase(parts.begin(), part);
    if (parts.empty()) connection.loaded.clear();

    lock.lock();
    if (backlog) {
      connection.awaiting_room = true;
      connection.writable->arm(Watch::When::writable);
      return;
    }
    if (stuck && turns_before == read_turns_) {
      dirty_ = true;  // the flush that follows the next read goes on
      return;
    }
    if (parts.empty() && !dirty_) return;
  }
}

/// Numbers the frames that are to go next, and lays them out for one write.
void Channel::load(Connection& connection) {
  std::vector<Frame>& loaded = connection.loaded;
  seal_batch();
  std::size_t size = 0;
  const bool more = !connection.resuming;
  while (more && loaded.size() < frames_per_write && size < chunk_size) {
    if (connection.next == forgotten_ + numbered_.size()) {
      std::deque<Frame>& waiting = urgent_.empty() ? chunks_ : urgent_;
      if (waiting.empty()) break;
      numbered_.push_back(std::move(waiting.front()));
      waiting.pop_front();
    }
    size += loaded.emplace_back(numbered_[connection.next++ - forgotten_]).header.size;
  }
  if (ping_due_ || (acknowledgement_due_ && loaded.empty())) {
    loaded.push_back({{.kind = ping_due_ ? FrameKind::ping : FrameKind::acknowledgement}});
  }
  if (!loaded.empty()) unanswered_ = 0;
  ping_due_ = acknowledgement_due_ = false;
  dirty_ = more && (connection.next < forgotten_ + numbered_.size() || !urgent_.empty() ||
                    !chunks_.empty());

  for (Frame& frame : loaded) {
    frame.header.received = received_;
    connection.parts.push_back({&frame.header, frame.header.length()});
    if (frame.header.size > 0) {
      connection.parts.push_back({frame.payload.bytes.data(), frame.header.size});
    }
  }
}

}  // namespace vcl
