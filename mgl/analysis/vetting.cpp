#include "mgl/analysis/vetting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "mgl/analysis/expansion.hpp"

namespace MGL::detail {
namespace {

bool is_written_through_another(const Stage& stage, const Use& use) {
  bool found = false;
  stage.for_each_use([&](const Use& other) {
    found |= other.writes() && other.storage == use.storage && other.bytes == use.bytes;
  });
  return found;
}

bool can_write(const Use& use, std::size_t parts) {
  if (use.storage->read_only) return false;
  return use.partition ? !use.partition->find_write_fault(parts) : parts == 1;
}

Access inferred_access(const Reach& reach) {
  if (!reach.writes) return INPUT;
  if (reach.reads) return INOUT;
  return reach.covers && reach.surely_writes ? OVERWRITE : OUTPUT;
}

/// What the kernel only may write stays an input under Options::check, which then watches it.
void correct_access(const Stage& stage, std::size_t index, Use& use, const Reach& reach,
                    std::size_t parts, const Vetting& vetting) {
  if (vetting.scatters && !use.stated && use.access == INOUT && !stage.analysis->is_opaque())
    use.access = inferred_access(reach);
  if (use.access == OVERWRITE && !reach.covers) use.access = OUTPUT;
  if (use.writes() && reach.reads) use.access = INOUT;
  if (use.writes() || !reach.writes) return;
  if (reach.surely_writes && !is_written_through_another(stage, use)) {
    throw Error(
        ERROR_INPUT_WRITTEN,
        fmt::format("{} is declared as input, but the kernel writes it; declare it as inout",
                    stage.analysis->describe(index)));
  }
  if (!vetting.checks && can_write(use, parts)) use.access = INOUT;
}

void correct_accesses(Stage& stage, const Inspection* inspection, std::size_t parts,
                      const Vetting& vetting) {
  for (std::size_t index = 0; index < stage.operands.size(); ++index) {
    auto* use = std::get_if<Use>(&stage.operands[index]);
    if (use == nullptr || use->reduction) continue;
    if (inspection != nullptr)
      correct_access(stage, index, *use, inspection->reaches[index], parts, vetting);
    if (inspection == nullptr && vetting.checks && use->access == OVERWRITE) use->access = OUTPUT;
  }
}

/// More parts than devices, if they would not fit otherwise and it helps.
std::size_t parts_that_fit(const Work& work, Mode mode, std::span<const DeviceInfo> devices) {
  std::uint64_t room = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t largest = room;
  for (const DeviceInfo& device : devices) {
    room = std::min(room, device.memory / 5 * 4);
    largest = std::min(largest, device.max_allocation);
  }
  for (const Stage& stage : work.stages) {
    std::uint64_t total = 0;
    stage.for_each_use([&](const Use& use) { total += use.bytes.size(); });
    if (!stage.reduces() && total <= std::min(room, largest)) continue;
    const auto memory_for = [&](std::size_t parts) {
      Mode tried = mode;
      tried.parts = parts;
      return stage.analysis->inspect(stage, tried)->expansion->memory();
    };
    for (auto need = memory_for(mode.parts); need.first > room || need.second > largest;
         mode.parts *= 2) {
      const auto smaller = 2 * mode.parts <= most_parts ? memory_for(2 * mode.parts) : need;
      if (smaller.first > need.first / 10 * 9) break;
      need = smaller;
    }
  }
  return mode.parts;
}

Mode mode_for(const Work& work, const Vetting& vetting) {
  const Mode as_given{.parts = work.parts};
  bool has_handlers = work.parts > 1;
  work.for_each_use([&](const Use& use) { has_handlers |= use.partition || use.image; });
  const bool is_analysed = std::ranges::all_of(work.stages, &Stage::analysis);
  if (!is_analysed && std::ranges::any_of(work.stages, &Stage::reduces)) {
    throw Error(ERROR_BUILD,
                "a reduction needs the kernel's analysis, and there is none; install the package "
                "vcl-analyser, and use no macro that differs between compilers");
  }
  if (has_handlers || !is_analysed) return as_given;

  Mode mode{.kind = Mode::Kind::windowed};
  const bool is_single = work.stages.size() == 1;
  const Stage& first = work.stages.front();
  const Mode whole =
      vetting.shares_slices && is_single && !vetting.repeats && !has_partial_overlap(first)
          ? mode
          : as_given;
  if (!vetting.scatters) return whole;
  if (vetting.along) mode.along = static_cast<std::uint8_t>(*vetting.along);
  mode.parts = vetting.parts;
  if (mode.parts == 0) {
    mode.may_recut = true;
    mode.parts = std::max(vetting.devices.size(), vetting.checks ? parts_when_checking : 1);
    const std::size_t enough = parts_that_fit(work, mode, vetting.devices);
    mode.may_recut = std::exchange(mode.parts, enough) == enough;
  }
  const auto splits = [&](const Stage& stage) {
    return stage.analysis->inspect(stage, mode)->splits;
  };
  return mode.parts > 1 && std::ranges::any_of(work.stages, splits) ? mode : whole;
}

}  // namespace

void vet(Work& work, const Vetting& vetting) {
  work.keeps_cut = vetting.checks;
  const Mode mode = mode_for(work, vetting);
  boost::container::small_vector<std::shared_ptr<const Inspection>, 1> inspections;
  bool expands = false;
  for (Stage& stage : work.stages) {
    const auto& inspection = inspections.emplace_back(
        stage.analysis != nullptr ? stage.analysis->inspect(stage, mode) : nullptr);
    correct_accesses(stage, inspection.get(), work.parts, vetting);
    if (inspection && inspection->mistake) throw Error(*inspection->mistake);
    expands |= inspection && inspection->expansion;
  }
  const auto fails = [&](const auto& inspection) {
    return inspection && inspection->expansion &&
           !vetting.builds(inspection->expansion->rewritten());
  };
  if (!expands || (std::ranges::none_of(work.stages, &Stage::reduces) &&
                   std::ranges::any_of(inspections, fails)))
    return;

  Expansion::Stages stages;
  for (std::size_t index = 0; index < inspections.size(); ++index) {
    if (inspections[index] && inspections[index]->expansion) {
      inspections[index]->expansion->apply(std::move(work.stages[index]), stages);
    } else {
      stages.push_back(std::move(work.stages[index]));
    }
  }
  work.stages = std::move(stages);
  work.parts = mode.parts;
}

}  // namespace MGL::detail
