// How a channel takes up one connection after another.
#include "vcl-wire/flow/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "vcl-wire/flow/connection.hpp"

namespace vcl {

Channel::Channel(Poller& poller, Handler& handler) : poller_(poller), handler_(handler) {}
Channel::~Channel() = default;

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

}  // namespace vcl
