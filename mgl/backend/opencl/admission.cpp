#include "mgl/backend/opencl/admission.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

namespace MGL::detail {
namespace {

std::string sizes_text(const auto& sizes, int count) {
  std::string text;
  for (int index = 0; index < count; ++index) {
    text += fmt::format("{}{}", index == 0 ? "" : " x ", sizes.at(static_cast<std::size_t>(index)));
  }
  return text;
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

// A kernel that names its work-group size need not be told it.
void adopt_required_work_group(Step& step, const BuiltKernel& kernel) {
  const auto [x, y, z] = kernel.required_work_group;
  if (x == 0 || step.grid_of(0).local_dimensions != 0) return;
  step.grid = step.grid.Local(x, y, z);
  step.grid.local_dimensions = step.grid_of(0).dimensions;
}

/// The most that any part of a step asks of a device.
struct Demand {
  double work_group_size = 0;  // as a double, since absurd sizes must not overflow
  std::uint64_t local_memory = 0;
  std::uint64_t allocation = 0;
  std::uint64_t memory = 0;
};

Demand demand_of(const Step& step, std::size_t parts, const BuiltKernel& kernel) {
  Demand demand;
  for (std::size_t part = 0; part < parts; ++part) {
    const Grid grid = step.grid_of(part);
    if (const auto fault = find_grid_fault(grid, kernel)) {
      throw Error(ERROR_ARGUMENT,
                  fmt::format("kernel {}{} {}", step.kernel->name,
                              parts > 1 ? fmt::format(", in sub-task {},", part) : "", *fault));
    }
    double size = 1;
    for (const auto local :
         std::span(grid.local).first(static_cast<std::size_t>(grid.local_dimensions))) {
      size *= static_cast<double>(local);
    }
    demand.work_group_size = std::max(demand.work_group_size, size);
  }
  for (const Operand& operand : step.operands) {
    if (const auto* local = std::get_if<LocalArgument>(&operand)) {
      demand.local_memory += local->bytes;
    }
  }
  step.for_each_use([&](const Use& use) {
    demand.allocation = std::max<std::uint64_t>(demand.allocation, use.largest());
    demand.memory += use.largest();
  });
  return demand;
}

/// Says why a device cannot run a step, if it cannot.
std::optional<std::string> find_obstacle(const Demand& demand, const TaskOptions& options,
                                         const DeviceInfo& device,
                                         const BuiltKernel::OnDevice& kernel) {
  if ((device.type & options.device_type) == 0) return "is not of the required type";
  if (options.double_precision && !device.double_precision) return "lacks double precision";
  if (kernel.kernel == nullptr) return "cannot build the kernel";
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

}  // namespace

void bind_kernels(Work& work, Programs& programs) {
  for (Step& step : work.steps) {
    step.built = &programs.get(*step.kernel);
    const std::vector<Parameter>& parameters = step.built->parameters;
    for (std::size_t index = 0; index < std::min(parameters.size(), step.operands.size());
         ++index) {
      auto* use = std::get_if<Use>(&step.operands[index]);
      if (use != nullptr && !use->stated && use->access == INOUT && parameters[index].read_only) {
        use->access = INPUT;
      }
    }
  }
}

void find_eligible(Work& work, const TaskOptions& options, std::span<const DeviceInfo> devices) {
  for (DeviceIndex device = 0; device < devices.size(); ++device) work.eligible.push_back(device);
  for (Step& step : work.steps) {
    const BuiltKernel& kernel = *step.built;
    bind_operands(step, kernel.parameters);
    adopt_required_work_group(step, kernel);
    const Demand demand = demand_of(step, work.parts, kernel);

    const auto obstacle = [&](DeviceIndex device) {
      return find_obstacle(demand, options, devices[device], kernel.devices[device]);
    };
    const DeviceIndex first = work.eligible.front();
    const auto unfit = std::ranges::remove_if(
        work.eligible, [&](DeviceIndex device) { return obstacle(device).has_value(); });
    work.eligible.erase(unfit.begin(), unfit.end());
    if (work.eligible.empty()) {
      throw Error(
          ERROR_NO_DEVICE,
          fmt::format("no device can run it: {}{} {}", describe(devices[first]),
                      devices.size() > 1 ? ", for one," : "", obstacle(first).value_or("")));
    }
  }
}

}  // namespace MGL::detail
