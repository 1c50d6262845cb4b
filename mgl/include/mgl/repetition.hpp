// Running a task's kernels over and over, without the host:
//
//   Task solve(relax, n, {in(now), overwrite(next), out(change)});
//   Run(solve.Repeat({.turns = 10'000, .swap = {{now, next}},
//                     .until = Condition(change, COMPARE_LESS, 1e-6F)}));
#pragma once

#include <mgl/argument.hpp>
#include <mgl/array.hpp>
#include <mgl/buffer.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace MGL {

namespace detail {

/// An integer or a floating-point number of 4 or 8 bytes.
template <class T>
concept LoopNumber = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

}  // namespace detail

/// How a number in a buffer compares to a given one.
enum Comparison : unsigned {
  COMPARE_EQUAL,
  COMPARE_NOT_EQUAL,
  COMPARE_LESS,
  COMPARE_LESS_EQUAL,
  COMPARE_GREATER,
  COMPARE_GREATER_EQUAL
};

/// That the first element of an array, or of a slice, compares so to a value.
struct Condition {
  template <detail::LoopNumber T>
  Condition(const Array<T>& number, Comparison how, std::type_identity_t<T> to)
      : element(number.Slice(0, 1)),
        comparison(how),
        value{detail::Type::Of<T>(), detail::BytesOf<T>({&to, 1})} {}

  Buffer element;
  Comparison comparison;
  detail::ValueArgument value;
};

/// A loop around a task's kernels. It needs `turns`, `until` or both. Each turn runs the kernels,
/// then swaps, then tests `until`.
struct Repetition {
  /// How many turns to run, at most.
  std::optional<std::uint64_t> turns{};
  /// Pairs of the kernels' buffers, of equal sizes, that trade places after each turn: what the
  /// kernels wrote to the second, they next get as the first. When the task is over, both hold
  /// what the next turn would have got as the first.
  std::vector<std::pair<Buffer, Buffer>> swap{};
  /// Ends the loop. Its element must lie in a buffer that the kernels write.
  std::optional<Condition> until{};
};

/// An argument that is `first` in a repeated task's first turn, and `amount` more in each later
/// one. Integers wrap. A floating-point value is worked out afresh each turn, so no error adds up.
template <detail::LoopNumber T>
Argument Stepped(T first, std::type_identity_t<T> amount = 1) {
  const std::array both{first, amount};
  return Argument(Argument::Content(detail::ValueArgument{
      .type = detail::Type::Of<T>(), .bytes = detail::BytesOf<T>(both), .stepped = true}));
}

}  // namespace MGL
