#include "vcl-wire/auth/acceptor.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <list>
#include <map>

#include "common/error.hpp"
#include "vcl-wire/auth/asio.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/auth/local_socket.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl {
namespace {

using ServerSocket = asio::basic_socket_acceptor<AnyProtocol>;

/// Nothing for an address that is not IP.
std::optional<Endpoint> ip_endpoint(const AnyAddress& address) {
  if (address.protocol().family() == AF_UNIX) return std::nullopt;
  asio::ip::tcp::endpoint ip;
  std::memcpy(ip.data(), address.data(), address.size());
  return Endpoint{ip.address().to_string(), ip.port()};
}

}  // namespace

class Acceptor::State {
 public:
  explicit State(Handler& handler) : handler_(handler) {}

  using Accepted = std::function<void(AnySocket, const AnyAddress& from)>;

  /// Returns the address that it got.
  AnyAddress listen(const AnyAddress& address, Accepted accepted) {
    ServerSocket server(io);
    open_socket(server, address);
    server.set_option(asio::socket_base::reuse_address(true));
    server.bind(address);
    server.listen();
    const AnyAddress bound = server.local_endpoint();
    asio::co_spawn(io, accept(std::move(server), std::move(accepted)), asio::detached);
    return bound;
  }

  Endpoint listen(const Endpoint& address, Accepted accepted) {
    try {
      const AnyAddress bound = listen(resolve(address).at(0), std::move(accepted));
      return {address.host, ip_endpoint(bound).value_or(address).port};
    } catch (const boost::system::system_error& error) {
      throw ConfigError(
          fmt::format("cannot listen on {}: {}", to_string(address), error.code().message()));
    }
  }

  void greet(AnySocket socket, const AnyAddress& from) {
    make_room();
    auto connection = std::make_shared<Connection>(
        Connection{std::move(socket), asio::steady_timer(io, handshake_time),
                   ip_endpoint(from).value_or(Endpoint{}).host});
    pending_.push_back(connection);
    connection->deadline.async_wait([weak = pending_.back()](boost::system::error_code) {
      if (const auto late = weak.lock()) late->reject(Verdict::Kind::late);
    });
    asio::co_spawn(io, handshake(std::move(connection), ip_endpoint(from)), asio::detached);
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
  struct Connection {
    AnySocket socket;
    asio::steady_timer deadline;
    std::string host;       // empty for a caller on this machine
    bool answered = false;  // a verdict is on its way

    void reject(Verdict::Kind why) {
      if (!socket.is_open()) return;
      const Verdict verdict{why};
      if (!answered) {
        ::send(socket.native_handle(), &verdict, sizeof verdict, MSG_DONTWAIT | MSG_NOSIGNAL);
      }
      socket.close();
    }
  };

  asio::awaitable<void> accept(ServerSocket server, Accepted accepted) {
    asio::steady_timer pause(io);
    while (true) {
      AnySocket socket(io);
      AnyAddress from;
      boost::system::error_code error;
      co_await server.async_accept(socket, from, asio::redirect_error(asio::use_awaitable, error));
      if (!error) {
        accepted(std::move(socket), from);
        continue;
      }
      log::info("cannot accept a connection: {}", error.message());
      pause.expires_after(std::chrono::milliseconds(50));
      co_await pause.async_wait(asio::use_awaitable);
    }
  }

  /// Drops the oldest handshake of the host that has the most, so a flood hurts no other host.
  void make_room() {
    std::erase_if(pending_, [](const auto& connection) { return connection.expired(); });
    if (pending_.size() < max_pending_handshakes) return;
    std::map<std::string, std::size_t> counts;
    for (const auto& connection : pending_) ++counts[connection.lock()->host];
    const auto oldest = std::ranges::max_element(
        pending_, {}, [&](const auto& connection) { return counts[connection.lock()->host]; });
    oldest->lock()->reject(Verdict::Kind::crowded);
    pending_.erase(oldest);
  }

  asio::awaitable<void> handshake(std::shared_ptr<Connection> connection,
                                  std::optional<Endpoint> from) {
    const std::string name = from ? to_string(*from) : "this host";
    try {
      co_await prove(*connection, !from);
    } catch (const std::exception& error) {
      // Anybody can cause this, so by default it does not reach the log.
      log::info("turned away a caller from {}: {}", name, error.what());
    }
  }

  asio::awaitable<void> prove(Connection& connection, bool local) {
    AnySocket& socket = connection.socket;
    const Challenge challenge = Challenge::fresh();
    co_await asio::async_write(socket, asio::buffer(bytes_of(challenge)), asio::use_awaitable);
    Proof proof{};
    co_await read_into(socket, proof.preamble);
    proof.preamble.check();
    co_await read_into(socket, proof, sizeof(Preamble));

    // The caller does not say whose key it has, so that nobody on the way learns who calls.
    const std::vector<NamedKey> keys = handler_.keys_for(proof.claim());
    const auto key = std::ranges::find_if(keys, [&](const NamedKey& tried) {
      return Transcript(tried.key, challenge, proof).caller_is_proven();
    });
    connection.answered = true;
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
    const Welcome welcome = handler_.welcome(admission);
    const std::string reply = transcript.reply(encode(welcome));
    boost::system::error_code gone;
    co_await asio::async_write(socket, asio::buffer(reply),
                               asio::redirect_error(asio::use_awaitable, gone));
    if (!welcome.refusal.empty()) co_return;
    if (proof.role == Role::order) {
      const std::string sealed = co_await read_sized(socket, max_order_size);
      const Receipt receipt =
          handler_.obey(admission, decode<Order>(transcript.unseal(Sealed::order, sealed)));
      co_await write_sized(socket, transcript.seal(Sealed::receipt, encode(receipt)));
      co_return;
    }
    // It may have been rejected since the write ended, but its worker must still be told.
    handler_.admit(admission, Descriptor(gone || !socket.is_open() ? -1 : socket.release()));
  }

  Handler& handler_;
  std::list<std::weak_ptr<Connection>> pending_;  // oldest first
};

Acceptor::Acceptor(Handler& handler) : state_(std::make_unique<State>(handler)) {}
Acceptor::~Acceptor() = default;

Endpoint Acceptor::listen(const Endpoint& address) {
  const State::Accepted greet = std::bind_front(&State::greet, state_.get());
  Endpoint bound = state_->listen(address, greet);
  state_->listen(abstract_address(state_->local_socket), greet);
  return bound;
}

Endpoint Acceptor::listen_openly(const Endpoint& address,
                                 std::function<void(Descriptor)> accepted) {
  return state_->listen(address, [accepted = std::move(accepted)](AnySocket socket, const auto&) {
    accepted(Descriptor(socket.release()));
  });
}

const std::string& Acceptor::local_socket() const { return state_->local_socket; }

void Acceptor::watch(int descriptor, std::function<bool()> ready) {
  asio::posix::stream_descriptor own(state_->io, ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  asio::co_spawn(state_->io, State::watch(std::move(own), std::move(ready)),
                 [](const std::exception_ptr& error) {
                   if (error) std::rethrow_exception(error);
                 });
}

void Acceptor::after(std::chrono::milliseconds delay, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(state_->io, delay);
  timer->async_wait([timer, action = std::move(action)](boost::system::error_code) { action(); });
}

void Acceptor::run() { state_->io.run(); }
void Acceptor::stop() { state_->io.stop(); }

}  // namespace vcl
