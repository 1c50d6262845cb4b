#include "kernel-analysis/split/boxes.hpp"

#include <optional>
#include <utility>

namespace vcl::analysis {
namespace {

using dataflow::Box;
using dataflow::Range;

/// A box as `count` copies of `inner`, `pitch` bytes apart.
struct Outermost {
  explicit Outermost(const Box& box) : inner(box.flattened()) {
    if (inner.slices > 1) {
      pitch = inner.slice_pitch;
      count = std::exchange(inner.slices, 1);
    } else if (inner.rows > 1) {
      pitch = inner.row_pitch;
      count = std::exchange(inner.rows, 1);
    }
  }

  [[nodiscard]] Box copy(std::uint64_t index) const { return inner.moved(index * pitch); }

  /// The copies whose hulls meet `bytes`.
  [[nodiscard]] Range meeting(Range bytes) const {
    if (bytes.end <= inner.offset) return {};
    const std::uint64_t first =
        bytes.begin < inner.end() ? 0 : ((bytes.begin - inner.end()) / pitch) + 1;
    return {first, std::min(count, ((bytes.end - 1 - inner.offset) / pitch) + 1)};
  }

  Box inner;
  std::uint64_t pitch = 0;
  std::uint64_t count = 1;
};

/// Their union, if that is one box. `b` does not start before `a`.
std::optional<Box> union_of(const Box& a, const Box& b) {
  if (a == b || (a.contiguous() && a.end() >= b.end())) return a;
  if (b.contiguous() && a.offset == b.offset && b.end() >= a.end()) return b;
  if (a.contiguous() && b.contiguous() && b.offset <= a.end()) {
    return Box::of(a.hull().hull(b.hull()));
  }
  if (a.rows == 1 || a.row_pitch != b.row_pitch || a.slices != 1 || b.slices != 1) return {};
  const std::uint64_t pitch = a.row_pitch;
  const std::uint64_t down = (b.offset - a.offset) / pitch;
  const std::uint64_t right = (b.offset - a.offset) % pitch;
  if (down + b.rows <= a.rows && right + b.width <= a.width) return a;
  if (right == 0 && a.width == b.width && down <= a.rows) {
    return Box::strided(a.offset, a.width, down + b.rows, pitch);
  }
  if (down != 0 || a.rows != b.rows || right > a.width) return {};
  return right + b.width >= pitch ? Box::of({a.offset, b.end()})
                                  : Box::strided(a.offset, right + b.width, a.rows, pitch);
}

}  // namespace

bool may_overlap(const Box& a, const Box& b) {
  constexpr std::uint64_t most_copies = 64;
  if (!a.hull().overlaps(b.hull())) return false;
  Outermost wide(a);
  Outermost narrow(b);
  if (wide.pitch < narrow.pitch) std::swap(wide, narrow);
  if (wide.pitch == 0) return true;

  // With one pitch, only the distance between two copies matters. So if any meet, the first copy of
  // the box that starts later meets one.
  if (wide.pitch == narrow.pitch) {
    if (wide.inner.offset > narrow.inner.offset) std::swap(wide, narrow);
    const Range met = wide.meeting(narrow.inner.hull());
    for (std::uint64_t index = met.begin; index < met.end; ++index) {
      if (may_overlap(wide.copy(index), narrow.inner)) return true;
    }
    return false;
  }
  const Box& other = Outermost(a).pitch == wide.pitch ? b : a;
  const Range met = wide.meeting(other.hull());
  for (std::uint64_t index = met.begin; index < met.end; ++index) {
    if (index - met.begin == most_copies || may_overlap(wide.copy(index), other)) return true;
  }
  return false;
}

bool may_overlap(const Boxes& a, const Boxes& b) {
  return hull_of(a).overlaps(hull_of(b)) && std::ranges::any_of(a, [&](const Box& one) {
           return std::ranges::any_of(b, [&](const Box& other) { return may_overlap(one, other); });
         });
}

Boxes joined(Boxes boxes) {
  constexpr std::size_t lookback = 8;
  for (std::size_t before = 0; std::exchange(before, boxes.size()) != boxes.size();) {
    for (Box& box : boxes) box = box.flattened();
    std::ranges::sort(boxes, {}, [](const Box& box) { return std::pair(box.offset, ~box.size()); });
    Boxes kept;
    for (const Box& box : boxes) {
      std::optional<Box> both;
      for (std::size_t back = 1; back <= std::min(kept.size(), lookback) && !both; ++back) {
        Box& earlier = kept[kept.size() - back];
        both = union_of(earlier, box);
        if (both) earlier = both->flattened();
      }
      if (!both) kept.push_back(box);
    }
    boxes = std::move(kept);
  }
  return boxes;
}

Boxes coarsened(Boxes boxes) {
  constexpr std::size_t few_boxes = 16;
  static constexpr std::uint64_t short_gap = 64;
  const auto is_cheap = [](std::uint64_t filled, std::uint64_t pitch) {
    return pitch - filled <= std::max(short_gap, pitch / 8);
  };
  boxes = joined(std::move(boxes));
  for (Box& box : boxes) {
    while (box.rows > 1 && is_cheap(box.width, box.row_pitch)) {
      const std::uint64_t slice = ((box.rows - 1) * box.row_pitch) + box.width;
      box = Box::strided(box.offset, slice, box.slices, box.slice_pitch);
    }
  }
  boxes = joined(std::move(boxes));
  const Range hull = hull_of(boxes);
  std::uint64_t bytes = 0;
  for (const Box& box : boxes) bytes += box.size();
  const bool is_dense = bytes >= hull.size() || is_cheap(bytes, hull.size());
  return boxes.size() > (is_dense ? 1 : few_boxes) ? Boxes{Box::of(hull)} : boxes;
}

Range hull_of(const Boxes& boxes) {
  Range hull;
  for (const Box& box : boxes) hull = hull.hull(box.hull());
  return hull;
}

}  // namespace vcl::analysis
