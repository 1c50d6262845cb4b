#include "vcl-icd/migration/narrowing.hpp"

#include "vcl-icd/merge/windows.hpp"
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

merge::KernelRecord* Narrowing::record_for(const LaunchRequest& launch) {
  const auto program = programs_.find(launch.executable);
  if (program == programs_.end() || !program->second.analysis->is_trusted()) return nullptr;
  auto& [analysis, kernels] = program->second;
  const std::uint32_t kernel = launch.launch.kernel;
  const analysis::KernelSummary* summary =
      analysis->summary_of(launch.executable->built.kernels[kernel]);
  if (summary == nullptr || !summary->opacity.empty() || !summary->pinning.empty()) return nullptr;
  if (summary->sees_groups && launch.launch.local[0] == 0) return nullptr;
  return &kernels.try_emplace(kernel, *summary, 1).first->second;
}

bool Narrowing::distribute(const Request& request, Submission& submission) {
  const auto* launch = std::get_if<LaunchRequest>(&request);
  merge::KernelRecord* record =
      launch != nullptr && !launch->empty() ? record_for(*launch) : nullptr;
  if (record == nullptr) return false;
  record->consider(*launch);
  const merge::DivisionRef whole = record->divide(*launch, 0, {{0, {0, record->grid().groups(0)}}});
  if (!whole->split.refusal.empty()) return false;
  if (!submission.settle(launch->footprint)) return true;

  LaunchRequest narrow = *launch;
  auto& accesses = narrow.footprint.accesses;
  for (Footprint::Access& access : accesses) access = {access.object, access.box, true, false};
  for (std::size_t object = 0;
       const std::uint32_t parameter : merge::parameters_of_objects(narrow)) {
    const auto& [read, updated, overwritten] = whole->split.parts.front().needs[parameter];
    for (const Box& box : updated) accesses.push_back({object, box, true, true});
    for (const Box& box : overwritten) accesses.push_back({object, box, false, true});
    ++object;
  }
  submission.delegate(0, narrow);
  return true;
}

}  // namespace vcl::migration
