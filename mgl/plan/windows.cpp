#include "mgl/plan/windows.hpp"

#include <algorithm>
#include <ranges>

namespace MGL::detail {
namespace {

constexpr std::size_t vector_alignment = 128;  // of OpenCL's widest type

}  // namespace

Range least_window(const Use& use, Range hull) {
  if (hull.empty()) return {};
  if (use.partition->alignment == 0) return use.bytes;
  return {use.bytes.begin + (hull.begin / vector_alignment * vector_alignment),
          use.bytes.begin + hull.end};
}

Range window_on(const dataflow::Device& device, const Use& use, Range hull) {
  const std::size_t alignment = use.partition->alignment;
  if (hull.empty() || alignment == 0) return least_window(use, hull);

  const Range needed = Box::of(hull).moved(use.bytes.begin).hull();
  const std::uint64_t margin = hull.size() / 16;
  Range wider = least_window(use, {hull.begin - std::min(hull.begin, margin),
                                   std::min(hull.end + margin, use.bytes.size())});
  const auto& allocations = use.storage->allocations;
  if (const auto layouts = allocations.find(&device); layouts != allocations.end()) {
    for (const auto& [layout, allocation] : std::views::reverse(layouts->second)) {
      const Range window = allocation.window();
      if (layout != Layout::of(window) || (use.bytes.begin - window.begin) % alignment != 0)
        continue;
      if (window.contains(needed)) return window;
      if (window.overlaps(needed) && wider.hull(window).size() <= 2 * needed.size())
        wider = wider.hull(window);
    }
  }
  const bool has_room = wider.size() <= std::min(device.capacity / 4, device.largest_allocation);
  return has_room ? wider : least_window(use, hull);
}

}  // namespace MGL::detail
