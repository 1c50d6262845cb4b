#pragma once

#include <deque>
#include <map>
#include <set>

#include "vcl-icd/session/node.hpp"
#include "vcl-icd/session/step.hpp"
#include "vcl-wire/flow/bond.hpp"
#include "vcl-wire/protocol/quota.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::icd {

class Runtime;

using Answered = std::function<void(Answer&&)>;

/// Calls `ask(answered)`, and blocks until that is called. Throws ClError unless it is a success.
decltype(Answer::content) await_answer(const std::function<void(const Answered&)>& ask);

/// Through stdio, so that it stays in order with what the program has printed.
void print_kernel_output(const std::string& text);

/// The client's end of one session. It mends a dropped connection by itself. Once it is lost, all
/// that is given to it fails at once. It is never destroyed, and is used under the runtime's lock.
class Link final : Channel::Handler {
 public:
  /// So many bytes are worth a write of their own, with no flush.
  static constexpr std::size_t full_batch = std::size_t{16} << 10;

  Link(Runtime& runtime, Node& node, const Call& opening, const Dialed& dialed);

  [[nodiscard]] SiteId site() const { return resumption_.to; }
  [[nodiscard]] Node& node() const { return node_; }
  [[nodiscard]] bool lost() const { return lost_; }

  /// These two may be used with no lock.
  Bond& bond() { return bond_; }
  void attach(std::unique_ptr<Transport> transport) {
    bond_.attach(std::move(transport), resumption_);
  }

  /// The message leaves with the next flush. Throws ClError if it passes one of the node's limits.
  void post(const Message& message) {
    admit(message);
    post_admitted(message);
  }
  /// The two halves of that. Messages must be posted in the order in which they were admitted.
  void admit(const Message& message);
  void post_admitted(const Message& message);

  /// Numbers the operation and posts it. `step` ends when it does. `weight` counts towards the
  /// window.
  void issue(const StepRef& step, Operation operation, std::size_t weight = 1);

  /// Has the node report as soon as all of `ops` have ended.
  void request_report(std::vector<OpId> ops);

  /// Blocks while too much is pending, so that memory stays flat however far the program runs
  /// ahead.
  void throttle();

  using Subject = decltype(Question::subject);

  /// `answered` runs under the lock, at once if the link is lost.
  void ask(Subject subject, Answered answered);

  /// Blocks, and throws ClError unless the answer is a success.
  decltype(Answer::content) ask(Subject subject);

  /// Lets this link's worker call that of `other`.
  void introduce(const Link& other);

  /// Each observer counts once.
  void add_observer(const std::shared_ptr<FaultObserver>& observer);
  void remove_observer(const FaultObserver& observer);
  [[nodiscard]] std::vector<std::shared_ptr<FaultObserver>> observers() const;

  [[nodiscard]] bool is_observed_by(const FaultObserver& observer) const;

  /// Sends `own_facts()`, with `departure`.
  void tell_facts();
  Departure departure;
  /// Tells that a move is under way.
  void announce_departure();

  /// Ends when the worker has answered, or is lost.
  StepRef ping();

  /// From now on, kernels' printf text is kept for `take_output`, which ends that.
  void hold_output();
  std::string take_output();

  /// `step`, at another site, takes a stream from this link's worker.
  void note_receiver(const StepRef& step);
  /// What must end before the session can: its operations, and those that receive from it.
  [[nodiscard]] std::vector<StepRef> unfinished() const;
  /// Ends the session, after which the node is lost. Releases the lock.
  void hang_up();
  /// The same, but it leaves the node as one that never had a session.
  void close();
  /// Whether it is lost though its daemon answers, as when a kernel has crashed the worker.
  [[nodiscard]] bool lost_only_worker() const { return lost_only_worker_; }

  DeviceId reserve_devices(std::uint32_t count);

  void beat();

  /// For a forked child, in which the session is the parent's.
  void disown();

 private:
  struct Pending {
    StepRef step;  // null once it has ended
    std::size_t weight;
  };

  void on_message(Message&& message) override;
  Payload receive_buffer(const FrameHeader& header) override;
  void on_stream_frame(Frame&& frame) override;
  void on_drop(Drop kind, const std::string& cause) override;

  void forward_output(const std::string& text);
  void take(Progress& progress);
  void take(Answer& answer);
  void take(Relaying& relaying);
  void take(Stalled& stalled);
  void take(NodeState& state);
  [[noreturn]] void refuse(const ClError& error) const;
  Pending& pending(OpId id);
  void end(OpId id, cl_int status);
  void count_round_trip();

  void excuse_if_node_answers(unsigned pings);
  void resume();
  void lose(const std::string& cause);
  void fail_all(const std::string& text);

  Runtime& runtime_;
  Node& node_;
  const Call resumption_;
  Bond bond_;
  Quota quota_;
  const std::uint32_t max_weight_;
  bool lost_ = false;
  bool lost_only_worker_ = false;
  bool resuming_ = false;
  unsigned excused_pings_ = 0;  // of the present silence

  std::deque<Pending> pending_;  // the last has id `last_op_`
  OpId last_op_{};
  std::size_t backlog_ = 0;
  std::map<RequestId, Answered> questions_;
  RequestId last_request_{};
  std::uint32_t devices_;

  std::set<SiteId> introduced_;
  std::vector<std::weak_ptr<FaultObserver>> observers_;
  std::vector<std::weak_ptr<Step>> receivers_;
  std::optional<std::string> held_output_;
  std::atomic<std::uint64_t> counted_wait_ = 0;  // none, once the node has been asked for more

  Least clock_offset_;  // the client's clock less the worker's
};

}  // namespace vcl::icd
