#pragma once

#include <optional>

#include "tests/support/cluster.hpp"
#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/flow/channel.hpp"

namespace vcl::test {

/// A call to `node` over tcp, in a new session's name.
Call call_to(const Node& node, const std::string& key_file, Role role = Role::open);
Dialed dial_once(const Call& call);

/// A client that has a key but not the platform's manners: it sends whatever it is given.
class RawSession final : Channel::Handler {
 public:
  RawSession(const Node& node, const std::string& key_file);

  void send(const Message& message);

  /// Past the channel, onto the socket.
  void send_bytes(std::string_view bytes) const;

  /// Nothing if the worker has ended the session instead.
  std::optional<Answer> build(Build request);

  [[nodiscard]] bool is_ended_by_worker();

  const Call opening;

 private:
  void on_message(Message&& message) override;
  Payload receive_buffer(const FrameHeader& header) override {
    return Payload::allocate(header.size);
  }
  void on_stream_frame(Frame&& /*frame*/) override {}
  void on_drop(Drop /*kind*/, const std::string& /*cause*/) override { dropped_ = true; }
  bool serve_until(const std::function<bool()>& done);

  Poller poller_;
  Descriptor socket_;
  std::shared_ptr<Channel> channel_;
  std::optional<Answer> answer_;
  ProgramId last_program_{};
  bool dropped_ = false;
};

}  // namespace vcl::test
