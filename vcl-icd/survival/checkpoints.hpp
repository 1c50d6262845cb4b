#pragma once

#include "vcl-icd/survival/backlog.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::survival {

/// What the parts of one context's protection share.
struct Ledger {
  const std::shared_ptr<CommandJournal> journal = std::make_shared<CommandJournal>();
  Backlog backlog;
  std::uint64_t losses = 0;     ///< Of nodes, since the context was made.
  bool is_interrupted = false;  ///< From a loss until the recovery has ended.
  StepRef pause;                ///< Which is pending for that time.
};

/// Copies to the client what only devices hold, and then drops the journal up to that point.
/// Checkpoints *land* in the journal in the order in which they began, and none does after a loss.
class Checkpoints : public std::enable_shared_from_this<Checkpoints> {
 public:
  explicit Checkpoints(std::shared_ptr<Ledger> ledger) : ledger_(std::move(ledger)) {}

  /// Begins one if it is due. The context's memory objects have `data_bytes`.
  void update(std::uint64_t data_bytes);
  /// What must end before the journal may grow, or null.
  StepRef obstacle();

  /// Begins one of all that is unsaved, or of what is in doubt. The step fails if it does not land.
  StepRef save_all();
  void save_doubtful();

  /// The latest to begin, and the latest that had bytes in doubt. They may be null.
  [[nodiscard]] const StepRef& latest() const { return latest_; }
  [[nodiscard]] const StepRef& latest_doubtful() const { return latest_doubtful_; }

 private:
  StepRef save(const std::vector<dataflow::Extent>& extents);
  void prune_when_finished(Position position, std::uint64_t added, const StepRef& done);

  const std::shared_ptr<Ledger> ledger_;
  StepRef latest_;
  StepRef latest_doubtful_;
  StepRef pruning_;            // ends when the latest full one has shrunk the journal
  std::uint64_t settled_ = 0;  // of the journal's `added`, when the last that did so began
  std::uint64_t last_ = clock_now();
  std::uint64_t respite_ = 0;  // nanoseconds after that, for one that has held kernels up
  std::uint64_t unstaged_bytes_ = 0;
  bool has_warned_ = false;
};

}  // namespace vcl::survival
