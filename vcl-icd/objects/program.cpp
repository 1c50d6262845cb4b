#include "vcl-icd/objects/program.hpp"

#include "vcl-icd/executor/store.hpp"
#include "vcl-icd/objects/analysis.hpp"
#include "vcl-icd/session/client_cache.hpp"
#include "vcl-icd/session/runtime.hpp"
#include "vcl-icd/source/bundle.hpp"

namespace vcl::icd {
namespace {

/// A driver may describe no arguments of a program that it loaded, or only some.
void recall_parameters(std::vector<KernelFacts>& kernels, const std::vector<KernelFacts>& stored) {
  for (KernelFacts& kernel : kernels) {
    const auto known = std::ranges::find(stored, kernel.name, &KernelFacts::name);
    if (known == stored.end() || known->parameters.size() != kernel.parameters.size()) continue;
    kernel.parameters = known->parameters;
    kernel.attributes = known->attributes;
  }
}

void take(Program::Target& target, Build::Stage stage, const BuildResult& result) {
  target.error = result.error;
  target.log = source::restore_log(result.log);
  target.executable = result.executable;
  target.is_vouched_for = false;
  target.status = CL_BUILD_ERROR;
  if (!target.executable) return;
  recall_parameters(target.executable->built.kernels, target.given.kernels);
  target.status = stage == Build::Stage::load ? CL_BUILD_NONE : CL_BUILD_SUCCESS;
}

/// The client remembers which executable binaries each model of device has made or taken.
std::string binary_key(const Program::Target& target, const std::string& binary) {
  return "binary " + target.device->model() + '\0' + binary;
}

/// Releases the lock.
void vouch_for(const Program::Target& target, const std::string& binary) {
  if (target.binary_type() != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) return;
  const std::string key = binary_key(target, binary);
  runtime().unlocked([&] {
    if (const FileCache cache = answer_cache(); !cache.find(key)) cache.store(key, "");
  });
}

/// The driver's own, unless the merged device needs more.
std::string binary_of(const Program::Target& target, const Context& context) {
  const Executable* executable = target.executable.get();
  if (!target.is_vouched_for && (executable == nullptr || !executable->binary)) return "";
  if (target.given.source) return wrap_binary(target.given);
  if (target.is_vouched_for) return target.given.native;
  if (!target.device->is_merged() || !executable->analysis) return *executable->binary;
  return wrap_binary({*executable->binary, executable->built.kernels,
                      context.binding(*target.device)->members.front().device->model(),
                      executable->analysis->source()});
}

/// Only a build from source can be analysed. Null if there is none.
const Build* source_of(const Program::Target& target, const Build& build) {
  if (build.stage != Build::Stage::build) return nullptr;
  if (build.input == Build::Input::source) return &build;
  return target.given.source ? &*target.given.source : nullptr;
}

}  // namespace

Program::Program(Context& context, const DeviceList& devices, Build::Input input,
                 std::string content)
    : context_(context.share()), input_(input), content_(std::move(content)) {
  for (const auto& device : devices) targets_.push_back({device});
}

Program::Target& Program::target(const Device& device) {
  const auto found = std::ranges::find_if(
      targets_, [&](const Target& target) { return target.device.get() == &device; });
  require(found != targets_.end(), CL_INVALID_DEVICE);
  return *found;
}

/// What is the same for every device. It reads the client's headers, and so needs no lock.
Build Program::prepare(const Request& request) const {
  Build build{
      .input = input_, .stage = request.stage, .content = content_, .options = request.options};
  if (input_ != Build::Input::source) return build;
  source::Bundle bundle = source::make_bundle({content_, request.options, request.headers});
  build.content = std::move(bundle.build.source);
  build.options = std::move(bundle.build.options);
  build.headers = std::move(bundle.build.embedded_headers);
  build.files = std::move(bundle.files);
  build.complete = bundle.complete;
  return build;
}

void Program::start(Request request) {
  const Job answered = [self = share(), ended = std::move(request.ended)] {
    if (--self->unanswered_ == 0 && ended) ended();
  };
  unanswered_ = request.targets.size() + 1;
  for (Target* target : request.targets) {
    target->status = CL_BUILD_IN_PROGRESS;
    target->options = request.options;
  }

  Build build;
  Outcome prepared;
  if (input_ == Build::Input::source) {
    runtime().unlocked([&] { prepared = attempt([&] { build = prepare(request); }); });
  } else {
    build = prepare(request);
  }
  build.constants = constants;

  std::map<std::string, std::shared_ptr<ProgramAnalysis>> by_model;
  for (Target* target : request.targets) {
    if (prepared.failed()) {
      take(*target, request.stage, {prepared.status, prepared.cause + '\n'});
      answered();
      continue;
    }
    const auto [known, is_first] = by_model.try_emplace(target->device->model());
    if (is_first) known->second = analysis_for(*target, request, build);
    start_on(*target, request, build, known->second, answered);
  }
  answered();
}

void Program::load(const std::vector<Target*>& targets) {
  std::vector<Target*> unknown;
  for (Target* target : targets) {
    const std::string key = binary_key(*target, target->given.native);
    runtime().unlocked([&] { target->is_vouched_for = answer_cache().find(key).has_value(); });
    if (!target->is_vouched_for) unknown.push_back(target);
  }
  start({Build::Stage::load, unknown});
  settle();
  for (const Target* target : unknown) {
    if (!target->given.source) vouch_for(*target, target->given.native);
  }
}

std::shared_ptr<ProgramAnalysis> Program::analysis_for(const Target& target, const Request& request,
                                                       const Build& build) const {
  const Build* source = source_of(target, build);
  const bool is_of_use =
      target.device->is_merged() || context_->devices().size() > 1 || context_->guardian;
  if (source == nullptr || !is_of_use) return nullptr;
  ProgramAnalysis::Bindings bindings;
  for (const Target* other : request.targets) {
    if (other->device->model() != target.device->model()) continue;
    bindings.push_back(context_->binding(*other->device));
  }
  // Under `auto`, most programs never need the nodes' word.
  const bool is_lazy = target.device->is_merged() && settings().merge == Merging::automatic;
  return ProgramAnalysis::start(*source, *target.device, std::move(bindings), is_lazy);
}

void Program::start_on(Target& target, const Request& request, const Build& build,
                       const std::shared_ptr<ProgramAnalysis>& analysis,
                       const Job& answered) const {
  const auto inputs = std::make_shared<BuildInputs>(BuildInputs{build, target.given});
  for (Program* object : request.objects) {
    inputs->objects.push_back(object->target(*target.device).executable);
  }
  build_on(context_->binding(*target.device), inputs,
           [&target, stage = request.stage, analysis, answered](BuildResult result) {
             const StepRef awaited =
                 analysis && result.executable ? analysis->awaited_by_build() : nullptr;
             after(awaited, [&target, stage, analysis, answered, result = std::move(result)] {
               if (result.executable) result.executable->analysis = analysis;
               take(target, stage, result);
               answered();
             });
           });
}

void Program::settle() {
  const auto self = share();
  runtime().wait_until([this] { return !building(); });
}

std::vector<std::string> Program::kernel_names() {
  settle();
  std::optional<std::vector<std::string>> common;
  for (const Target& target : targets_) {
    if (!target.runnable()) continue;
    std::vector<std::string> names;
    for (const KernelFacts& kernel : target.executable->built.kernels) {
      if (!common || std::ranges::count(*common, kernel.name) > 0) names.push_back(kernel.name);
    }
    common = std::move(names);
  }
  if (!common) throw ClError(CL_INVALID_PROGRAM_EXECUTABLE);
  return std::move(*common);
}

std::vector<std::string> Program::binaries() {
  settle();
  std::vector<std::pair<const Target*, std::shared_ptr<Executable>>> asked;
  std::size_t waiting = 0;
  cl_int error = CL_SUCCESS;
  for (const Target& target : targets_) {
    if (!target.executable || target.executable->binary || input_ == Build::Input::built_in)
      continue;
    if (input_ == Build::Input::binary && (target.status == CL_BUILD_NONE || target.given.source)) {
      target.executable->binary = target.given.native;
      continue;
    }
    ++waiting;
    const std::shared_ptr<Executable> executable = target.executable;
    asked.emplace_back(&target, executable);
    executable->binding->ask(
        [executable](const PhysicalDevice& home) { return GetBinary{executable->on(home)->id}; },
        [&, executable](Answer&& answer) {
          --waiting;
          if (auto* native = std::get_if<std::string>(&answer.content)) {
            executable->binary = std::move(*native);
          } else {
            error = answer.status;
          }
        });
  }
  runtime().wait_until([&] { return waiting == 0; });
  require(error == CL_SUCCESS, error);
  for (const auto& [target, executable] : asked)
    vouch_for(*target, executable->binary.value_or(""));

  std::vector<std::string> all;
  all.reserve(targets_.size());
  for (const Target& target : targets_) all.push_back(binary_of(target, *context_));
  return all;
}

}  // namespace vcl::icd
