#include "vcl-icd/objects/executable.hpp"

#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {
namespace {

BuildResult result_of(Link& link, ProgramId id, Answer&& answer) {
  auto* built = std::get_if<Built>(&answer.content);
  if (built != nullptr && built->status == CL_SUCCESS) {
    return {CL_SUCCESS, built->log, std::make_shared<Executable>(link, id, std::move(*built))};
  }
  link.post(Release{id});
  return built != nullptr ? BuildResult{built->status, built->log}
                          : BuildResult{answer.status, answer.cause + '\n'};
}

/// Returns false unless `other` has the same kernels.
bool take_limits(Executable& first, const Executable& other) {
  for (KernelFacts& kernel : first.built.kernels) {
    const std::optional<std::uint32_t> index = other.find_kernel(kernel.name);
    if (!index) return false;
    const KernelFacts& there = other.built.kernels[*index];
    if (there.parameters.size() != kernel.parameters.size()) return false;
    kernel.work_group_size = std::min(kernel.work_group_size, there.work_group_size);
    kernel.local_memory = std::max(kernel.local_memory, there.local_memory);
    kernel.private_memory = std::max(kernel.private_memory, there.private_memory);
  }
  return true;
}

BuildResult joined(std::vector<BuildResult> results) {
  BuildResult first = std::move(results.front());
  if (!first.executable) return first;
  for (BuildResult& other : std::span(results).subspan(1)) {
    const bool is_usable = other.executable && take_limits(*first.executable, *other.executable);
    first.executable->others.push_back(is_usable ? other.executable : nullptr);
    if (!is_usable && other.error != site_lost) first.other_log = other.log;
  }
  return first;
}

}  // namespace

Executable::Executable(Link& on, ProgramId named, Built facts)
    : link(on), id(named), built(std::move(facts)) {
  for (const KernelFacts& kernel : built.kernels) {
    kernels_.push_back({std::vector<ArgumentValue>(kernel.parameters.size())});
  }
}

std::optional<std::uint32_t> Executable::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find(built.kernels, name, &KernelFacts::name);
  if (found == built.kernels.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - built.kernels.begin());
}

const analysis::KernelSummary* Executable::summary(std::uint32_t kernel) {
  auto& known = kernels_[kernel].summary;
  if (!known && analysis && !analysis->summarised()->pending()) {
    known = analysis->summary_of(built.kernels[kernel]);
  }
  return known.value_or(nullptr);
}

const analysis::KernelSummary* Executable::trusted_summary(std::uint32_t kernel) {
  return analysis && analysis->is_trusted() ? summary(kernel) : nullptr;
}

void build_on(const std::vector<Member>& members,
              const std::function<Build(std::size_t)>& build_for,
              std::function<void(BuildResult)> done) {
  struct Answers {
    std::vector<BuildResult> results;
    std::size_t missing;
    std::function<void(BuildResult)> done;
  };
  static ProgramId last{};
  const auto answers = std::make_shared<Answers>(std::vector<BuildResult>(members.size()),
                                                 members.size(), std::move(done));
  for (std::size_t member = 0; member < members.size(); ++member) {
    const PhysicalDevice& device = *members[member].physical;
    Build build = build_for(member);
    build.program = take_next(last);
    build.device = device.id();
    const auto take = [answers, member, &link = device.link(),
                       id = build.program](Answer&& answer) {
      answers->results[member] = result_of(link, id, std::move(answer));
      if (--answers->missing == 0) answers->done(joined(std::move(answers->results)));
    };
    const Outcome asked = attempt([&] { device.link().ask(std::move(build), take); });
    if (asked.failed()) take({.status = asked.status, .cause = asked.cause});
  }
}

std::shared_ptr<const OwnProgram> OwnProgram::start(const std::vector<Member>& members,
                                                    std::string source, std::string options) {
  const Build build{.input = Build::Input::source,
                    .stage = Build::Stage::build,
                    .content = std::move(source),
                    .options = std::move(options)};
  auto program = std::make_shared<OwnProgram>();
  build_on(
      members, [&](std::size_t) { return Build(build); },
      [program](BuildResult result) {
        program->result = std::move(result);
        program->built->seal();
      });
  return program;
}

}  // namespace vcl::icd
