// Private to the files of Channel.
#pragma once

#include <fcntl.h>

#include <optional>
#include <shared_mutex>

#include "vcl-wire/flow/channel.hpp"

namespace vcl {

struct Channel::Connection {
  static constexpr std::size_t read_buffer_size = std::size_t{64} << 10;

  explicit Connection(std::unique_ptr<Transport> opened)
      : transport(std::move(opened)),
        duplicate(checked(::fcntl(transport->socket(), F_DUPFD_CLOEXEC, 0), "fcntl")) {}

  /// Runs a transport call, unless the connection is retired and its memory may be gone.
  template <class Call>
  auto unless_retired(Call call) {
    const std::shared_lock lock(in_use_);
    if (retired_) throw Disconnected("the connection was replaced", false);
    return call();
  }

  /// Waits for the transport calls in progress, and refuses later ones.
  void retire() {
    const std::lock_guard lock(in_use_);
    retired_ = true;
  }

  std::unique_ptr<Transport> transport;
  Descriptor duplicate;  // reading and writing each need a descriptor to be watched
  std::optional<Watch> readable;
  std::optional<Watch> writable;

  struct Input {
    Payload buffer = Payload::allocate(read_buffer_size);
    std::span<std::byte> unread;  // of `buffer`
    std::optional<Frame> arriving;
    std::size_t arrived = 0;  // of its payload
  };
  GuardedBy<Input, Reading> input;

  struct Output {
    bool resuming = false;   // nothing is sent until the other end has said what it lacks
    std::uint64_t next = 0;  // the number of the next frame to load
    bool writing = false;
    bool awaiting_room = false;
  };
  GuardedBy<Output, State> output;

  // These belong to the thread that set `writing`.
  std::vector<Frame> loaded;
  std::vector<iovec> parts;  // what is left to write of `loaded`

 private:
  std::shared_mutex in_use_;
  bool retired_ = false;
};

}  // namespace vcl
