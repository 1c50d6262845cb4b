#include "vcl-wire/auth/dial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <future>

#include "vcl-wire/auth/asio.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/auth/local_socket.hpp"
#include "vcl-wire/io/thread.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr std::string_view closed_port = "nothing listens there: is vcld running?";

/// One call, from the host's name to a proven connection.
class Caller {
 public:
  Caller(asio::io_context& io, const Call& call, Dialed& result)
      : call_(call), result_(result), socket_(io) {}

  asio::awaitable<void> run() {
    constexpr int most_attempts = 5;
    result_.session = call_.ticket.session;
    if (call_.patience == Patience::none) {
      result_.error = std::exchange(stage_, nullptr);
      co_return;
    }
    for (int attempt = 1; attempt <= most_attempts; ++attempt) {
      const bool dropped = co_await call_once();
      // The node may have taken that subflow and reported its end, which would count for the next.
      if (!dropped || call_.subflow != SubflowId::control || has_ordered_) break;
      // The node may have opened that session, whose key this end will never learn.
      if (call_.role == Role::open) result_.session = random_session_id();
    }
    stage_ = nullptr;
  }

  [[nodiscard]] bool has_succeeded() const { return stage_ == nullptr && result_.error.empty(); }
  [[nodiscard]] bool is_awaited() const {
    return stage_ != nullptr && call_.patience == Patience::full;
  }

  /// Says how far an unfinished call had come.
  void give_up(milliseconds deadline, bool was_brief) {
    if (stage_ == nullptr || !result_.error.empty()) return;
    result_.timed_out = true;
    result_.error =
        fmt::format("{} within {} s{}", stage_, static_cast<double>(deadline.count()) / 1e3,
                    was_brief ? ", and was silent at an earlier start too" : "");
  }

 private:
  /// Returns whether the connection was made and then dropped.
  asio::awaitable<bool> call_once() {
    greeted_ = crowded_ = result_.absent = false;
    try {
      co_await connect();
      co_await prove();
      result_.socket = Descriptor(socket_.release());
      result_.error.clear();
    } catch (const boost::system::system_error& error) {
      const boost::system::error_code code = error.code();
      result_.error = explain(code);
      result_.absent = code == asio::error::connection_refused || is_mute(code);
      co_return code == asio::error::eof || code == asio::error::connection_reset ||
          code == asio::error::broken_pipe;
    } catch (const std::exception& error) {
      result_.error = error.what();
    }
    co_return crowded_;
  }

  /// A daemon speaks first, and at once.
  [[nodiscard]] bool is_mute(const boost::system::error_code& error) const {
    return !greeted_ && (error == asio::error::eof || error == asio::error::connection_reset);
  }

  [[nodiscard]] std::string explain(const boost::system::error_code& error) const {
    if (error == asio::error::connection_refused) return std::string(closed_port);
    if (is_mute(error)) return "it hung up with no greeting: is vcld running behind that address?";
    if (error == asio::error::eof) return "it closed the connection during the greeting";
    if (resolving_) return "its name is not known: " + error.message();
    return error.message();
  }

  asio::awaitable<void> connect() {
    const Ticket& ticket = call_.ticket;
    if (ticket.transport == TransportChoice::shm ||
        ticket.transport == TransportChoice::automatic) {
      const AnyAddress local = abstract_address(ticket.local_socket);
      boost::system::error_code error = asio::error::connection_refused;
      if (is_local_socket_here(ticket.local_socket)) error = co_await try_address(local);
      result_.transport = error ? TransportChoice::tls : TransportChoice::shm;
      if (!error) co_return;
      if (ticket.transport == TransportChoice::shm) {
        result_.refused = true;
        throw HandshakeError(call_.role == Role::resume
                                 ? std::string(closed_port)
                                 : "transport shm needs a daemon on this host");
      }
    } else {
      result_.transport = ticket.transport;
    }

    boost::system::error_code error;
    const std::vector<AnyAddress> addresses = co_await look_up();
    for (const AnyAddress& address : addresses) {
      error = co_await try_address(address);
      if (!error) co_return;
    }
    throw boost::system::system_error(error);
  }

  asio::awaitable<boost::system::error_code> try_address(AnyAddress address) {
    stage_ = "it did not answer";
    result_.stage = CallStage::connecting;
    boost::system::error_code error;
    socket_.close();
    open_socket(socket_, address);
    co_await socket_.async_connect(address, asio::redirect_error(asio::use_awaitable, error));
    co_return error;
  }

  /// Asio's resolver takes names one at a time and cannot be abandoned, so each name gets a thread.
  asio::awaitable<std::vector<AnyAddress>> look_up() {
    const Endpoint& endpoint = call_.ticket.address;
    boost::system::error_code not_numeric;
    const auto address = asio::ip::make_address(endpoint.host, not_numeric);
    if (!not_numeric) {
      co_return std::vector<AnyAddress>(1, asio::ip::tcp::endpoint(address, endpoint.port));
    }

    stage_ = "its name was not resolved";
    resolving_ = true;
    std::packaged_task<std::vector<AnyAddress>()> task([endpoint] { return resolve(endpoint); });
    auto found = task.get_future();
    start_thread("vcl-resolve", std::move(task));
    asio::steady_timer pause(socket_.get_executor());
    while (found.wait_for(milliseconds(0)) != std::future_status::ready) {
      pause.expires_after(milliseconds(1));
      co_await pause.async_wait(asio::use_awaitable);
    }
    std::vector<AnyAddress> addresses = found.get();
    resolving_ = false;
    co_return addresses;
  }

  asio::awaitable<void> prove() {
    stage_ = "it took the connection, but sent no vcld greeting";
    result_.stage = CallStage::greeting;
    Challenge challenge{};
    co_await read_into(socket_, challenge.preamble);
    if (challenge.preamble.magic == Preamble::ours().magic) result_.stage = CallStage::version;
    greeted_ = true;
    challenge.preamble.check();
    co_await read_into(socket_, challenge, sizeof(Preamble));

    stage_ = "it did not finish the greeting";
    result_.stage = CallStage::greeting;
    const Claim claim{call_.role, result_.transport, result_.session,
                      call_.from, call_.to,          call_.subflow};
    const Transcript transcript(call_.ticket.key, challenge, claim);
    const auto asked = steady_clock::now();
    co_await asio::async_write(socket_, asio::buffer(bytes_of(transcript.proof())),
                               asio::use_awaitable);
    Verdict verdict{};
    co_await read_into(socket_, verdict);
    result_.refused = verdict.is_final();
    crowded_ = verdict.kind == Verdict::Kind::crowded;
    result_.round_trip = steady_clock::now() - asked;
    result_.stage = CallStage::proving;
    transcript.check(verdict);
    result_.stage = CallStage::proven;

    std::string welcome(verdict.size, '\0');
    co_await asio::async_read(socket_, asio::buffer(welcome), asio::use_awaitable);
    result_.welcome = decode<Welcome>(transcript.unseal(Sealed::welcome, welcome));
    heed(result_.welcome.refusal);
    if (call_.order) co_await give_order(transcript, *call_.order);

    result_.link_key = transcript.link_key();
    result_.session_key = transcript.session_key();
    result_.bytes_sent = sizeof(Proof);
    result_.bytes_received = sizeof challenge + sizeof verdict + welcome.size();
  }

  asio::awaitable<void> give_order(const Transcript& transcript, const Order& order) {
    if (!result_.welcome.has(feature_of(order))) {
      heed(fmt::format("its vcld lacks the feature '{}'; upgrade it", feature_of(order)));
    }
    stage_ = "it did not answer the order";
    has_ordered_ = true;
    co_await write_sized(socket_, transcript.seal(Sealed::order, encode(order)));
    const std::string sealed = co_await read_sized(socket_, Verdict::max_size);
    result_.receipt = decode<Receipt>(transcript.unseal(Sealed::receipt, sealed));
    heed(result_.receipt.refusal);
  }

  void heed(const std::string& refusal) {
    result_.refused = !refusal.empty();
    if (result_.refused) throw HandshakeError(refusal);
  }

  const Call& call_;
  Dialed& result_;
  AnySocket socket_;
  const char* stage_ = "it was not called";  // null once it has ended
  bool resolving_ = false;
  bool greeted_ = false;
  bool crowded_ = false;
  bool has_ordered_ = false;
};

}  // namespace

std::unique_ptr<Transport> Dialed::take_transport() {
  if (!error.empty()) throw HandshakeError(error);
  return make_transport(transport, Side::caller, std::move(socket), link_key);
}

SessionId random_session_id() {
  SessionId session{};
  std::copy_n(random_key().bytes.begin(), session.size(), session.begin());
  return session;
}

std::vector<Dialed> dial(std::span<const Call> calls, milliseconds deadline) {
  std::vector<Dialed> results(calls.size());
  asio::io_context io(1);
  std::deque<Caller> callers;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    asio::co_spawn(io, callers.emplace_back(io, calls[i], results[i]).run(), asio::detached);
  }
  const auto end = steady_clock::now() + deadline;
  const milliseconds brief = deadline / 15;
  const auto has_enough = [&] {
    return std::ranges::any_of(callers, &Caller::has_succeeded) &&
           std::ranges::none_of(callers, &Caller::is_awaited);
  };
  io.run_for(brief);
  while (!has_enough() && io.run_one_until(end) > 0) {
  }
  const bool was_brief = has_enough();
  for (Caller& caller : callers) caller.give_up(was_brief ? brief : deadline, was_brief);
  return results;
}

Dialed redial(const Call& call, milliseconds patience) {
  constexpr milliseconds longest_pause{250};
  const auto start = steady_clock::now();
  const auto spent = [&] { return duration_cast<milliseconds>(steady_clock::now() - start); };
  milliseconds limit = patience;
  for (milliseconds pause{1};; pause = std::min(2 * pause, longest_pause)) {
    // A call with no answer is started again, rather than left to TCP's exponential backoff.
    const auto attempt = std::clamp(patience - spent(), longest_pause, hang_up_grace);
    Dialed dialed = std::move(dial({&call, 1}, attempt).front());
    limit = dialed.absent ? std::min(limit, spent() + hang_up_grace) : patience;
    if (dialed.error.empty() || dialed.refused || spent() + pause >= limit) return dialed;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace vcl
