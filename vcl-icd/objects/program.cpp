#include "vcl-icd/objects/program.hpp"

#include "vcl-icd/executor/store.hpp"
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

}  // namespace

Executable::Executable(Link& on, ProgramId named, Built facts)
    : link(on), id(named), built(std::move(facts)) {
  for (const KernelFacts& kernel : built.kernels) sent_.emplace_back(kernel.parameters.size());
}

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
  static ProgramId last{};
  const auto answered = [self = share(), ended = std::move(request.ended)] {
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

  for (Target* target : request.targets) {
    build.program = take_next(last);
    build.device = target->device->id();
    if (input_ == Build::Input::binary) build.content = target->given.native;
    build.objects.clear();
    for (Program* object : request.objects) {
      build.objects.push_back(object->target(*target->device).executable->id);
    }
    const auto on_answer = [this, target, answered, id = build.program,
                            stage = request.stage](Answer&& answer) {
      take(*target, id, stage, std::move(answer));
      answered();
    };
    const Outcome asked = prepared.failed() ? prepared : attempt([&] {
      context_->binding(*target->device)->link().ask(build, on_answer);
    });
    if (asked.failed()) on_answer({.status = asked.status, .cause = asked.cause});
  }
  answered();
}

void Program::take(Target& target, ProgramId id, Build::Stage stage, Answer&& answer) const {
  auto* built = std::get_if<Built>(&answer.content);
  target.error = built != nullptr ? built->status : answer.status;
  target.log = built != nullptr ? source::restore_log(built->log) : answer.cause + '\n';
  target.executable = nullptr;
  target.status = CL_BUILD_ERROR;
  if (built == nullptr || target.error != CL_SUCCESS) {
    return context_->binding(*target.device)->link().post(Release{id});
  }

  recall_parameters(built->kernels, target.given.kernels);
  target.executable = std::make_shared<Executable>(context_->binding(*target.device)->link(), id,
                                                   std::move(*built));
  target.status = stage == Build::Stage::load ? CL_BUILD_NONE : CL_BUILD_SUCCESS;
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
  std::size_t waiting = 0;
  cl_int error = CL_SUCCESS;
  for (const Target& target : targets_) {
    if (!target.executable || target.executable->binary || input_ == Build::Input::built_in)
      continue;
    if (input_ == Build::Input::binary && target.status == CL_BUILD_NONE) {
      target.executable->binary = target.given.native;
      continue;
    }
    ++waiting;
    target.executable->link.ask(GetBinary{target.executable->id},
                                [&, executable = target.executable](Answer&& answer) {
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

  std::vector<std::string> all;
  all.reserve(targets_.size());
  for (const Target& target : targets_) {
    all.push_back(target.executable ? target.executable->binary.value_or("") : "");
  }
  return all;
}

}  // namespace vcl::icd
