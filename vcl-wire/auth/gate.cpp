#include "vcl-wire/auth/gate.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <list>
#include <map>

#include "vcl-wire/auth/asio.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/auth/local_socket.hpp"
#include "vcl-wire/config/error.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl {
namespace {

using Acceptor = asio::basic_socket_acceptor<AnyProtocol>;

/// Nothing for an address that is not IP.
std::optional<Endpoint> ip_endpoint(const AnyAddress& address) {
  if (address.protocol().family() == AF_UNIX) return std::nullopt;
  asio::ip::tcp::endpoint ip;
  std::memcpy(ip.data(), address.data(), address.size());
  return Endpoint{ip.address().to_string(), ip.port()};
}

}  // namespace

class Gate::State {
 public:
  explicit State(Keeper& keeper) : keeper_(keeper) {}

  /// Returns the address that it got.
  AnyAddress listen(const AnyAddress& address) {
    Acceptor acceptor(io);
    open_socket(acceptor, address);
    acceptor.set_option(asio::socket_base::reuse_address(true));
    acceptor.bind(address);
    acceptor.listen();
    const AnyAddress bound = acceptor.local_endpoint();
    asio::co_spawn(io, accept(std::move(acceptor)), asio::detached);
    return bound;
  }

  static asio::awaitable<void> watch(asio::posix::stream_descriptor source,
                                     std::function<bool()> ready) {
    for (bool again = true; again; again = ready()) {
      co_await source.async_wait(asio::posix::descriptor_base::wait_read, asio::use_awaitable);
    }
  }

  asio::io_context io{1};
  std::string local_socket = fresh_local_socket();

 private:
  struct Visitor {
    AnySocket socket;
    asio::steady_timer deadline;
    std::string host;       // empty for this one
    bool answered = false;  // a verdict is on its way

    void dismiss(Verdict::Kind why) {
      if (!socket.is_open()) return;
      const Verdict verdict{why};
      if (!answered) {
        ::send(socket.native_handle(), &verdict, sizeof verdict, MSG_DONTWAIT | MSG_NOSIGNAL);
      }
      socket.close();
    }
  };

  asio::awaitable<void> accept(Acceptor acceptor) {
    asio::steady_timer pause(io);
    while (true) {
      auto visitor = std::make_shared<Visitor>(Visitor{AnySocket(io), asio::steady_timer(io)});
      AnyAddress from;
      boost::system::error_code error;
      co_await acceptor.async_accept(visitor->socket, from,
                                     asio::redirect_error(asio::use_awaitable, error));
      if (error) {
        log::info("cannot accept a connection: {}", error.message());
        pause.expires_after(std::chrono::milliseconds(50));
        co_await pause.async_wait(asio::use_awaitable);
        continue;
      }
      visitor->host = ip_endpoint(from).value_or(Endpoint{}).host;
      make_room();
      pending_.push_back(visitor);
      visitor->deadline.expires_after(handshake_time);
      visitor->deadline.async_wait([weak = pending_.back()](boost::system::error_code) {
        if (const auto late = weak.lock()) late->dismiss(Verdict::Kind::late);
      });
      asio::co_spawn(io, meet(std::move(visitor), ip_endpoint(from)), asio::detached);
    }
  }

  /// One host's flood thus costs no other host its turn.
  void make_room() {
    std::erase_if(pending_, [](const auto& visitor) { return visitor.expired(); });
    if (pending_.size() < max_pending_handshakes) return;
    std::map<std::string, std::size_t> counts;
    for (const auto& visitor : pending_) ++counts[visitor.lock()->host];
    const auto oldest = std::ranges::max_element(
        pending_, {}, [&](const auto& visitor) { return counts[visitor.lock()->host]; });
    oldest->lock()->dismiss(Verdict::Kind::crowded);
    pending_.erase(oldest);
  }

  asio::awaitable<void> meet(std::shared_ptr<Visitor> visitor, std::optional<Endpoint> from) {
    const std::string name = from ? to_string(*from) : "this host";
    try {
      co_await prove(*visitor, !from);
    } catch (const std::exception& error) {
      // Anybody can cause this, so by default it does not reach the log.
      log::info("turned away a caller from {}: {}", name, error.what());
    }
  }

  asio::awaitable<void> prove(Visitor& visitor, bool local) {
    AnySocket& socket = visitor.socket;
    const Challenge challenge = Challenge::fresh();
    co_await asio::async_write(socket, asio::buffer(bytes_of(challenge)), asio::use_awaitable);
    Proof proof{};
    co_await read_into(socket, proof.preamble);
    proof.preamble.check();
    co_await read_into(socket, proof, sizeof(Preamble));

    // The caller does not say whose key it has, so that nobody on the way learns who calls.
    const std::vector<NamedKey> keys = keeper_.keys_for(proof.claim());
    const auto key = std::ranges::find_if(keys, [&](const NamedKey& tried) {
      return Transcript(tried.key, challenge, proof).caller_is_proven();
    });
    visitor.answered = true;
    if (key == keys.end()) {
      const Verdict no{keys.empty() ? Verdict::Kind::no_session : Verdict::Kind::wrong_key};
      co_await asio::async_write(socket, asio::buffer(bytes_of(no)), asio::use_awaitable);
      throw HandshakeError(keys.empty() ? "it named no known session" : "wrong key");
    }
    if (local != (proof.transport == TransportChoice::shm)) {
      throw HandshakeError("its transport does not suit the socket that it called");
    }

    const Transcript transcript(key->key, challenge, proof);
    const Admission admission{proof.claim(), transcript.link_key(), transcript.session_key(),
                              key->name};
    const Welcome welcome = keeper_.welcome(admission);
    const std::string reply = transcript.reply(encode(welcome));
    boost::system::error_code gone;
    co_await asio::async_write(socket, asio::buffer(reply),
                               asio::redirect_error(asio::use_awaitable, gone));
    if (!welcome.refusal.empty()) co_return;
    // It may have been dismissed since the write ended, but its worker must still be told.
    keeper_.admit(admission, Descriptor(gone || !socket.is_open() ? -1 : socket.release()));
  }

  Keeper& keeper_;
  std::list<std::weak_ptr<Visitor>> pending_;  // oldest first
};

Gate::Gate(Keeper& keeper) : state_(std::make_unique<State>(keeper)) {}
Gate::~Gate() = default;

Endpoint Gate::listen(const Endpoint& address) {
  Endpoint bound = address;
  try {
    bound.port = ip_endpoint(state_->listen(resolve(address).at(0))).value_or(address).port;
    state_->listen(abstract_address(state_->local_socket));
  } catch (const boost::system::system_error& error) {
    throw ConfigError(
        fmt::format("cannot listen on {}: {}", to_string(address), error.code().message()));
  }
  return bound;
}

const std::string& Gate::local_socket() const { return state_->local_socket; }

void Gate::watch(int descriptor, std::function<bool()> ready) {
  asio::posix::stream_descriptor own(state_->io, ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  asio::co_spawn(state_->io, State::watch(std::move(own), std::move(ready)),
                 [](const std::exception_ptr& error) {
                   if (error) std::rethrow_exception(error);
                 });
}

void Gate::after(std::chrono::milliseconds delay, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(state_->io, delay);
  timer->async_wait([timer, action = std::move(action)](boost::system::error_code) { action(); });
}

void Gate::run() { state_->io.run(); }
void Gate::stop() { state_->io.stop(); }

}  // namespace vcl
