#include "mgl/executors/opencl/driver/admission.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mgl/analysis/kernel_analysis.hpp"
#include "mgl/core/device_filter.hpp"

namespace MGL::detail {
namespace {

std::string sizes_text(const auto& sizes, int count) {
  return fmt::format("{}", fmt::join(sizes.begin(), sizes.begin() + count, " x "));
}

/// Says what is wrong with a grid, if anything.
std::optional<std::string> find_grid_fault(const Grid& grid, const BuiltKernel& kernel) {
  if (grid.dimensions < 1 || grid.dimensions > 3) return "needs from 1 to 3 dimensions";
  if (grid.local_dimensions != 0 && grid.local_dimensions != grid.dimensions) {
    return fmt::format("has {} global sizes but {} local ones", grid.dimensions,
                       grid.local_dimensions);
  }
  for (std::size_t axis = 0; std::cmp_less(axis, grid.dimensions); ++axis) {
    if (grid.global.at(axis) < 0 || grid.offset.at(axis) < 0) {
      return fmt::format("has a negative size or offset in {}",
                         sizes_text(grid.global, grid.dimensions));
    }
    if (grid.local_dimensions == 0) continue;
    const std::int64_t local = grid.local.at(axis);
    if (local <= 0 || grid.global.at(axis) % local != 0) {
      return fmt::format("cannot divide {} work-items into work-groups of {}",
                         sizes_text(grid.global, grid.dimensions),
                         sizes_text(grid.local, grid.dimensions));
    }
    const std::size_t required = kernel.required_work_group.at(axis);
    if (required != 0 && std::cmp_not_equal(local, required)) {
      return fmt::format("requires work-groups of {}, but got {}",
                         sizes_text(kernel.required_work_group, grid.dimensions),
                         sizes_text(grid.local, grid.dimensions));
    }
  }
  return std::nullopt;
}

// A kernel with reqd_work_group_size gets that size by default.
void adopt_required_work_group(Stage& stage, const BuiltKernel& kernel) {
  const auto [x, y, z] = kernel.required_work_group;
  if (x == 0 || stage.grid_of(0).local_dimensions != 0) return;
  stage.grid = stage.grid.Local(x, y, z);
  stage.grid.local_dimensions = stage.grid_of(0).dimensions;
}

/// The most that any part of a stage needs of a device.
struct Demand {
  double work_group_size = 0;  // as a double, since absurd sizes must not overflow
  std::uint64_t local_memory = 0;
  std::uint64_t allocation = 0;
  std::uint64_t memory = 0;
};

Demand demand_of(const Stage& stage, std::size_t parts) {
  Demand demand;
  for (std::size_t part = 0; part < parts && !stage.library; ++part) {
    const Grid grid = stage.grid_of(part);
    if (const auto fault = find_grid_fault(grid, *stage.built)) {
      throw Error(ERROR_ARGUMENT,
                  fmt::format("kernel {}{} {}", stage.kernel->name,
                              parts > 1 ? fmt::format(", in sub-task {},", part) : "", *fault));
    }
    double size = 1;
    for (const auto local :
         std::span(grid.local).first(static_cast<std::size_t>(grid.local_dimensions))) {
      size *= static_cast<double>(local);
    }
    demand.work_group_size = std::max(demand.work_group_size, size);
  }
  for (const Operand& operand : stage.operands) {
    if (const auto* local = std::get_if<LocalArgument>(&operand)) {
      // No device has so much, and the sum must not wrap around.
      demand.local_memory += std::min<std::uint64_t>(local->bytes, std::uint64_t{1} << 48);
    }
  }
  stage.for_each_use([&](const Use& use) {
    demand.allocation = std::max<std::uint64_t>(demand.allocation, use.largest());
    demand.memory += use.largest();
  });
  return demand;
}

/// Why a device cannot run a stage, if it cannot.
std::optional<std::string> find_obstacle(const Demand& demand, const DeviceInfo& device,
                                         const Stage& stage, DeviceIndex index) {
  const BuiltKernel::OnDevice kernel =
      stage.library ? BuiltKernel::OnDevice() : stage.built->devices[index];
  if (kernel.kernel == nullptr && !stage.library) return "cannot build the kernel";
  if (demand.work_group_size > static_cast<double>(kernel.max_work_group_size)) {
    return fmt::format("allows work-groups of {}, not {}", kernel.max_work_group_size,
                       demand.work_group_size);
  }
  if (demand.local_memory + kernel.local_memory > device.local_memory) {
    return fmt::format("has {} bytes of local memory, not {}", device.local_memory,
                       demand.local_memory + kernel.local_memory);
  }
  if (demand.allocation > device.max_allocation || demand.memory > device.memory) {
    return fmt::format(
        "holds {} bytes, {} in one piece, and it needs {} and {}; scatter it into more parts",
        device.memory, device.max_allocation, demand.memory, demand.allocation);
  }
  return std::nullopt;
}

/// Names each different obstacle once, with the first device that has it.
[[noreturn]] void refuse_all(std::span<const DeviceInfo> devices, const auto& obstacle) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> all;
  all.reserve(devices.size());
  for (DeviceIndex device = 0; device < devices.size(); ++device)
    all.push_back(obstacle(device).value_or(""));
  std::string text;
  std::size_t named = 0;
  for (auto why = all.begin(); why != all.end() && named < most_named; ++why) {
    if (std::find(all.begin(), why, *why) != why) continue;
    text += fmt::format("{} {}{} {}", named++ == 0 ? ":" : ";",
                        describe(devices[static_cast<std::size_t>(why - all.begin())]),
                        std::ranges::count(all, *why) > 1 ? ", for one," : "", *why);
  }
  throw Error(ERROR_NO_DEVICE, "no device can run it" + text);
}

}  // namespace

void bind_kernels(Work& work, Programs& programs) {
  for (Stage& stage : work.stages) {
    if (stage.library) continue;
    stage.built = &programs.get(*stage.kernel);
    stage.analysis = stage.built->analysis.get();
    const std::vector<Parameter>& parameters = stage.built->parameters;
    const std::size_t count = std::min(parameters.size(), stage.operands.size());
    for (std::size_t index = 0; index < count; ++index) {
      auto* use = std::get_if<Use>(&stage.operands[index]);
      if (use == nullptr || use->stated || use->access != INOUT || !parameters[index].read_only)
        continue;
      if (stage.analysis == nullptr || !stage.analysis->facts[index].is_written)
        use->access = INPUT;
    }
  }
}

void build_stages(Work& work, Programs& programs, std::size_t members) {
  for (Stage& stage : work.stages) {
    if (stage.library || (stage.built != nullptr && stage.built->members >= members)) continue;
    stage.built = stage.rewritten != nullptr ? &programs.get_rewritten(*stage.rewritten)
                                             : &programs.get(*stage.kernel);
  }
}

void bind_arguments(Work& work) {
  for (Stage& stage : work.stages) {
    if (stage.library) continue;
    bind_operands(stage, stage.built->parameters);
    adopt_required_work_group(stage, *stage.built);
  }
}

void find_eligible(Work& work, std::span<const DeviceInfo> devices) {
  boost::container::small_vector<Demand, 1> demands;
  for (const Stage& stage : work.stages) demands.push_back(demand_of(stage, work.parts));
  const auto obstacle = [&](DeviceIndex device) {
    auto found = work.constraints
                     ? find_mismatch(work.constraints->require, device, devices[device])
                     : std::nullopt;
    for (std::size_t stage = 0; stage < demands.size() && !found; ++stage) {
      found = find_obstacle(demands[stage], devices[device], work.stages[stage], device);
    }
    return found;
  };
  DeviceList eligible;
  for (DeviceIndex device = 0; device < devices.size(); ++device) {
    if (!obstacle(device)) eligible.push_back(device);
  }
  if (eligible.empty()) refuse_all(devices, obstacle);
  work.eligible = std::move(eligible);
}

}  // namespace MGL::detail
