// How a channel attaches and drops connections.
#include "vcl-wire/flow/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "vcl-wire/flow/connection.hpp"

namespace vcl {

Channel::Channel(Poller& poller, Handler& handler, Duty duty)
    : poller_(poller), handler_(handler), duty_(duty) {}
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
  const auto no_reader = reading_.lock();
  const auto on_readable = [](Channel& self, const auto& ready) {
    self.on_readable(ready);
    if (self.duty_ == Duty::bulk) self.flush();
  };
  connection->readable.emplace(poller_, connection->transport->socket(), when_alive(on_readable));
  const auto on_writable = [](Channel& self, const auto& ready) {
    ready->output.with(self.state_.lock()).awaiting_room = false;
    self.dirty_ = true;
    self.flush();
  };
  connection->writable.emplace(poller_, connection->duplicate.get(), when_alive(on_writable));
  auto state = state_.lock();
  retire_connection(state);
  if (state->closed) return;
  state->connection = connection;
  connection->output.with(state).resuming = std::exchange(state->was_attached, true);
  dirty_ = state->acknowledgement_due = true;
  state.unlock();
  connection->readable->arm();
  flush();
}

void Channel::retire_connection(Locked<State>& state) {
  const std::shared_ptr<Connection> old = std::move(state->connection);
  if (!old) return;
  state->detached_at = std::chrono::steady_clock::now();
  state.unlock();
  old->retire();
  ::shutdown(old->duplicate.get(), SHUT_RDWR);
  state.lock();
}

bool Channel::attached() { return state_.lock()->connection != nullptr; }

std::chrono::nanoseconds Channel::time_detached() const {
  const auto state = state_.lock();
  if (state->connection) return {};
  return std::chrono::steady_clock::now() - state->detached_at;
}

void Channel::detach() {
  auto state = state_.lock();
  retire_connection(state);
}

std::vector<Frame> Channel::close() {
  auto state = state_.lock();
  state->closed = true;
  retire_connection(state);
  std::vector<Frame> unacknowledged;
  for (std::deque<Frame>* frames : {&state->numbered, &state->urgent, &state->chunks}) {
    for (Frame& frame : std::exchange(*frames, {})) {
      if (frame.header.is_stream_frame()) unacknowledged.push_back(std::move(frame));
    }
  }
  state->batch = {};
  return unacknowledged;
}

void Channel::disown() {
  const std::shared_ptr<Connection>& connection = state_.after_fork().connection;
  if (!connection) return;
  ::close(connection->transport->socket());
  ::close(connection->duplicate.get());
}

void Channel::drop(const std::shared_ptr<Connection>& connection, Handler::Drop kind,
                   const std::string& cause) {
  auto state = state_.lock();
  if (state->connection != connection) return;
  retire_connection(state);
  state.unlock();
  handler_.on_drop(kind, cause);
}

}  // namespace vcl
