#include "vcl-icd/objects/analysis.hpp"

#include "kernel-analysis/summary/build.hpp"
#include "kernel-analysis/summary/client.hpp"
#include "vcl-icd/session/client_cache.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {
namespace {

analysis::Request request_for(const Build& build, const Device& device) {
  const DeviceFacts& facts = device.facts();
  analysis::Compiler compiler{facts.value<cl_uint>(CL_DEVICE_ADDRESS_BITS),
                              facts.text(CL_DEVICE_VERSION), facts.text(CL_DEVICE_EXTENSIONS)};
  for (const cl_name_version& feature : facts.list<cl_name_version>(CL_DEVICE_OPENCL_C_FEATURES)) {
    (compiler.extensions += ' ').append(feature.name, ::strnlen(feature.name, sizeof feature.name));
  }
  analysis::Request request = analysis::request_for(build.content, build.options, compiler);
  for (const auto& [name, text] : build.files) request.files.push_back({name, text});
  return request;
}

void end_once(const StepRef& step) {
  if (step->pending()) step->seal();
}

}  // namespace

std::optional<std::string> ProgramAnalysis::why_unavailable() {
  if (::access(analysis::installed_analyser().c_str(), X_OK) == 0) return std::nullopt;
  return analysis::no_analyser;
}

std::shared_ptr<ProgramAnalysis> ProgramAnalysis::start(const Build& source, const Device& device,
                                                        Bindings bindings, bool is_lazy) {
  if (why_unavailable()) return nullptr;
  auto self = std::make_shared<ProgramAnalysis>(source, std::move(bindings));

  const auto run = [self, is_lazy, request = request_for(source, device)]() mutable {
    analysis::Analysis result;
    const Outcome outcome = attempt([&] {
      result = analysis::analyse(request, analysis::installed_analyser(), analysis_cache(), [&] {
        const Runtime::Lock lock;
        end_once(self->awaited_by_build_);
      });
    });
    const Runtime::Lock lock;
    std::exchange(self, nullptr)
        ->take(outcome.failed() ? analysis::Analysis{outcome.cause} : result, is_lazy);
  };
  return attempt([&] { start_thread("vcl-analyse", run); }).failed() ? nullptr : self;
}

void ProgramAnalysis::take(analysis::Analysis analysis, bool is_lazy) {
  analysis_ = std::move(analysis);
  if (!failure().empty()) log::info("a program is not analysed: {}", failure());
  summarised_->seal();
  const bool asks_nothing = analysis_.assumptions.empty();
  after(is_lazy && !asks_nothing ? nullptr : verify(),
        [self = shared_from_this()] { end_once(self->awaited_by_build_); });
}

const StepRef& ProgramAnalysis::verify() {
  if (!std::exchange(is_verifying_, true)) {
    after(summarised_, [self = shared_from_this()] { self->ask_nodes(); });
  }
  return verified_;
}

void ProgramAnalysis::ask_nodes() {
  if (analysis_.assumptions.empty()) return verified_->seal();
  const std::string checks =
      analysis::test_of(analysis_.assumptions) + "kernel void vcl_check(void) {}\n";
  std::vector<StepRef> builds;
  builds.reserve(bindings_.size());
  for (const auto& binding : bindings_) {
    builds.push_back(
        checks_.emplace_back(OwnProgram::start(binding, checks, compiler_options()))->built);
  }
  after(all_of(builds), [self = shared_from_this()] {
    for (const auto& check : self->checks_) self->take_verdict(check->result);
    self->verified_->seal();
  });
}

void ProgramAnalysis::take_verdict(const BuildResult& check) {
  const auto& [error, log, executable, other_log] = check;
  std::string& failure = analysis_.failure;
  if (failure.empty() && (!executable || other_log)) {
    failure = "a node could not check its compiler's macros";
  }
  for (std::size_t index = 0; const std::string& assumption : analysis_.assumptions) {
    if (other_log.value_or(log).find(analysis::label_of_assumption(index++)) == std::string::npos)
      continue;
    failure = "it depends on a macro of a node's compiler, for which " + assumption + " is false";
  }
}

std::string ProgramAnalysis::compiler_options() const {
  return analysis::options_after_preprocessing(source_.options);
}

const analysis::KernelSummary* ProgramAnalysis::summary_of(const KernelFacts& kernel) const {
  const auto found =
      std::ranges::find(analysis_.kernels, kernel.name, &analysis::KernelSummary::name);
  const bool is_same =
      found != analysis_.kernels.end() && found->parameters.size() == kernel.parameters.size();
  return is_same ? &*found : nullptr;
}

const OwnProgram& ProgramAnalysis::program_for_parts() {
  if (!for_parts_) {
    for_parts_ =
        OwnProgram::start(bindings_.front(), analysis_.source_for_parts, compiler_options());
  }
  return *for_parts_;
}

}  // namespace vcl::icd
