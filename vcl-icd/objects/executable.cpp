#include "vcl-icd/objects/executable.hpp"

#include "common/text.hpp"
#include "vcl-icd/executor/physical_device.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/session/runtime.hpp"

namespace vcl::icd {
namespace {

struct NodeResult {
  cl_int error = CL_SUCCESS;
  std::string log;
  std::shared_ptr<NodeProgram> program;  // null after an error
};

NodeResult result_of(Link& link, ProgramId id, Answer&& answer) {
  auto* built = std::get_if<Built>(&answer.content);
  if (built != nullptr && built->status == CL_SUCCESS) {
    return {CL_SUCCESS, built->log, std::make_shared<NodeProgram>(link, id, std::move(*built))};
  }
  link.post(Release{id});
  return built != nullptr ? NodeResult{built->status, built->log}
                          : NodeResult{answer.status, answer.cause + '\n'};
}

void build_on(const Member& member, const BuildInputs& inputs,
              std::function<void(NodeResult)> done) {
  static ProgramId last{};
  Build build = inputs.for_member(member);
  build.program = take_next(last);
  build.device = member.physical->id();
  const auto take = [done = std::move(done), &link = member.link(), id = build.program](
                        Answer&& answer) { done(result_of(link, id, std::move(answer))); };
  const Outcome asked = attempt([&] { member.link().ask(std::move(build), take); });
  if (asked.failed()) take({.status = asked.status, .cause = asked.cause});
}

void take_limits(std::vector<KernelFacts>& shown, const NodeProgram& program) {
  for (std::size_t index = 0; KernelFacts & kernel : shown) {
    const KernelFacts& there = program.built.kernels[program.kernels[index++].index];
    kernel.work_group_size = std::min(kernel.work_group_size, there.work_group_size);
    kernel.local_memory = std::max(kernel.local_memory, there.local_memory);
    kernel.private_memory = std::max(kernel.private_memory, there.private_memory);
  }
}

/// `results` are those of the binding's present members.
BuildResult joined(const std::shared_ptr<Binding>& binding,
                   const std::shared_ptr<const BuildInputs>& inputs,
                   const std::vector<NodeResult>& results) {
  BuildResult all{results.front().error, results.front().log};
  if (!results.front().program) return all;
  all.executable = std::make_shared<Executable>(binding, inputs, results.front().program->built);
  for (std::size_t member = 0; member < results.size(); ++member) {
    const auto& [error, log, program] = results[member];
    if (program && program->match(all.executable->built.kernels)) {
      take_limits(all.executable->built.kernels, *program);
      all.executable->add(binding->members[member], program);
    } else if (error != site_lost) {
      all.other_log = log;
    }
  }
  return all;
}

/// Why `result` cannot stand in for `shown`, or an empty text.
std::string misfit_of(const NodeResult& result, const Built& shown) {
  if (!result.program) {
    const auto lines = text::split(result.log, "\n");
    return fmt::format("cannot build one of its programs ({})",
                       lines.empty() ? status_name(result.error) : std::string(lines.front()));
  }
  if (!result.program->match(shown.kernels)) return "makes other kernels of one of its programs";
  for (std::size_t index = 0; const KernelFacts& kernel : shown.kernels) {
    const KernelFacts& there =
        result.program->built.kernels[result.program->kernels[index++].index];
    if (there.work_group_size < kernel.work_group_size) {
      return "allows smaller work-groups for kernel " + kernel.name;
    }
  }
  return "";
}

}  // namespace

Build BuildInputs::for_member(const Member& member) const {
  Build own = build;
  if (given.source && given.model != member.device->model()) {
    own = *given.source;  // of VCL's own binary, whose driver's binary is for another model
    own.stage = build.stage;
  } else if (build.input == Build::Input::binary) {
    own.content = given.native;
  }
  // A driver of OpenCL 2 builds this as 2.0, which has the features but not their macros.
  if (member.device->limits().is_of_version_2 && own.input == Build::Input::source &&
      own.options.find("-cl-std=CL3.0") != std::string::npos) {
    for (const auto& feature :
         member.device->facts().list<cl_name_version>(CL_DEVICE_OPENCL_C_FEATURES)) {
      own.options += fmt::format(" -D{}=1", std::data(feature.name));
    }
  }
  for (const auto& object : objects) {
    if (const NodeProgram* there = object->on(*member.physical)) own.objects.push_back(there->id);
  }
  return own;
}

NodeProgram::NodeProgram(Link& link, ProgramId named, Built facts)
    : id(named), built(std::move(facts)), link_(link) {}

bool NodeProgram::match(const std::vector<KernelFacts>& shown) {
  for (const KernelFacts& kernel : shown) {
    const auto found = std::ranges::find(built.kernels, kernel.name, &KernelFacts::name);
    if (found == built.kernels.end() || found->parameters.size() != kernel.parameters.size()) {
      return false;
    }
    kernels.push_back({static_cast<std::uint32_t>(found - built.kernels.begin()),
                       std::vector<ArgumentValue>(kernel.parameters.size())});
  }
  return true;
}

Executable::Executable(std::shared_ptr<Binding> owner, std::shared_ptr<const BuildInputs> from,
                       Built facts)
    : binding(std::move(owner)),
      inputs(std::move(from)),
      built(std::move(facts)),
      entry_(binding->executables.insert(binding->executables.end(), this)),
      kernels_(built.kernels.size()) {}

std::optional<std::uint32_t> Executable::find_kernel(std::string_view name) const {
  const auto found = std::ranges::find(built.kernels, name, &KernelFacts::name);
  if (found == built.kernels.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - built.kernels.begin());
}

bool Executable::has_variables() const {
  const Build& build = inputs->build;
  const bool allows_them = build.input != Build::Input::source ||
                           build.options.find("-cl-std=CL2") != std::string::npos ||
                           build.options.find("-cl-std=CL3") != std::string::npos;
  return allows_them && built.global_variables > 0;
}

NodeProgram* Executable::on(const PhysicalDevice& device) const {
  for (const auto& [at, program] : programs_) {
    if (at.get() == &device) return program.get();
  }
  return nullptr;
}

void Executable::add(const Member& member, std::shared_ptr<NodeProgram> program) {
  programs_.emplace_back(member.physical, std::move(program));
}

void Executable::follow_binding() {
  std::erase_if(programs_, [&](const auto& entry) {
    return std::ranges::count(binding->members, entry.first, &Member::physical) == 0;
  });
  for (KernelState& state : kernels_) state.record = nullptr;
}

void Executable::extend(const Member& member, std::function<void(std::string)> done) {
  build_on(member, *inputs,
           [self = shared_from_this(), member, done = std::move(done)](const NodeResult& result) {
             const std::string misfit = misfit_of(result, self->built);
             if (misfit.empty()) self->add(member, result.program);
             done(misfit);
           });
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

const analysis::SelfContained* Executable::self_contained(const std::string& kernel) {
  for (const auto& object : inputs->objects) {
    if (const auto* found = object->self_contained(kernel)) return found;
  }
  if (inputs->build.input != Build::Input::il) return nullptr;
  if (!self_contained_) self_contained_ = analysis::self_contained_kernels(inputs->build.content);
  const auto found = self_contained_->find(kernel);
  return found != self_contained_->end() ? &found->second : nullptr;
}

void build_on(const std::shared_ptr<Binding>& binding,
              const std::shared_ptr<const BuildInputs>& inputs,
              std::function<void(BuildResult)> done) {
  const std::size_t count = binding->members.size();
  const auto results = std::make_shared<std::vector<NodeResult>>(count);
  const auto conclude = std::make_shared<Job>(
      [binding, inputs, results, done = std::move(done), asked = binding->version()] {
        if (binding->repeat_if_outdated(asked, [=] { build_on(binding, inputs, done); })) return;
        done(joined(binding, inputs, *results));
      });
  const auto missing = std::make_shared<std::size_t>(count);
  for (std::size_t member = 0; member < count; ++member) {
    build_on(binding->members[member], *inputs, [=](NodeResult result) {
      (*results)[member] = std::move(result);
      if (--*missing == 0) (*conclude)();
    });
  }
}

std::shared_ptr<const OwnProgram> OwnProgram::start(const std::shared_ptr<Binding>& binding,
                                                    std::string source, std::string options) {
  BuildInputs inputs{{.input = Build::Input::source,
                      .stage = Build::Stage::build,
                      .content = std::move(source),
                      .options = std::move(options)}};
  auto program = std::make_shared<OwnProgram>();
  build_on(binding, std::make_shared<BuildInputs>(std::move(inputs)),
           [program](BuildResult result) {
             program->result = std::move(result);
             program->built->seal();
           });
  return program;
}

}  // namespace vcl::icd
