#pragma once

#include "vcl-icd/objects/executable.hpp"

namespace vcl::icd {

/// What the analyser makes of one build, for devices of one model or for the merged device. The
/// nodes must confirm its assumptions about their compilers before it is *trusted*.
class ProgramAnalysis : public std::enable_shared_from_this<ProgramAnalysis> {
 public:
  using Bindings = std::vector<std::shared_ptr<Binding>>;

  /// What to install, if there is no analyser.
  static std::optional<std::string> why_unavailable();

  /// It goes on in the background. If it `is_lazy`, the nodes are not asked before `verify`.
  static std::shared_ptr<ProgramAnalysis> start(const Build& source, const Device& device,
                                                Bindings bindings, bool is_lazy);

  ProgramAnalysis(Build source, Bindings bindings)
      : source_(std::move(source)), bindings_(std::move(bindings)) {}

  [[nodiscard]] const Build& source() const { return source_; }

  /// A slow analysis holds a build up for only a short time. Launches do without it meanwhile.
  [[nodiscard]] const StepRef& awaited_by_build() const { return awaited_by_build_; }
  /// Ends when the analyser has.
  [[nodiscard]] const StepRef& summarised() const { return summarised_; }
  /// Asks the nodes if that has not been done, and returns a step that ends when they have
  /// answered.
  const StepRef& verify();

  /// It is never to be used for another device, which therefore need not confirm anything.
  void drop_checks() { checks_.clear(); }

  [[nodiscard]] bool is_trusted() const { return !verified_->pending() && failure().empty(); }
  [[nodiscard]] const std::string& failure() const { return analysis_.failure; }

  /// Null if the analyser has not seen such a kernel.
  [[nodiscard]] const analysis::KernelSummary* summary_of(const KernelFacts& kernel) const;

  /// Analysis::source_for_parts on the members. The first call starts to build it.
  const OwnProgram& program_for_parts();

 private:
  void take(analysis::Analysis analysis, bool is_lazy);
  void ask_nodes();
  void take_verdict(const BuildResult& check);
  [[nodiscard]] std::string compiler_options() const;

  const Build source_;
  const Bindings bindings_;
  // Kept, so that a device to which the work moves must pass them too.
  std::vector<std::shared_ptr<const OwnProgram>> checks_;
  analysis::Analysis analysis_;
  const StepRef awaited_by_build_ = std::make_shared<Step>(SiteId::client);
  const StepRef summarised_ = std::make_shared<Step>(SiteId::client);
  const StepRef verified_ = std::make_shared<Step>(SiteId::client);
  bool is_verifying_ = false;
  std::shared_ptr<const OwnProgram> for_parts_;
};

}  // namespace vcl::icd
