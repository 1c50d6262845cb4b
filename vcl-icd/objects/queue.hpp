#pragma once

#include <set>
#include <span>

#include "vcl-icd/objects/command.hpp"
#include "vcl-icd/objects/context.hpp"
#include "vcl-icd/objects/run_ahead.hpp"

namespace vcl::icd {

class Queue final : public ApiObject<Queue, cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
 public:
  /// `given` is the property list that the program passed, if it passed one.
  Queue(Context& context, Device& device, cl_command_queue_properties properties,
        std::vector<cl_queue_properties> given);
  ~Queue() override;

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] Device& device() const { return device_; }
  /// Where its commands run. It has a queue on each member, made at first use.
  [[nodiscard]] PhysicalDevice& physical(std::size_t member = 0) const {
    return *binding_.members[member].physical;
  }
  [[nodiscard]] Link& link() const { return physical().link(); }
  [[nodiscard]] Binding& binding() const { return binding_; }
  QueueId id(std::size_t member = 0);
  /// The first id that it had, which stays when its work moves.
  [[nodiscard]] QueueId name() const { return name_; }
  Lane lane(std::size_t member = 0) { return in_order() ? Lane{raw(id(member))} : Lane::none; }
  /// The latest operation of its lane on a member other than the first.
  StepRef& tail(std::size_t member) { return on(member).tail; }

  /// Blocks while the program is too far ahead of the nodes.
  void throttle();

  [[nodiscard]] cl_command_queue_properties properties() const { return properties_; }
  [[nodiscard]] const std::vector<cl_queue_properties>& given_properties() const { return given_; }
  [[nodiscard]] bool profiling() const { return (properties_ & CL_QUEUE_PROFILING_ENABLE) != 0; }

  /// Finishes first.
  void set_properties(cl_command_queue_properties properties);

  /// How a command stands to the others of an out-of-order queue.
  struct Ordering {
    bool after_all = false;
    bool before_all = false;
  };

  CommandRef enqueue(Request&& request, std::span<const CommandRef> wait_list,
                     Command::Interest interest, Ordering ordering);

  /// Whether a command that is enqueued now follows nothing that the program could see unfinished.
  [[nodiscard]] bool looks_idle() const;

  /// The program waits for `command`. If it has enqueued more since, it will wait for those too.
  void note_wait_for(const Command& command);

  /// Blocks until all its commands have ended.
  void finish();

  /// A failure that only a node could see is kept for the next blocking call.
  void note_failure(cl_int status);
  cl_int take_failure() { return std::exchange(failure_, CL_SUCCESS); }

  /// Those whose shared host memory lacks what its commands have written.
  std::set<std::shared_ptr<Store>> unwritten;
  ReadAhead::Misses read_misses;
  RunAhead run_ahead;  ///< For a Guardian.
  /// It is a recovery's own, so its commands are neither paused nor journalled.
  bool is_for_replay = false;
  bool is_abandoned = false;  ///< Its commands that are still held are to touch no data.

 private:
  [[nodiscard]] bool in_order() const {
    return (properties_ & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
  }
  struct OnMember {
    QueueId id = QueueId::none;
    Link* link = nullptr;  // once it has an id
    StepRef tail;
  };

  OnMember& on(std::size_t member);

  void release_on_nodes();
  void forget_ended();
  void note_unasked(const CommandRef& command);
  void ask_ahead();
  StepRef everything();
  void on_released() override;

  const std::shared_ptr<Context> context_;
  Device& device_;
  Binding& binding_;  // the context's
  cl_command_queue_properties properties_;
  const std::vector<cl_queue_properties> given_;
  std::vector<OnMember> on_members_;
  std::uint64_t version_;  // of the binding, for which those are
  const QueueId name_;
  CommandRef barrier_;  // in an in-order queue, every command is one
  std::vector<CommandRef> since_barrier_;
  std::vector<StepRef> unasked_;  // commands of whose end no node has been asked to tell
  bool is_listed_ = false;        // with the runtime, for `ask_ahead`
  bool has_unobserved_ = false;   // commands, since it was last finished
  cl_int failure_ = CL_SUCCESS;
};

}  // namespace vcl::icd
