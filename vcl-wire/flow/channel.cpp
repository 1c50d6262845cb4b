#include "vcl-wire/flow/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <shared_mutex>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

constexpr std::size_t read_buffer_size = std::size_t{64} << 10;
constexpr std::size_t turn_size = std::size_t{1} << 20;  // then other work gets its turn
constexpr std::size_t frames_per_write = 64;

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

struct Channel::Connection {
  explicit Connection(std::unique_ptr<Transport> opened)
      : transport(std::move(opened)),
        twin(checked(::fcntl(transport->socket(), F_DUPFD_CLOEXEC, 0), "fcntl")) {}

  /// Runs a transport call, unless the connection is retired and its memory may be gone.
  template <class Call>
  auto unless_retired(Call call) {
    const std::shared_lock lock(in_use);
    if (retired) throw Disconnected("the connection was replaced", false);
    return call();
  }

  std::unique_ptr<Transport> transport;
  Descriptor twin;  // reading and writing each need a descriptor to be watched
  std::optional<Watch> readable;
  std::optional<Watch> writable;
  std::shared_mutex in_use;
  bool retired = false;

  // Under `delivery_`.
  Payload buffer = Payload::allocate(read_buffer_size);
  std::span<std::byte> unread;  // of `buffer`
  std::optional<Frame> arriving;
  std::size_t arrived = 0;  // of its payload

  // Under `mutex_`.
  bool resuming = false;   // until the other end has said what it lacks, it gets nothing
  std::uint64_t next = 0;  // the number of the next frame to load
  bool writing = false;    // the thread that set this owns the members below
  bool awaiting_room = false;
  std::vector<Frame> loaded;
  std::vector<iovec> parts;  // what is left to write of `loaded`
};

Channel::Channel(Poller& poller, Handler& handler) : poller_(poller), handler_(handler) {}
Channel::~Channel() = default;

// ---- Connections ----

void Channel::attach(std::unique_ptr<Transport> transport) {
  const auto connection = std::make_shared<Connection>(std::move(transport));
  const auto when_alive = [&](auto action) {
    return [action, channel = weak_from_this(), weak = std::weak_ptr(connection)] {
      const auto self = channel.lock();
      const auto strong = weak.lock();
      if (self && strong) action(*self, strong);
    };
  };
  // A watch may fire for a hang-up before it is armed, so readers wait until all is in place.
  const std::lock_guard no_reader(delivery_);
  connection->readable.emplace(poller_, connection->transport->socket(),
                               when_alive(std::mem_fn(&Channel::on_readable)));
  connection->writable.emplace(poller_, connection->twin.get(),
                               when_alive([](Channel& self, const auto& ready) {
                                 {
                                   const std::lock_guard lock(self.mutex_);
                                   ready->awaiting_room = false;
                                   self.dirty_ = true;
                                 }
                                 self.flush();
                               }));
  std::unique_lock lock(mutex_);
  retire_connection(lock);
  if (closed_) return;
  connection_ = connection;
  connection->resuming = std::exchange(was_attached_, true);
  dirty_ = acknowledgement_due_ = true;
  lock.unlock();
  connection->readable->arm();
  flush();
}

std::shared_ptr<Channel::Connection> Channel::retire_connection(
    std::unique_lock<std::mutex>& lock) {
  std::shared_ptr<Connection> old = std::move(connection_);
  if (!old) return old;
  lock.unlock();
  {
    const std::lock_guard no_transport_call(old->in_use);
    old->retired = true;
  }
  ::shutdown(old->twin.get(), SHUT_RDWR);
  lock.lock();
  return old;
}

bool Channel::attached() {
  const std::lock_guard lock(mutex_);
  return connection_ != nullptr;
}

void Channel::detach() {
  std::unique_lock lock(mutex_);
  retire_connection(lock);
}

std::vector<Frame> Channel::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  retire_connection(lock);
  std::vector<Frame> parcels;
  for (std::deque<Frame>* frames : {&numbered_, &urgent_, &chunks_}) {
    for (Frame& frame : std::exchange(*frames, {})) {
      if (frame.header.is_parcel()) parcels.push_back(std::move(frame));
    }
  }
  batch_ = {};
  return parcels;
}

void Channel::disown() {
  if (!connection_) return;
  ::close(connection_->transport->socket());
  ::close(connection_->twin.get());
}

void Channel::drop(const std::shared_ptr<Connection>& connection, Handler::Drop kind,
                   const std::string& cause) {
  std::unique_lock lock(mutex_);
  if (connection_ != connection) return;
  retire_connection(lock);
  lock.unlock();
  handler_.on_drop(kind, cause);
}

// ---- Reading ----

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

// ---- Writing ----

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
