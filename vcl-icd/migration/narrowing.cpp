#include "vcl-icd/migration/narrowing.hpp"

#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/objects/submission.hpp"

namespace vcl::migration {

using namespace icd;

Narrowing::Narrowing(Binding& binding) {
  std::vector<std::shared_ptr<ProgramAnalysis>> own;
  for (Executable* executable : std::list(binding.executables)) {
    const Build& build = executable->inputs->build;
    if (!executable->has_run || build.input != Build::Input::source) continue;
    std::shared_ptr<ProgramAnalysis> analysis = executable->analysis;
    if (!analysis) {
      analysis = ProgramAnalysis::start(build, *binding.device, {binding.shared_from_this()}, true);
      if (analysis) own.push_back(analysis);
    }
    if (analysis) programs_[executable->shared_from_this()].analysis = analysis;
  }
  for (const auto& analysis : own) analysis->awaited_by_build()->await();
  for (const auto& analysis : own) {
    if (analysis->summarised()->pending()) continue;
    analysis->verify()->await();
    analysis->drop_checks();  // it serves only on the old device
  }
}

bool Narrowing::distribute(const Request& request, Submission& submission) {
  const auto* launch = std::get_if<LaunchRequest>(&request);
  if (launch == nullptr || launch->empty()) return false;
  const auto program = programs_.find(launch->executable);
  if (program == programs_.end() || !program->second.analysis->is_trusted()) return false;
  auto& [analysis, kernels] = program->second;
  const std::uint32_t kernel = launch->launch.kernel;
  const auto writes = merge::exact_writes(
      *launch, analysis->summary_of(launch->executable->built.kernels[kernel]), kernels[kernel]);
  if (!writes) return false;
  if (!submission.settle(launch->footprint)) return true;

  LaunchRequest narrow = *launch;
  auto& accesses = narrow.footprint.accesses;
  for (Footprint::Access& access : accesses) access = {access.object, access.box, true, false};
  accesses.insert(accesses.end(), writes->begin(), writes->end());
  submission.delegate(0, narrow);
  return true;
}

}  // namespace vcl::migration
