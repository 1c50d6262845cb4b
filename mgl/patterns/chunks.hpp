// How a MapReduce cuts its records into tasks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace MGL::patterns {

/// What the cut depends on. While it stays the same, so do the chunks, and their data stays put.
struct CutRule {
  std::size_t records = 0;
  std::size_t devices = 1;
  std::size_t fixed = 0;    ///< The user's size for every chunk, or zero.
  std::size_t largest = 1;  ///< That the devices can hold.

  bool operator==(const CutRule&) const = default;
};

/// The chunks' sizes, which never rise. Each round gives half of what is left to two chunks for
/// each device. So there are few tasks, and yet the last are small enough to even out the finish
/// and to suit a device that is a hundred times slower than the others.
inline std::vector<std::size_t> chunk_sizes(const CutRule& rule) {
  constexpr std::size_t least_worth_a_task = 4096;
  const std::size_t per_round = 2 * rule.devices;
  const std::size_t least = std::max(least_worth_a_task, rule.records / (per_round * 64));
  std::vector<std::size_t> sizes;
  for (std::size_t left = rule.records; left > 0;) {
    std::size_t size = rule.devices == 1 ? left : std::max(least, left / (2 * per_round));
    size = std::min(rule.fixed != 0 ? rule.fixed : size, rule.largest);
    for (std::size_t index = 0; index < per_round && left > 0; ++index) {
      sizes.push_back(std::min(size, left));
      left -= sizes.back();
    }
  }
  return sizes;
}

}  // namespace MGL::patterns
