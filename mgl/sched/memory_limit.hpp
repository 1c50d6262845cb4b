#pragma once

#include <mgl/device.hpp>

#include <algorithm>

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// The largest share of a task's data that fits in a device's memory.
class MemoryLimit {
 public:
  MemoryLimit(const Work& work, double divided_bytes) {
    double own = 0;
    work.for_each_use([&](const Use& use) {
      const auto bytes = static_cast<double>(use.bytes.size());
      (use.is_divided() ? own : shared_) += bytes;
      if (!use.is_divided()) return;
      // Tiles may be far larger than the bytes that they stand for, by padding and halos.
      const double tiles = static_cast<double>(use.largest()) * static_cast<double>(work.parts);
      largest_ = std::max({largest_, bytes, tiles});
    });
    divided_ = std::max({divided_bytes, own, largest_});
  }

  [[nodiscard]] double on(const DeviceInfo& device) const {
    return std::min(((usable_memory * static_cast<double>(device.memory)) - shared_) / divided_,
                    usable_allocation * static_cast<double>(device.max_allocation) / largest_);
  }

 private:
  // While data moves, a device holds both its old share and its new one.
  static constexpr double usable_memory = 0.45;
  static constexpr double usable_allocation = 0.8;

  double divided_ = 1;
  double shared_ = 0;
  double largest_ = 1;
};

}  // namespace MGL::detail
