#include "vcl-icd/objects/recording.hpp"

namespace vcl::icd {

/// Room is kept for the ends of the open loops.
void Recording::require_room(std::size_t more) const {
  if (instructions_.size() + open_loops_ + more <= Sequence::max_instructions) return;
  throw ClError(CL_OUT_OF_RESOURCES, "a sequence has reached its limit of instructions");
}

std::uint32_t Recording::name(const std::shared_ptr<Memory>& memory) {
  const auto [entry, fresh] = names_.try_emplace(memory.get(), footprint_.objects.size());
  if (fresh) footprint_.objects.push_back({memory, memory->span()});
  return entry->second;
}

/// Old bytes are not needed where the first access is sure to overwrite them.
void Recording::note(Footprint::Access access) {
  auto& accesses = footprint_.accesses;
  access.reads = access.reads || !certain_;
  const auto [entry, fresh] = noted_.try_emplace({access.object, access.box}, accesses.size());
  if (fresh) accesses.push_back(access);
  Footprint::Access& noted = accesses[entry->second];
  noted.writes |= access.writes;
  noted.suspicion = std::max(noted.suspicion, access.suspicion);
}

instruction::Part Recording::use(const Portion& portion, bool reads, bool writes) {
  note({name(portion.memory), portion.box, reads, writes});
  Box within = portion.box;
  within.offset -= portion.memory->offset();
  return {name(portion.memory), within};
}

void Recording::add(const LaunchRequest& request, std::vector<instruction::Increment> steps) {
  require_room();
  for (const instruction::Increment& step : steps) {
    require(step.index < request.arguments.size(), CL_INVALID_ARG_INDEX);
    const auto* bytes = std::get_if<std::string>(&request.arguments[step.index]);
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
  for (const ArgumentValue& value : request.arguments) {
    const bool is_object = std::holds_alternative<View>(value);
    if (is_object) {
      run.objects.push_back({static_cast<std::uint32_t>(run.values.size()),
                             name(request.footprint.objects[run.objects.size()].memory)});
    }
    run.values.push_back(is_object ? ArgumentValue() : value);
  }
  // A kernel may read through one argument what it discards through another.
  for (const bool reads : {true, false}) {
    for (Footprint::Access access : request.footprint.accesses) {
      access.object = name(request.footprint.objects[access.object].memory);
      if (access.reads == reads) note(access);
    }
  }
  reached_kinds_ |= request.reached_kinds;
  executables_.push_back(request.executable);
  instructions_.emplace_back(std::move(run));
}

void Recording::add(const CopyRequest& request) {
  require_room();
  if (request.empty()) return;
  instructions_.emplace_back(
      instruction::Copy{use(request.from, true, false), use(request.to, false, true)});
}

void Recording::add(const DriverRequest& request) {
  require_room();
  if (request.empty()) return;
  const Footprint& written = request.footprint;
  const instruction::Part target =
      use({written.objects.front().memory, written.accesses.front().box}, false, true);
  if (const auto* fill = std::get_if<Fill>(&request.action)) {
    instructions_.emplace_back(instruction::Fill{target, fill->pattern});
  } else {
    instructions_.emplace_back(
        instruction::FillImage{target.object, std::get<FillImage>(request.action)});
  }
}

// The first launch may come before an instruction that overwrites them, so their bytes are needed.
void Recording::add_reach(const Footprint& reach) {
  for (Footprint::Access access : reach.accesses) {
    access.object = name(reach.objects[access.object].memory);
    footprint_.accesses.push_back(access);
  }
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

void Recording::send(std::uint32_t peer, const Portion& source) {
  require_room();
  peers_.insert(peer);
  instructions_.emplace_back(instruction::Send{peer, use(source, true, false)});
}

void Recording::receive(std::uint32_t peer, const Portion& target) {
  require_room();
  peers_.insert(peer);
  instructions_.emplace_back(instruction::Receive{peer, use(target, false, true)});
}

std::vector<Instruction> Recording::instructions_for(const PhysicalDevice& device) const {
  std::vector<Instruction> named = instructions_;
  auto executable = executables_.begin();
  for (Instruction& instruction : named) {
    if (auto* run = std::get_if<instruction::Run>(&instruction)) {
      (*executable++)->on(device)->address(run->launch);
    }
  }
  return named;
}

Recording Recording::on_other_memory(
    const std::function<std::shared_ptr<Memory>(Memory&)>& replace) const {
  Recording copy;
  copy.instructions_ = instructions_;
  copy.executables_ = executables_;
  copy.footprint_ = footprint_;
  for (Footprint::Object& object : copy.footprint_.objects) object.memory = replace(*object.memory);
  return copy;
}

}  // namespace vcl::icd
