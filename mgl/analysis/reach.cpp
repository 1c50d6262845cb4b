#include "mgl/analysis/reach.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dataflow/region_map.hpp"
#include "kernel-analysis/ranges/footprint.hpp"
#include "mgl/core/repartition.hpp"

namespace MGL::detail {
namespace {

using Touches = std::vector<analysis::Touch>;

/// Where buffers are placed, so that an access before one has an address too.
constexpr std::uint64_t origin = most_bytes;
constexpr std::size_t most_parts_examined = 64;

constexpr std::string_view halo_remedy =
    "give its handler a wider or periodic halo, or leave the handlers out and let MGL find the "
    "ranges: Scatter(kernel, grid, ...)";

bool writes(const analysis::Touch& touch) { return touch.access->effect != analysis::Effect::read; }

Touches touches_of(const KernelAnalysis& kernel, const analysis::Invocation& launch,
                   analysis::Slab slab) {
  return analysis::footprint(kernel.summary, launch, slab, origin);
}

/// Bounds that are not exact for a whole launch, as those of a triangle, often are for its ends.
void add_ends(const KernelAnalysis& kernel, const analysis::Invocation& launch, Touches& touches) {
  const auto may_overrun = [&](const analysis::Touch& touch) {
    const std::uint32_t parameter = touch.access->parameter;
    return !touch.is_exact && !kernel.facts[parameter].follows_data;
  };
  if (std::ranges::none_of(touches, may_overrun)) return;
  for (std::uint8_t axis = 0; axis < launch.grid.dimensions; ++axis) {
    const std::uint64_t groups = launch.grid.groups(axis);
    for (const std::uint64_t group : {std::uint64_t{0}, groups - 1}) {
      std::ranges::copy_if(touches_of(kernel, launch, {axis, {group, group + 1}}),
                           std::back_inserter(touches), &analysis::Touch::is_exact);
    }
  }
}

/// One part of a stage, and what it touches.
class PartExaminer {
 public:
  PartExaminer(const KernelAnalysis& kernel, const Stage& stage, std::size_t part,
               const analysis::Invocation& launch)
      : kernel_(kernel),
        stage_(stage),
        part_(part),
        touches_(touches_of(kernel, launch, analysis::Slab::all_of(launch.grid))) {
    add_ends(kernel, launch, touches_);
  }

  void add_to(std::vector<Reach>& reaches) const {
    for (const analysis::Touch& touch : touches_) {
      Reach& reach = reaches[touch.access->parameter];
      const std::uint64_t end = std::max(touch.box.end(), origin) - origin;
      reach.reads |= touch.access->effect != analysis::Effect::write;
      reach.writes |= writes(touch);
      reach.surely_writes |= writes(touch) && touch.is_exact;
      reach.end = std::max(reach.end, end);
      if (touch.is_exact) reach.sure_end = std::max(reach.sure_end, end);
      const auto begin = static_cast<std::int64_t>(touch.box.offset - origin);
      reach.begin = std::min(reach.begin.value_or(begin), begin);
      if (touch.is_exact) reach.sure_begin = std::min(reach.sure_begin.value_or(begin), begin);
    }
    for (std::size_t index = 0; index < reaches.size(); ++index) {
      if (use_at(index) != nullptr) reaches[index].covers &= covers(index);
    }
  }

  [[nodiscard]] std::optional<Error> find_overrun() const {
    // Work-items in a halo read beyond it, and what they write is thrown away.
    const bool computes_halo = std::ranges::any_of(touches_, [&](const analysis::Touch& touch) {
      const Layout layout = layout_of(touch.access->parameter);
      return writes(touch) && layout.has_halo() && layout.write.size != 0 &&
             !layout.write.local().moved(origin).hull().contains(touch.box.hull());
    });
    for (const analysis::Touch& touch : touches_) {
      const std::uint64_t size = layout_of(touch.access->parameter).size;
      if (!touch.is_exact || (computes_halo && !writes(touch))) continue;
      if (!Range{origin, origin + size}.contains(touch.box.hull())) return overrun(touch, size);
    }
    return std::nullopt;
  }

  /// A handler whose elements are several of the array's, with a kernel that takes them for one.
  [[nodiscard]] std::optional<Error> find_wrong_element(const std::vector<Reach>& reaches) const {
    for (std::size_t index = 0; index < reaches.size(); ++index) {
      const Use* use = use_at(index);
      const std::size_t cut = use != nullptr && use->partition ? use->partition->element_size : 0;
      if (cut == 0 || use->element.size == 1 || cut <= use->element.size) continue;
      const Reach& reach = reaches[index];
      if (reach.end == reach.sure_end &&
          reach.end * cut == layout_of(index).size * use->element.size) {
        return Error(ERROR_SCATTER,
                     wrong_element_size(kernel_.describe(index), cut, use->element.size));
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Use* use_at(std::size_t index) const {
    return std::get_if<Use>(&stage_.operands[index]);
  }

  [[nodiscard]] Layout layout_of(std::size_t index) const {
    Share whole;
    return use_at(index)->share(part_, whole).layout;
  }

  [[nodiscard]] bool covers(std::size_t index) const {
    const dataflow::Segment target = layout_of(index).write;
    if (target.size == 0) return true;
    const Box wanted = target.local();
    dataflow::RegionMap<bool> written;
    for (const analysis::Touch& touch : touches_) {
      if (!touch.is_certain || touch.access->parameter != index || touch.box.offset < origin)
        continue;
      const Box box = touch.box.moved(0 - origin);
      if (box.contiguous() && box.hull().contains(wanted.hull())) return true;
      // Many narrow rows, as those of a field in an array of structs, are not worth adding up.
      if (box.rows * box.slices > 1024 && box.width < 64) continue;
      written.align(box);
      written.overwrite(box, [](bool& is_written) { is_written = true; });
    }
    written.align(wanted);
    return written.all_of(wanted, [](const Box&, bool is_written) { return is_written; });
  }

  [[nodiscard]] Error overrun(const analysis::Touch& touch, std::uint64_t size) const {
    const std::uint32_t index = touch.access->parameter;
    const bool is_before = touch.box.offset < origin;
    const std::string what =
        fmt::format("the kernel {} up to {} bytes {} ({})", writes(touch) ? "writes" : "reads",
                    is_before ? origin - touch.box.offset : touch.box.end() - origin - size,
                    is_before ? "before their start" : "past their end", touch.access->place);
    if (use_at(index)->is_divided()) {
      return {ERROR_SCATTER, fmt::format("{}: a sub-task holds {} bytes of it, and {}; {}",
                                         kernel_.describe(index), size, what, halo_remedy)};
    }
    return {ERROR_RANGE, fmt::format("{} has {} bytes, and {}; pass more data or fewer work-items, "
                                     "or test the index in the kernel",
                                     kernel_.describe(index), size, what)};
  }

  const KernelAnalysis& kernel_;
  const Stage& stage_;
  std::size_t part_;
  Touches touches_;
};

std::optional<Stage> recut(const Stage& stage, const Cut& cut) {
  Work work{.stages = {stage}};
  if (!Repartition(cut).apply(work)) return std::nullopt;
  return std::move(work.stages.front());
}

/// A kernel that tests for the edges of its tile stays within it, halo or no halo. So this asks
/// what the work-items of one part would read if the launch were not divided.
std::optional<Error> find_missing_halo(const KernelAnalysis& kernel, const Stage& stage,
                                       const Cut& cut, std::size_t part) {
  const std::optional<Stage> whole = recut(stage, {1});
  const auto launch = whole ? kernel.invocation_of(*whole, 0, origin) : std::nullopt;
  if (!launch) return std::nullopt;
  std::optional<Range> items;
  std::vector<std::optional<Range>> held(stage.operands.size());
  for (std::size_t index = 0; index < held.size(); ++index) {
    const auto* use = std::get_if<Use>(&stage.operands[index]);
    if (use == nullptr || !use->is_divided()) continue;
    const auto stripe = use->partition->source->stripe(cut, part);
    if (!stripe) return std::nullopt;
    if (!items) items = stripe->items;
    held[index] = Box::of(stripe->bytes).moved(origin).hull();
  }
  const auto axis = static_cast<std::uint8_t>(launch->grid.dimensions - 1);
  const std::uint64_t group = launch->grid.local.at(axis);
  if (!items || items->begin % group != 0 || items->end % group != 0) return std::nullopt;

  std::optional<Error> found;
  for (const auto& touch :
       touches_of(kernel, *launch, {axis, {items->begin / group, items->end / group}})) {
    const std::optional<Range>& bytes = held[touch.access->parameter];
    if (!bytes || !touch.is_exact || bytes->contains(touch.box.hull())) continue;
    if (writes(touch)) return std::nullopt;  // its work-items are not where their ids say
    found = Error(
        ERROR_SCATTER,
        fmt::format("{}: the kernel reads beyond a sub-task's share and halo ({}), so its "
                    "result would depend on the number of devices; {}",
                    kernel.describe(touch.access->parameter), touch.access->place, halo_remedy));
  }
  return found;
}

std::optional<Error> try_another_cut(const KernelAnalysis& kernel, const Stage& stage) {
  const auto shape = divisible_shape(Work{.stages = {stage}});
  if (!shape) return std::nullopt;
  const std::size_t group =
      stage.grid.local_dimensions > 0 ? stage.grid.local.at(stage.grid.local_dimensions - 1) : 1;
  const std::size_t units = shape->units;
  const std::size_t third = units / group / 3 * group;
  if (third == 0) return std::nullopt;
  const Cut cut{3, {third, 2 * third, units}};
  const std::optional<Stage> divided = recut(stage, cut);
  for (std::size_t part = 0; divided && part < cut.parts; ++part) {
    const auto launch = kernel.invocation_of(*divided, part, origin);
    if (!launch) continue;
    if (auto overrun = PartExaminer(kernel, *divided, part, *launch).find_overrun()) return overrun;
    if (auto missing = find_missing_halo(kernel, stage, cut, part)) return missing;
  }
  return std::nullopt;
}

/// For a launch whose ranges cannot be evaluated.
std::vector<Reach> rough_reaches(const KernelAnalysis& kernel) {
  std::vector<Reach> reaches;
  reaches.reserve(kernel.facts.size());
  for (const KernelAnalysis::Facts& facts : kernel.facts) {
    reaches.push_back({.reads = facts.is_read,
                       .writes = facts.is_written,
                       .covers = false,
                       .follows_data = true,
                       .end = most_bytes});
  }
  return reaches;
}

}  // namespace

Inspection find_reaches(const KernelAnalysis& kernel, const Stage& stage, std::size_t parts) {
  Inspection inspection{.reaches = std::vector<Reach>(kernel.facts.size())};
  std::vector<Reach>& reaches = inspection.reaches;
  const std::size_t examined = std::min(parts, most_parts_examined);
  for (std::size_t count = 0; count < examined; ++count) {
    const std::size_t part = count * (parts - 1) / std::max<std::size_t>(examined - 1, 1);
    const auto launch = kernel.invocation_of(stage, part, origin);
    if (!launch && stage.grid_of(part).dimensions <= 3 && !stage.has_items(part)) {
      for (Reach& reach : reaches) reach.covers &= parts > 1;
      continue;
    }
    if (!launch) return {.reaches = rough_reaches(kernel)};
    const PartExaminer examiner(kernel, stage, part, *launch);
    examiner.add_to(reaches);
    if (!inspection.mistake && part == 0) inspection.mistake = examiner.find_wrong_element(reaches);
    if (!inspection.mistake) inspection.mistake = examiner.find_overrun();
  }
  for (std::size_t index = 0; index < reaches.size(); ++index) {
    reaches[index].follows_data = kernel.facts[index].follows_data;
  }
  if (!inspection.mistake) inspection.mistake = try_another_cut(kernel, stage);
  return inspection;
}

}  // namespace MGL::detail
