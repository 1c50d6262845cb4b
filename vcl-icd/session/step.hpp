#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <CL/cl.h>

#include "dataflow/hazards.hpp"
#include "vcl-wire/protocol/ids.hpp"

namespace vcl::icd {

using dataflow::Completion;
using dataflow::CompletionRef;
using dataflow::Dependencies;
using dataflow::Lane;
using dataflow::Range;

/// Is told of failures that only a node could see.
class FaultObserver {
 public:
  virtual ~FaultObserver() = default;
  virtual void on_fault(const std::string& text) = 0;
  /// Comes before the node's operations fail. Returns whether it will keep that from the program.
  virtual bool on_loss(const std::string& text) = 0;
  /// Whether it would follow the node's wish that work should leave.
  [[nodiscard]] virtual bool can_move() const = 0;
};

class Step;
using StepRef = std::shared_ptr<Step>;

/// Something that the client tracks until it ends. An operation on a node is ended by its link. A
/// step on the client waits for other steps, and then `start` runs. All under the runtime's lock.
class Step : public Completion, public std::enable_shared_from_this<Step> {
 public:
  explicit Step(SiteId at) : Completion{CL_SUBMITTED}, site(at) {}
  virtual ~Step() = default;

  /// Every Completion that the planner knows is a Step.
  static StepRef of(const CompletionRef& op) { return std::static_pointer_cast<Step>(op); }
  static SiteId site_of(const CompletionRef& op) { return static_cast<const Step&>(*op).site; }

  void wait_for(const StepRef& prerequisite, bool passes_failure);
  void wait_for(const Dependencies& dependencies);

  /// Says that it has all its prerequisites.
  void seal();

  void end(cl_int outcome);

  /// Has the nodes tell at once of all that this step waits for, now or later. They are otherwise
  /// in no hurry.
  void want();

  /// Whether it, or a step that waits for it, is wanted.
  [[nodiscard]] bool is_asked_for() const { return wanted_ || last_search_ != 0; }

  /// Blocks until it has ended.
  void await();

  /// Its node has reported it as Stalled.
  virtual void on_stall();

  const SiteId site;
  OpId id{};
  std::weak_ptr<FaultObserver> observer;

  /// On the client's steady clock; 0 if not known.
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;

 protected:
  struct Prerequisite {
    StepRef step;
    bool passes_failure;
  };

  /// `failure` is that of a prerequisite which passes it on, or CL_SUCCESS.
  virtual void start(cl_int failure) {
    if (pending()) end(failure);
  }
  virtual void on_end() {}

  [[nodiscard]] const std::vector<Prerequisite>& prerequisites() const { return prerequisites_; }

 private:
  void unblock();
  void want_prerequisites(bool is_milestone = false);

  std::vector<Prerequisite> prerequisites_;
  std::vector<StepRef> dependents_;
  std::size_t blockers_ = 1;       // one stands for the seal
  std::uint64_t last_search_ = 0;  // that met it on behalf of a later step
  bool wanted_ = false;            // for its own sake
};

/// Runs `action` under the lock once `before` has ended, in any way; at once if it has or is null.
void after(const StepRef& before, std::function<void()> action);

/// A step that ends when all of `steps` have, and fails if one does.
StepRef all_of(const std::vector<StepRef>& steps);

}  // namespace vcl::icd
