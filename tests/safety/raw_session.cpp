#include "tests/safety/raw_session.hpp"

#include <fcntl.h>

#include "tests/support/socket.hpp"

namespace vcl::test {

Call call_to(const Node& node, const std::string& key_file, Role role) {
  return {{node.endpoint(), "", TransportChoice::tcp, random_session_id(), load_key_file(key_file)},
          role,
          SiteId::client,
          SiteId{1}};
}

Dialed dial_once(const Call& call) { return std::move(vcl::dial({&call, 1}, patience).front()); }

RawSession::RawSession(const Node& node, const std::string& key_file)
    : opening(call_to(node, key_file)),
      channel_(std::make_shared<Channel>(poller_, static_cast<Channel::Handler&>(*this))) {
  Dialed dialed = dial_once(opening);
  if (!dialed.error.empty()) throw std::runtime_error(dialed.error);
  socket_ = Descriptor(::fcntl(dialed.socket.get(), F_DUPFD_CLOEXEC, 0));
  channel_->attach(
      make_transport(dialed.transport, Side::caller, std::move(dialed.socket), dialed.link_key));
}

void RawSession::send(const Message& message) {
  channel_->post(message);
  channel_->flush();
}

void RawSession::send_bytes(std::string_view bytes) const { send_all(socket_, bytes); }

std::optional<Answer> RawSession::build(Build request) {
  request.program = take_next(last_program_);
  request.stage = Build::Stage::build;
  send(Question{RequestId{raw(last_program_)}, std::move(request)});
  if (!serve_until([this] { return answer_ || dropped_; })) throw std::runtime_error("no answer");
  return std::exchange(answer_, std::nullopt);
}

bool RawSession::is_ended_by_worker() {
  return serve_until([this] { return dropped_; });
}

void RawSession::on_message(Message&& message) {
  if (auto* answer = std::get_if<Answer>(&message)) answer_ = std::move(*answer);
}

bool RawSession::serve_until(const std::function<bool()>& done) {
  return eventually([&] {
    while (const auto handler = poller_.next(false)) {
      (*handler)();
      channel_->flush();
    }
    return done();
  });
}

}  // namespace vcl::test
