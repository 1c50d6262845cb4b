#pragma once

#include "vcl-icd/objects/queue.hpp"
#include "vcl-icd/survival/checkpoints.hpp"

namespace vcl::survival {

/// One attempt to make a context's data again after a loss, and to do its unfinished commands.
///
/// All devices go back to the checkpoint, also those that are still there, so that no two results
/// come from different runs of one kernel. The commands run on the placeholders, whose memory the
/// program's stores then inherit. It blocks, and the context's members must be alive at its start.
class Replay {
 public:
  /// If `is_careful`, each launch runs alone, so that a loss has a culprit.
  Replay(icd::Context& context, Ledger& ledger, Checkpoints& checkpoints, bool is_careful)
      : context_(context), ledger_(ledger), checkpoints_(checkpoints), is_careful_(is_careful) {}

  /// Returns false if another loss has come in its way. Otherwise the unfinished commands have
  /// their outcomes, and can be resumed.
  bool run();

  std::size_t launches = 0;          ///< That it has started.
  CommandRecord* culprit = nullptr;  ///< What was running alone, when its node was lost.

 private:
  /// One of the program's stores, and the parts of it that are to be replaced.
  struct Heir {
    std::shared_ptr<Store> store;
    std::vector<Box> boxes;
  };
  /// What has become of an unfinished command.
  struct Fate {
    bool is_doomed = false;
    icd::CommandRef redo;
    std::vector<icd::CommandRef> needs;  ///< The redos whose failure would be its own.
    std::string output;
  };

  [[nodiscard]] bool is_overtaken() const { return ledger_.losses != losses_; }
  void await_quiet() const;
  dataflow::ByteSet find_heirs();
  void follow(const dataflow::Recipe& recipe);
  Fate* fate_at(Position position);
  void redo(CommandRecord& record, Fate* fate);
  icd::Queue& queue_for(icd::Device* device);
  void finish_queues();
  void bequeath();
  void refresh_host_memory();
  void settle_commands();

  icd::Context& context_;
  Ledger& ledger_;
  Checkpoints& checkpoints_;
  const bool is_careful_;
  const std::uint64_t losses_ = ledger_.losses;

  std::vector<Unfinished*> unfinished_;
  std::size_t reached_ = 0;  // how many of those have a fate
  std::unordered_map<const icd::Command*, Fate> fates_;
  std::vector<Heir> heirs_;
  std::map<icd::Device*, std::shared_ptr<icd::Queue>> queues_;
  std::set<std::shared_ptr<Store>> scratch_;  // the placeholders that have bytes
  bool depends_on_timing_ = false;
};

/// Calls `visit(link)` for the links whose kernels a queue's command may run.
void for_each_link(const icd::Queue& queue, const std::function<void(icd::Link&)>& visit);

}  // namespace vcl::survival
