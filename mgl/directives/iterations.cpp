#include "mgl/directives/iterations.hpp"

#include <mgl/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>

#include "mgl/analysis/inspection.hpp"
#include "mgl/directives/bounds.hpp"

namespace MGL::directives {
namespace {

__extension__ using Wide = __int128;

constexpr std::size_t bytes_of_all_copies = std::size_t{64} << 20;

/// The integer as one of a type that OpenCL C names. Floating types change nothing.
Wide converted(Wide number, std::string_view type) {
  const int bits = type.ends_with("char")    ? 8
                   : type.ends_with("short") ? 16
                   : type.ends_with("int")   ? 32
                   : type.ends_with("long")  ? 64
                                             : 0;
  if (bits == 0) return number;
  const Wide period = Wide{1} << bits;
  const Wide rest = number & (period - 1);
  return !type.starts_with('u') && rest >= period / 2 ? rest - period : rest;
}

Wide integer_in(long double number) {
  return std::isnan(number) ? 0 : static_cast<Wide>(std::clamp(number, -0x1p100L, 0x1p100L));
}

std::uint64_t ceiling_of(std::uint64_t dividend, std::uint64_t divisor) {
  return ((dividend - 1) / divisor) + 1;
}

}  // namespace

Iterations count_iterations(const Counting& loop, Number first, Number bound, Number step) {
  const std::string_view relation = loop.relation;
  const Wide start = converted(integer_in(first.real), loop.index_type);
  const Wide stride = loop.subtracts ? -Wide{step.integer} : Wide{step.integer};
  const bool rises = relation == "!=" ? stride > 0 : relation.starts_with('<');

  // The first value that fails the test, if the index moves by 1.
  const bool rounds_up = rises != (relation == "<=" || relation == ">=");
  const Wide limit = converted(
      integer_in(rounds_up ? std::ceil(bound.real) : std::floor(bound.real)), loop.compared_type);
  const Wide end = relation == "<=" ? limit + 1 : relation == ">=" ? limit - 1 : limit;
  const Wide from = converted(start, loop.compared_type);
  Wide distance = rises ? end - from : from - end;
  const bool wraps = relation == "!=" && std::string_view(loop.compared_type).starts_with('u');
  if (wraps) distance = converted(distance, loop.compared_type);  // as in `i != size_t(-1)`
  if (std::isnan(bound.real) || distance == 0 || (distance < 0 && relation != "!=")) return {};

  const Wide pace = rises ? stride : -stride;
  const Wide count = pace > 0 && distance > 0 ? (distance + pace - 1) / pace : 0;
  const Wide moved = (wraps ? count - 1 : count) * stride;
  if (count == 0 || count > INT64_MAX || (relation == "!=" && distance % pace != 0) ||
      converted(start + moved, loop.index_type) != start + moved ||
      converted(from + moved, loop.compared_type) != from + moved) {
    throw Error(ERROR_ARGUMENT, "its index would overflow or wrap around before it met its bound");
  }
  return {static_cast<std::uint64_t>(start), static_cast<std::uint64_t>(stride),
          static_cast<std::uint64_t>(count)};
}

Shares::Shares(std::span<const Iterations> loops, std::size_t elements, std::size_t bytes,
               bool is_for_gpu) {
  std::size_t iterations = 1;
  for (const Iterations& loop : loops) iterations = saturated_product(iterations, loop.count);
  // Copies must fit, and should cost no more to fill and combine than the iterations do to run.
  const std::size_t most_copies = std::clamp<std::size_t>(
      bytes_of_all_copies / bytes, 1, std::max<std::size_t>(64, iterations / elements));

  // Parts then meet where those of a loop with no reduction do, so no data moves between the two.
  const std::uint64_t outer = loops.front().count;
  block = loops.size() == 1 ? MGL::detail::granule_of(outer) : 1;
  block *= ceiling_of(ceiling_of(outer, block), most_copies);
  const std::uint64_t blocks = ceiling_of(outer, block);

  const std::uint64_t shared = loops.size() == 1 ? block : loops.back().count;
  const std::size_t wanted = std::min<std::size_t>(most_copies, is_for_gpu ? 1 << 17 : 256);
  const std::uint64_t lanes = std::bit_floor(std::clamp<std::uint64_t>(wanted / blocks, 1, shared));
  grid = Grid(lanes, blocks);
  share = ceiling_of(shared, lanes);
  lane_step = is_for_gpu ? 1 : share;
  turn_step = is_for_gpu ? lanes : 1;
}

}  // namespace MGL::directives
