#include "mgl/analysis/kernel_analysis.hpp"

#include <fmt/format.h>
#include <mgl/reduction.hpp>

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernel-analysis/summary/build.hpp"
#include "mgl/analysis/expansion.hpp"
#include "mgl/analysis/reach.hpp"

namespace MGL::detail {
namespace {

constexpr std::size_t most_known = 4096;
constexpr std::size_t widest_alignment = 128;

void append_bytes(fmt::memory_buffer& key, const auto&... values) {
  const std::size_t size = key.size();
  key.resize(size + (sizeof values + ...));
  char* next = key.data() + size;
  ((next = static_cast<char*>(::mempcpy(next, &values, sizeof values))), ...);
}

/// The first argument that is the same memory as this one.
std::size_t first_alias(const Stage& stage, const Use& use) {
  return std::ranges::find_if(stage.operands,
                              [&](const Operand& operand) {
                                const auto* other = std::get_if<Use>(&operand);
                                return other != nullptr && other->storage == use.storage &&
                                       other->bytes == use.bytes;
                              }) -
         stage.operands.begin();
}

std::optional<analysis::Grid> grid_for(const Grid& grid, const analysis::KernelSummary& kernel) {
  const bool has_groups = grid.local_dimensions != 0;
  if (grid.dimensions < 1 || grid.dimensions > 3) return std::nullopt;
  // Without a work-group size the driver chooses one.
  if (has_groups ? grid.local_dimensions != grid.dimensions : kernel.sees_groups)
    return std::nullopt;
  analysis::Grid result{.dimensions = static_cast<std::uint8_t>(grid.dimensions)};
  for (std::size_t axis = 0; axis < result.dimensions; ++axis) {
    const std::int64_t local = has_groups ? grid.local.at(axis) : 1;
    const std::int64_t global = grid.global.at(axis);
    if (global <= 0 || local <= 0 || grid.offset.at(axis) < 0 || global % local != 0)
      return std::nullopt;
    result.global.at(axis) = global;
    result.local.at(axis) = local;
    result.offset.at(axis) = grid.offset.at(axis);
  }
  return result;
}

/// All that an Inspection depends on.
void write_key(const KernelAnalysis& kernel, const Stage& stage, const Mode& mode,
               fmt::memory_buffer& key) {
  const Grid& grid = stage.grid;
  append_bytes(key, mode.kind, mode.parts, mode.may_recut, mode.along.value_or(3), grid.dimensions,
               grid.local_dimensions, grid.global, grid.local, grid.offset,
               mode.kind == Mode::Kind::windowed && has_partial_overlap(stage));
  for (std::size_t index = 0; index < kernel.facts.size(); ++index) {
    if (const auto* use = std::get_if<Use>(&stage.operands[index])) {
      append_bytes(key, use->bytes.size(), use->element.size,
                   static_cast<std::uint16_t>(first_alias(stage, *use)), use->partition != nullptr,
                   use->reduction != nullptr);
      if (const Partition* partition = use->partition.get()) {
        append_bytes(key, partition->digest, partition->element_size,
                     partition->source && !partition->source->pinned);
      }
      if (const Reduction* reduction = use->reduction.get()) {
        fmt::format_to(fmt::appender(key), "{};{};{};{}", reduction->type, reduction->combine,
                       reduction->keeps_old, reduction->identity);
      }
    } else if (const auto* value = std::get_if<ValueArgument>(&stage.operands[index]);
               value != nullptr && kernel.facts[index].steers) {
      append_bytes(key, value->stepped, value->bytes.size());
      key.append(value->bytes);
    }
  }
}

}  // namespace

KernelAnalysis::KernelAnalysis(std::shared_ptr<const ProgramAnalysis> program,
                               const analysis::KernelSummary& kernel)
    : summary(kernel), facts(kernel.parameters.size()), program_(std::move(program)) {
  std::vector<analysis::NodeId> steering;
  std::vector<bool> is_mixed(facts.size());
  for (const analysis::Access& access : kernel.accesses) {
    Facts& known = facts[access.parameter];
    known.is_read |= access.effect != analysis::Effect::write;
    known.is_written |= access.effect != analysis::Effect::read;
    known.has_plain_accesses |= access.effect < analysis::Effect::ordered_atomic;
    known.follows_data |= access.size == 0 || analysis::follows_data(kernel, access.address[0]);
    known.alignment =
        std::clamp<std::size_t>(std::bit_ceil(access.size), known.alignment, widest_alignment);
    if (known.atomic == nullptr) known.atomic = &access;
    if (access.effect <= analysis::Effect::ordered_atomic ||
        access.effect != known.atomic->effect || access.size != known.atomic->size) {
      is_mixed[access.parameter] = true;
    }
    steering.insert(steering.end(), {access.guard, access.address[0]});
  }
  const std::vector<bool> steers = analysis::parameters_behind(kernel, std::move(steering));
  for (std::size_t index = 0; index < facts.size(); ++index) {
    facts[index].steers = steers[index];
    if (is_mixed[index]) facts[index].atomic = nullptr;
    if (is_opaque()) facts[index].alignment = widest_alignment;
  }
}

std::shared_ptr<const Inspection> KernelAnalysis::inspect(const Stage& stage,
                                                          const Mode& mode) const {
  fmt::memory_buffer bytes;
  write_key(*this, stage, mode, bytes);
  const std::string_view key(bytes.data(), bytes.size());
  {
    auto known = known_.synchronize();
    if (const auto found = known->find(key); found != known->end()) return found->second;
  }

  const bool is_whole = mode.kind == Mode::Kind::windowed;
  auto inspection =
      std::make_shared<Inspection>(find_reaches(*this, stage, is_whole ? 1 : mode.parts));
  inspection->expansion = Expansion::of(*this, stage, mode);
  inspection->splits = inspection->expansion && inspection->expansion->splits();

  auto known = known_.synchronize();
  if (known->size() >= most_known) known->clear();
  return (*known)[std::string(key)] = std::move(inspection);
}

std::optional<analysis::Invocation> KernelAnalysis::invocation_of(const Stage& stage,
                                                                  std::size_t part,
                                                                  std::uint64_t origin) const {
  const auto grid = grid_for(stage.split_dimension ? stage.grid : stage.grid_of(part), summary);
  if (!grid || is_opaque()) return std::nullopt;
  analysis::Invocation invocation{*grid, std::vector<analysis::Argument>(facts.size())};
  for (std::size_t index = 0; index < facts.size(); ++index) {
    analysis::Argument& argument = invocation.arguments[index];
    if (const auto* use = std::get_if<Use>(&stage.operands[index])) {
      if (use->image) return std::nullopt;
      const bool has_tile = use->partition && !use->is_windowed();
      const std::size_t size =
          has_tile ? use->partition->share(part).layout.size : use->bytes.size();
      if (size != 0 || origin != 0)
        argument.object = {first_alias(stage, *use), Box::linear(origin, size)};
    } else if (const auto* value = std::get_if<ValueArgument>(&stage.operands[index]);
               value != nullptr && !value->stepped) {
      argument.value = value_for(*value, part);
    }
  }
  return invocation;
}

// A device that joins later may have a compiler for which the analysis does not hold.
const KernelSource& KernelAnalysis::rewritten(const std::string& name, const std::string& before,
                                              const std::string& after) const {
  const analysis::Analysis& result = program_->result;
  return intern_kernel(
      analysis::test_of(result.assumptions) + before + result.source_for_parts + after,
      program_->options, name);
}

std::string KernelAnalysis::describe(std::size_t parameter) const {
  constexpr std::string_view renamed = "mgl_part_";  // by mglc, in a kernel for declared rows
  std::string_view name = summary.parameters[parameter].name;
  if (name.starts_with(renamed)) name.remove_prefix(renamed.size());
  return fmt::format("argument {} ({}) of kernel {}", parameter, name, summary.name);
}

bool has_partial_overlap(const Stage& stage) {
  bool found = false;
  stage.for_each_use([&](const Use& written) {
    stage.for_each_use([&](const Use& other) {
      found |= written.writes() && other.storage == written.storage &&
               other.bytes != written.bytes && other.bytes.overlaps(written.bytes);
    });
  });
  return found;
}

}  // namespace MGL::detail
