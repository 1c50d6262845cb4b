#pragma once

#include "vcl-icd/survival/checkpoints.hpp"

namespace vcl::survival {

/// The Guardian of a context under the `survive` setting. It journals commands as they are planned.
/// After a loss it holds them, until one who has found the context new members calls `recover`.
class Protection final : public icd::Guardian {
 public:
  /// How often a kernel runs while its node is lost, before it is taken for the cause.
  static constexpr unsigned tries = 3;

  explicit Protection(icd::Context& context) : context_(context) {}
  ~Protection() override;
  Protection(const Protection&) = delete;
  Protection& operator=(const Protection&) = delete;

  /// Null if the context has none.
  static std::shared_ptr<Protection> of(const icd::Context& context) {
    return std::static_pointer_cast<Protection>(context.guardian);
  }

  StepRef obstacle_for(icd::Queue& queue, const icd::Request& request) override;
  icd::Dependencies until_loss(const icd::Dependencies& commands) override;
  Ticket take(icd::Command& command, const icd::Request& request,
              icd::Submission::Result& planned) override;

  bool may_end(Ticket ticket, cl_int status) override;
  void note_contents(icd::Memory& memory, const void* bytes) override;
  StepRef write_back(Store& store) override;
  void interrupt(const std::string& text) override;

  [[nodiscard]] bool is_interrupted() const { return ledger_->is_interrupted; }
  /// Of the first loss of the present interruption, or of the last one.
  [[nodiscard]] const std::string& cause() const { return cause_; }
  [[nodiscard]] std::uint64_t interrupted_at() const { return interrupted_at_; }

  /// All members must be alive. It blocks, and is still interrupted after another loss.
  void recover();
  /// Lets the commands fail as they do with no guardian, and takes itself off the context.
  void give_up(const std::string& reason);

 private:
  void add(Unfinished& entry, icd::Device& device, const icd::Request& request,
           bool depends_on_timing);
  void add_read(Unfinished& entry, icd::Device& device, const icd::ReadRequest& read,
                HostSide::Kind kind);
  [[nodiscard]] StepRef earlier_landing(const void* memory, const Box& box) const;
  [[nodiscard]] bool has_doubtful_shared_memory() const;
  void blame(CommandRecord& culprit);
  void resume_commands();
  void end_interruption();

  icd::Context& context_;
  const std::shared_ptr<Ledger> ledger_ = std::make_shared<Ledger>();
  CommandJournal& journal_ = *ledger_->journal;
  const std::shared_ptr<Checkpoints> checkpoints_ = std::make_shared<Checkpoints>(ledger_);

  dataflow::AddressHazards
      landings_;     // the reads and maps that write the program's memory, by address
  StepRef printer_;  // the latest command that may print; one runs at a time
  std::vector<icd::Link*> printing_links_;
  std::vector<StepRef> waits_until_loss_;

  // Of an interruption.

  StepRef rebound_;
  std::string cause_;
  std::string latest_cause_;
  std::uint64_t interrupted_at_ = 0;
  unsigned failed_replays_ = 0;
};

}  // namespace vcl::survival
