#pragma once

#include <array>
#include <functional>

#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/flow/channel.hpp"

namespace vcl {

/// All the connections between two sites: a *control* channel, and *subflows* that each carry bulk
/// chunks one way. Messages therefore never wait behind bulk bytes, and a route can use several
/// cores and several paths. Chunks arrive exactly once, in any order.
///
/// A subflow is not resumed. When one breaks, its receiver says on the control channel how many
/// frames it has had, and the sender gives the rest to others. While there is none, as always under
/// shm, the control channel takes the chunks. Thread-safe; it must outlive the threads that poll.
class Bond final : Channel::Handler {
 public:
  /// Gives the poller for a new subflow. Its threads encrypt and decrypt, so it should have
  /// several.
  using SubflowPoller = std::function<Poller&()>;

  /// `handler` gets the subflows' chunks too, on several threads at once, and their violations.
  Bond(Poller& poller, Channel::Handler& handler, SubflowPoller subflow_poller);
  Bond(Poller& poller, Channel::Handler& handler)
      : Bond(poller, handler, [&poller]() -> Poller& { return poller; }) {}
  ~Bond() override;

  /// For messages. It is also what is flushed, detached and attached again.
  [[nodiscard]] Channel& control() const { return *control_; }

  /// At the end that dials. `call` is how to get further connections.
  void attach(std::unique_ptr<Transport> transport, const Call& call);
  /// At the end that listens, for the control channel or a subflow.
  void admit(const Admission& admission, Descriptor socket);

  void post(Frame frame);

  /// Has bulk chunks use so many subflows, and returns how many of those are ready.
  unsigned use_subflows(unsigned count);

  // These are as Channel's, for all the connections. Only the end that dials pings.
  unsigned ping();
  std::vector<Frame> close();
  void disown();
  [[nodiscard]] std::uint64_t bytes_sent() const;
  [[nodiscard]] std::uint64_t bytes_received() const;

 private:
  class Subflow;
  using SubflowRef = std::shared_ptr<Subflow>;

  struct State {
    /// Null where there is none. An array, so that the child of a fork can walk it with no lock.
    std::array<SubflowRef, 2 * most_subflows> subflows;
    std::optional<Side> side;  // none while there can be no subflow
    Call call;                 // if it is the caller's
    bool closed = false;
    unsigned wanted = 1;
    std::uint16_t opened = 0;
    std::uint64_t quiet_until = 0;  // after a subflow has failed to open
    std::uint64_t bytes_sent = 0;   // these two are of subflows that have gone
    std::uint64_t bytes_received = 0;
  };
  using Lock = Locked<State>;

  void on_message(Message&& message) override;
  Payload receive_buffer(const FrameHeader& header) override;
  void on_stream_frame(Frame&& frame) override;
  void on_drop(Drop kind, const std::string& cause) override;

  static SubflowRef find(const Lock& state, SubflowId id);
  SubflowRef add(const Lock& state, SubflowId id);
  static std::vector<Frame> remove(const Lock& state, Subflow& subflow);
  void open(const Lock& state);
  void dial(const Lock& state, const SubflowRef& subflow);
  void give_up(const Lock& state, Subflow& subflow);
  void conclude(const Lock& state, Subflow& subflow, std::uint64_t received);
  void send_bulk(const Lock& state, Frame frame);

  const SubflowPoller subflow_poller_;
  Channel::Handler& handler_;
  const std::shared_ptr<Channel> control_;
  Guarded<State> state_;  // locked before the channels' own
};

}  // namespace vcl
