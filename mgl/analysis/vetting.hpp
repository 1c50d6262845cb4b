// Holding a task's declarations against what its kernels do.
#pragma once

#include <mgl/device.hpp>

#include <functional>
#include <optional>
#include <span>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// The fewest parts of a scattered task under Options::check.
inline constexpr std::size_t parts_when_checking = 3;

/// What is asked of a task beside its work.
struct Vetting {
  bool checks = false;    ///< Options::check
  bool scatters = false;  ///< MGL is to split it, since it has no handlers.
  bool repeats = false;
  bool shares_slices = false;  ///< Other tasks use slices that overlap its own.
  std::size_t parts = 0;       ///< TaskOptions::parts
  std::optional<int> along;
  std::span<const DeviceInfo> devices;              ///< That may run it, if it scatters.
  std::function<bool(const KernelSource&)> builds;  ///< Whether a driver takes a rewritten kernel.
};

/// Throws an Error for what would surely give a wrong result, and widens accesses that might. Then
/// splits the work as asked, and adds the stages that its reductions need. Work without reductions
/// stays as it is if its kernels cannot be rewritten. Its arguments must be bound, and its parts
/// counted.
void vet(Work& work, const Vetting& vetting);

}  // namespace MGL::detail
