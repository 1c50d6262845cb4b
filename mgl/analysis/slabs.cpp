#include "mgl/analysis/slabs.hpp"

#include <algorithm>
#include <bit>

#include "kernel-analysis/ranges/footprint.hpp"

namespace MGL::detail {
namespace {

/// How many of the analysis's work-groups stay together.
std::uint64_t granule_in(const Grid& grid) {
  return grid.dimensions == 1 && grid.local_dimensions == 0 ? granule_of(grid.global[0]) : 1;
}

std::uint64_t bytes_in(const analysis::Boxes& boxes) {
  std::uint64_t bytes = 0;
  for (const Box& box : boxes) bytes += box.size();
  return bytes;
}

}  // namespace

std::size_t granule_of(std::size_t items) {
  return std::clamp<std::size_t>(std::bit_floor(items / 256), 1, 1024);
}

Slabs::Slabs(const KernelAnalysis& kernel, const Stage& stage, const Mode& mode)
    : kernel_(kernel),
      grid_(stage.grid),
      launch_(kernel.invocation_of(stage, 0)),
      is_exclusive_(has_partial_overlap(stage)) {
  for (std::size_t index = 0; index < stage.operands.size(); ++index) {
    const auto* use = std::get_if<Use>(&stage.operands[index]);
    const bool is_plain = use != nullptr && !use->reduction;
    sizes_.push_back(is_plain ? std::optional(use->bytes.size()) : std::nullopt);
    if (launch_ && !is_plain) launch_->arguments[index].object.reset();
  }
  if (!launch_ || is_exclusive_ || !kernel.summary.pinning.empty()) return;
  if (mode.parts == 1 && !mode.may_recut) return;

  double least = 0;
  for (std::uint8_t dimension = launch_->grid.dimensions; dimension-- > 0;) {
    if (mode.along.value_or(dimension) != dimension) continue;
    std::vector<std::size_t> contended;
    const auto cost = try_dimension(dimension, std::max<std::size_t>(mode.parts, 2), contended);
    // Near a tie the later dimension wins, so that the kernels of one program agree.
    if (!cost || (splits_ && *cost > 0.9 * least)) continue;
    splits_ = true;
    least = *cost;
    dimension_ = dimension;
    contended_ = std::move(contended);
  }
  for (const std::size_t index : contended_) {
    sizes_[index].reset();
    launch_->arguments[index].object.reset();
  }
}

std::vector<analysis::Slab> Slabs::slabs_of(const Cut& cut, std::uint8_t dimension) const {
  const std::uint64_t groups = launch_->grid.groups(dimension);
  const std::uint64_t granule = granule_in(grid_);
  const std::uint64_t granules = ((groups - 1) / granule) + 1;
  std::vector<analysis::Slab> slabs;
  for (std::uint64_t begin = 0; slabs.size() < cut.parts; begin = slabs.back().groups.end) {
    const std::size_t part = slabs.size();
    const long double share = cut.ends.empty() ? (part + 1.0L) / cut.parts
                                               : static_cast<long double>(cut.ends[part]) / units;
    const std::uint64_t end = std::llround(share * granules) * granule;
    slabs.push_back({dimension, {begin, std::min(end, groups)}});
  }
  return slabs;
}

analysis::Split Slabs::split(const analysis::Invocation& launch,
                             std::span<const analysis::Slab> slabs) const {
  std::vector<analysis::Slab> filled;
  std::ranges::remove_copy_if(slabs, std::back_inserter(filled), &Range::empty,
                              &analysis::Slab::groups);
  return analysis::split(kernel_.summary, launch, filled);
}

// The cost is that of the largest part. What it writes counts by its hull, since rows that are
// whole suit the next kernel best.
std::optional<double> Slabs::try_dimension(std::uint8_t dimension, std::size_t parts,
                                           std::vector<std::size_t>& contended) const {
  constexpr std::size_t most_tried = 32;
  const analysis::Split tried = split(*launch_, slabs_of({std::min(parts, most_tried)}, dimension));
  if (!tried.refusal.empty() || tried.parts.size() < 2) return std::nullopt;
  for (const analysis::Contention& contention : tried.contentions) {
    const auto is_it = [&](const analysis::Argument& argument) {
      return argument.object && argument.object->buffer == contention.buffer;
    };
    const analysis::Access* atomic = kernel_.facts[contention.parameter].atomic;
    if (atomic == nullptr || *sizes_[contention.parameter] % atomic->size != 0 ||
        std::ranges::count_if(launch_->arguments, is_it) > 1) {
      return std::nullopt;
    }
    contended.push_back(contention.parameter);
  }
  double most = 0;
  for (const analysis::Part& part : tried.parts) {
    double cost = 0;
    for (const analysis::Need& need : part.needs) {
      const Range written =
          analysis::hull_of(need.updated).hull(analysis::hull_of(need.overwritten));
      cost += static_cast<double>(bytes_in(need.read) + written.size());
    }
    most = std::max(most, cost);
  }
  return most;
}

std::optional<Slabs::Parts> Slabs::divide(const Cut& cut) const {
  Parts result{std::vector<Grid>(cut.parts, Grid(0))};
  std::vector<const analysis::Part*> parts(cut.parts);
  analysis::Split found;
  if (splits_) {
    const std::vector<analysis::Slab> slabs = slabs_of(cut, dimension_);
    found = split(*launch_, slabs);
    if (!found.refusal.empty() || !found.contentions.empty()) return std::nullopt;
    const std::uint64_t group = launch_->grid.local.at(dimension_);
    for (std::size_t part = 0, filled = 0; part < cut.parts; ++part) {
      const Range groups = slabs[part].groups;
      Grid& grid = result.grids[part] = grid_;
      grid.offset.at(dimension_) += static_cast<std::int64_t>(groups.begin * group);
      grid.global.at(dimension_) = static_cast<std::int64_t>(groups.size() * group);
      if (!groups.empty()) parts[part] = &found.parts[filled++];
    }
  } else {
    Grid none = grid_;
    none.global[0] = 0;
    std::ranges::fill(result.grids, none);
    result.grids.front() = grid_;
    if (launch_ && !is_exclusive_) {
      found = split(*launch_, std::array{analysis::Slab::all_of(launch_->grid)});
    } else {
      analysis::Part& all = found.parts.emplace_back();
      for (const std::optional<std::size_t>& size : sizes_) {
        all.needs.emplace_back();
        if (size.value_or(0) != 0) all.needs.back().updated = {Box::linear(0, *size)};
      }
    }
    parts.front() = &found.parts.front();
  }
  for (std::size_t argument = 0; argument < sizes_.size(); ++argument) {
    result.partitions.emplace_back();
    if (sizes_[argument])
      result.partitions.back().emplace(partition_of(argument, parts, result.grids));
  }
  return result;
}

// Arguments that are one buffer get one window, since a work-item may read what it has written.
Partition Slabs::partition_of(std::size_t argument, std::span<const analysis::Part* const> parts,
                              const std::vector<Grid>& grids) const {
  std::vector<std::size_t> aliases{argument};
  for (std::size_t other = 0; launch_ && other < sizes_.size(); ++other) {
    const auto& [a, b] =
        std::tie(launch_->arguments[argument].object, launch_->arguments[other].object);
    if (a && a == b) aliases.push_back(other);
  }
  std::vector<Share> shares(parts.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    Share& share = shares[part];
    share.grid = grids[part];
    if (parts[part] == nullptr) continue;
    const auto& [read, updated, overwritten] = parts[part]->needs[argument];
    for (const Box& box : read) share.touches.push_back({box, true, false});
    for (const Box& box : updated) share.touches.push_back({box, true, true});
    for (const Box& box : overwritten) share.touches.push_back({box, false, true});
    for (const std::size_t alias : aliases) {
      const Range hull = parts[part]->needs[alias].hull();
      if (!hull.empty()) share.hull = share.hull.hull(hull);
    }
    share.layout.size = share.hull.size();
  }
  Partition partition(std::move(shares));
  partition.is_windowed = true;
  if (is_exclusive_ || !launch_) return partition;
  for (const std::size_t alias : aliases) {
    partition.alignment = std::max(partition.alignment, kernel_.facts[alias].alignment);
  }
  return partition;
}

Range find_interior(const Stage& stage, std::size_t part, std::uint8_t dimension,
                    std::span<const analysis::Boxes> boxes) {
  const KernelAnalysis* kernel = stage.analysis;
  const auto launch = kernel != nullptr ? kernel->invocation_of(stage, part) : std::nullopt;
  if (!launch || !kernel->summary.pinning.empty() || stage.has_private_copies) return {};
  // Only a rewritten kernel is told of the whole grid.
  if (stage.rewritten == nullptr && (kernel->summary.grid_queries >> dimension & 1U) != 0)
    return {};

  const Grid own = stage.grid_of(part);
  const std::uint64_t group = launch->grid.local.at(dimension);
  const std::uint64_t first =
      (own.offset.at(dimension) - launch->grid.offset.at(dimension)) / group;
  const std::uint64_t groups = own.global.at(dimension) / group;
  const auto is_interior = [&](Range slab) {
    return std::ranges::none_of(
        analysis::footprint(kernel->summary, *launch,
                            {dimension, {first + slab.begin, first + slab.end}}),
        [&](const analysis::Touch& touch) {
          return touch.access->effect != analysis::Effect::read &&
                 analysis::may_overlap({touch.box}, boxes[touch.access->parameter]);
        });
  };
  for (std::uint64_t edge = granule_in(stage.split_dimension ? stage.grid : own);
       edge <= groups / 4; edge *= 2) {
    for (const Range slab :
         {Range{edge, groups}, Range{0, groups - edge}, Range{edge, groups - edge}}) {
      if (is_interior(slab)) return {slab.begin * group, slab.end * group};
    }
  }
  return {};
}

}  // namespace MGL::detail
