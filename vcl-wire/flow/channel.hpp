#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <memory>
#include <vector>

#include "vcl-wire/flow/frame.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/io/poller.hpp"
#include "vcl-wire/io/transport.hpp"
#include "vcl-wire/protocol/codec.hpp"

namespace vcl {

/// Messages and stream frames between two sites, each delivered exactly once, over one connection
/// after another: frames are numbered, and kept until the other end has acknowledged them. Every
/// method is thread-safe, and none waits for the network.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  /// Called on threads that poll, one call at a time and in order. A call may use the channel.
  class Handler {
   public:
    virtual ~Handler() = default;

    /// May throw ProtocolError, as the next two may.
    virtual void on_message(Message&& message) = 0;

    /// Where the payload of this stream frame is to be read to.
    virtual Payload receive_buffer(const FrameHeader& header) = 0;
    virtual void on_stream_frame(Frame&& frame) = 0;

    enum class Drop : std::uint8_t { broken, hung_up, violation };

    /// The connection has ended. Unless it was for a violation, another may be attached.
    virtual void on_drop(Drop kind, const std::string& cause) = 0;
  };

  /// A channel for bulk has no traffic the other way, so it flushes its own acknowledgements. They
  /// come at once, which frees the sender's memory and keeps its `backlog` current.
  enum class Duty : std::uint8_t { control, bulk };

  /// `handler` must outlive the threads that poll.
  Channel(Poller& poller, Handler& handler, Duty duty = Duty::control);
  ~Channel();

  /// Replaces the connection, and sends again whatever the other end lacks.
  void attach(std::unique_ptr<Transport> transport);

  [[nodiscard]] bool attached();
  /// How long it has been without a connection: zero while it has one.
  [[nodiscard]] std::chrono::nanoseconds time_detached() const;

  /// Ends the connection with no `on_drop`. Frames are kept for the next one.
  void detach();

  /// Ends it for good. After this it touches no payload or destination. Returns the stream frames
  /// that were not acknowledged, in order.
  std::vector<Frame> close();

  /// For a forked child: gives up the child's share of the socket, and takes no lock.
  void disown();

  /// Queues a message, and returns how many bytes now wait in the open batch.
  std::size_t post(const Message& message);

  /// Queues a stream frame. Only chunks and long pieces can be overtaken by what is posted later.
  void post(Frame frame);

  /// Writes what the socket takes, and the rest follows by itself. A thread that polls calls this
  /// after each handler.
  void flush();

  /// Leaves that to a thread that polls.
  void flush_later();

  /// How many frames this end has had.
  [[nodiscard]] std::uint64_t received() const { return state_.lock()->received; }
  /// Takes the other end's count of those, when it has come by another way. Throws ProtocolError.
  void acknowledge(std::uint64_t received) { acknowledge(state_.lock(), received); }
  /// The payloads' bytes that have been posted and not acknowledged, of stream frames only.
  [[nodiscard]] std::uint64_t backlog() const { return backlog_; }

  /// Queues a heartbeat, and returns how many in a row have been met with silence.
  unsigned ping();

  [[nodiscard]] std::uint64_t bytes_sent() const { return bytes_sent_; }
  [[nodiscard]] std::uint64_t bytes_received() const { return bytes_received_; }

 private:
  struct Connection;
  struct Reading {};  // its lock guards the connections' input

  /// Its lock is never held while bytes move.
  struct State {
    std::shared_ptr<Connection> connection;
    bool closed = false;
    bool was_attached = false;
    std::chrono::steady_clock::time_point detached_at = std::chrono::steady_clock::now();
    std::string batch;
    std::deque<Frame> urgent;
    std::deque<Frame> chunks;
    std::deque<Frame> numbered;      // not yet acknowledged; the first has number `acknowledged`
    std::uint64_t acknowledged = 0;  // frames that the other end has received
    std::uint64_t received = 0;      // frames that this end has received
    std::size_t unanswered = 0;      // the weight of those that this end has not acknowledged
    std::uint64_t reads = 0;         // calls of `on_readable`
    bool ping_due = false;
    bool acknowledgement_due = false;

    void seal_batch();
  };

  void on_readable(const std::shared_ptr<Connection>& connection);
  bool read_some(Connection& connection, const Locked<Reading>& reading);
  bool deliver_next(Connection& connection, const Locked<Reading>& reading);
  bool accept_frame(Connection& connection, const FrameHeader& header);
  void acknowledge(const Locked<State>& state, std::uint64_t received);
  void drop(const std::shared_ptr<Connection>& connection, Handler::Drop kind,
            const std::string& cause);

  void write_all(Connection& connection, Locked<State>& state);
  void load(Connection& connection, const Locked<State>& state);
  static void retire_connection(Locked<State>& state);

  Poller& poller_;
  Handler& handler_;
  const Duty duty_;

  Guarded<Reading> reading_;  // locked while reading and calling the handler, before any other lock
  Guarded<State> state_;

  std::atomic<bool> dirty_ = false;
  std::atomic<unsigned> silent_pings_ = 0;
  std::atomic<std::uint64_t> backlog_ = 0;
  std::atomic<std::uint64_t> bytes_sent_ = 0;
  std::atomic<std::uint64_t> bytes_received_ = 0;
};

}  // namespace vcl
