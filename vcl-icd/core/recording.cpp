#include "vcl-icd/core/recording.hpp"

namespace vcl::icd {

/// Room is kept for the ends of the open loops.
void Recording::require_room(std::size_t more) const {
  if (instructions_.size() + open_loops_ + more <= Sequence::max_instructions) return;
  throw ClError(CL_OUT_OF_RESOURCES, "a sequence has reached its limit of instructions");
}

std::uint32_t Recording::name(const std::shared_ptr<Memory>& memory) {
  const auto [entry, fresh] = names_.try_emplace(memory.get(), objects_.size());
  if (fresh) objects_.push_back(memory);
  return entry->second;
}

/// Old bytes are not needed where the first access is sure to overwrite them.
void Recording::note(Access access) {
  access.reads = access.reads || !certain_;
  const auto [entry, fresh] = noted_.try_emplace({access.store, access.box}, accesses_.size());
  if (fresh) accesses_.push_back(access);
  Access& noted = accesses_[entry->second];
  noted.writes |= access.writes;
  noted.suspicion = std::max(noted.suspicion, access.suspicion);
}

instruction::Part Recording::use(const Portion& portion, bool reads, bool writes) {
  note({&portion.memory->store(), portion.box, reads, writes});
  Box within = portion.box;
  within.offset -= portion.memory->offset();
  return {name(portion.memory), within};
}

void Recording::add(const LaunchRequest& request, std::vector<instruction::Increment> steps) {
  require_room();
  for (const instruction::Increment& step : steps) {
    require(step.index < request.arguments.size(), CL_INVALID_ARG_INDEX);
    const auto* bytes = std::get_if<std::string>(&request.arguments[step.index].value);
    const auto kind =
        request.executable->built.kernels[request.launch.kernel].parameters[step.index].kind;
    require(
        bytes != nullptr && bytes->size() == size_of(step.amount) && kind != ParameterKind::buffer,
        CL_INVALID_ARG_SIZE);
    const auto first = std::ranges::find(steps, step.index, &instruction::Increment::index);
    require(step.loop < open_loops_ && step.amount.index() == first->amount.index(),
            CL_INVALID_VALUE);
  }
  if (request.empty()) return;

  instruction::Run run{.launch = request.launch, .increments = std::move(steps)};
  for (const auto& [value, memory] : request.arguments) {
    if (memory)
      run.objects.push_back({static_cast<std::uint32_t>(run.values.size()), name(memory)});
    run.values.push_back(memory ? ArgumentValue() : value);
  }
  // A kernel may read through one argument what it discards through another.
  for (const bool reads : {true, false}) {
    for (const Access& access : request.accesses) {
      if (access.reads == reads) note(access);
    }
  }
  executables_.insert(request.executable);
  instructions_.emplace_back(std::move(run));
}

void Recording::add(const CopyRequest& request) {
  require_room();
  if (request.empty()) return;
  instructions_.emplace_back(
      instruction::Copy{use(request.from, true, false), use(request.to, false, true)});
}

void Recording::add(const FillRequest& request) {
  require_room();
  if (request.empty()) return;
  instructions_.emplace_back(instruction::Fill{use(request.to, false, true), request.pattern});
}

void Recording::add(const FillImageRequest& request) {
  require_room();
  instructions_.emplace_back(
      instruction::FillImage{use(request.to, false, true).object, request.fill});
}

void Recording::begin_loop(std::uint64_t turns) {
  require_room(2);
  if (open_loops_ == Sequence::max_depth) {
    throw ClError(CL_OUT_OF_RESOURCES, "a sequence's loops are nested to their limit");
  }
  ++open_loops_;
  certain_ = certain_ && turns > 0;
  instructions_.emplace_back(instruction::Loop{turns});
}

void Recording::end_loop(const std::optional<Portion>& count) {
  require(open_loops_ > 0, CL_INVALID_OPERATION);
  --open_loops_;
  instruction::EndLoop end;
  if (count) end.count = use(*count, false, true);
  instructions_.emplace_back(end);
}

void Recording::swap(const std::shared_ptr<Memory>& first, const std::shared_ptr<Memory>& second) {
  require_room();
  certain_ = false;
  instructions_.emplace_back(instruction::Swap{use({first, first->whole()}, true, true).object,
                                               use({second, second->whole()}, true, true).object});
}

void Recording::exit_if(const Portion& number, Comparison comparison, Number value) {
  require_room();
  certain_ = false;
  instructions_.emplace_back(instruction::ExitIf{use(number, true, false), comparison, value});
}

}  // namespace vcl::icd
