#include "kernel-analysis/ranges/footprint.hpp"

#include "kernel-analysis/ranges/cover.hpp"
#include "kernel-analysis/ranges/interpreter.hpp"

namespace vcl::analysis {
namespace {

constexpr std::int64_t usual_effort = 50'000;  // nodes, each of which takes about 0.1 us

Cover cover_in_buffer(Interpreter& interpreter, const KernelSummary& kernel, const Access& access,
                      const Box& bytes, std::uint64_t margin) {
  const Affine offset = interpreter.residue(access.address[0]);
  // An offset that is out of bounds may be within them after a wrap-around.
  const Wide period = power_of_two(kernel.nodes[access.address[0]].bits);
  const Interval unwrapped{Wide{bytes.size()} - period, period - 1};
  if (access.size == 0 || !unwrapped.contains(interpreter.domain.range_of(offset)))
    return {{bytes}};
  return cover(interpreter.domain, offset + bytes.offset, access.size,
               {bytes.offset - margin, bytes.end() + margin});
}

/// One rectangle of whole pixels. Writing outside an image is undefined.
Cover cover_in_image(Interpreter& interpreter, const Access& access, const Object& image) {
  const Box& all = image.box;
  const std::array<std::uint64_t, 3> counts{all.width / image.pixel_size, all.rows, all.slices};
  const std::array<std::uint64_t, 3> pitches{image.pixel_size, all.row_pitch, all.slice_pitch};
  std::array<Affine, 3> coordinates;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    coordinates[axis] = interpreter.number(access.address[axis], true);
    interpreter.domain.require(coordinates[axis], {0, Wide{counts[axis]} - 1});
  }

  Box box = all;
  Affine address = all.offset;
  const std::array extents{&box.width, &box.rows, &box.slices};
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const Interval range =
        interpreter.domain.range_of(coordinates[axis]).meet({0, Wide{counts[axis]} - 1});
    if (range.empty()) return {};
    box.offset += static_cast<std::uint64_t>(range.low) * pitches[axis];
    *extents[axis] = static_cast<std::uint64_t>(range.count());
    address = address + (coordinates[axis] * pitches[axis]);
  }
  box.width *= image.pixel_size;
  if (!access.is_certain || !address.is_tame()) return {{box}};
  const Cover pixels = cover(interpreter.domain, address, image.pixel_size, all.hull());
  return {{box},
          pixels.is_exact && pixels.boxes.size() == 1 && pixels.boxes[0].size() == box.size()};
}

}  // namespace

std::vector<Touch> footprint(const KernelSummary& kernel, const Invocation& invocation, Slab slab,
                             std::uint64_t margin) {
  std::vector<Touch> touches;
  std::int64_t effort = usual_effort;
  for (const Access& access : kernel.accesses) {
    const std::optional<Object>& object = invocation.arguments[access.parameter].object;
    if (!object) continue;
    Cases cases(effort);
    do {
      Interpreter interpreter(kernel, invocation, slab, cases);
      interpreter.assume(access.guard);
      if (interpreter.domain.is_empty()) continue;
      const Cover found = object->pixel_size != 0
                              ? cover_in_image(interpreter, access, *object)
                              : cover_in_buffer(interpreter, kernel, access, object->box, margin);
      if (interpreter.domain.is_empty()) continue;
      for (const Box& box : found.boxes) {
        touches.push_back({&access, box, access.is_certain && found.is_exact, found.is_exact});
      }
    } while (cases.next());
  }
  return touches;
}

double estimate_work(const KernelSummary& kernel, const Invocation& invocation) {
  constexpr Wide usual_iterations = 16;  // of a loop whose end depends on data
  std::int64_t effort = 0;
  Cases cases(effort);
  const Interpreter at_start(kernel, invocation, Slab::all_of(invocation.grid), cases);

  double each = kernel.instructions;
  std::vector<double> runs{1};  // of the loops that are open
  for (std::uint32_t index = 0; index < kernel.loops.size(); ++index) {
    const std::optional<Wide> last = Interpreter(at_start).last_iteration(index);
    const Wide iterations = last && *last < power_of_two(30) ? *last + 1 : usual_iterations;
    runs.resize(kernel.loops[index].depth);
    runs.push_back(runs.back() * static_cast<double>(iterations));
    each += runs.back() * kernel.loops[index].instructions;
  }
  for (const std::uint64_t size : invocation.grid.global) each *= static_cast<double>(size);
  return std::max(each, 1.0);
}

}  // namespace vcl::analysis
