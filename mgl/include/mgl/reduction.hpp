// Many work-items, on any number of devices, that add up to one result:
//
//   kernel void dot(global const float* x, global const float* y, global float* sum) {
//     sum[0] += x[get_global_id(0)] * y[get_global_id(0)];
//   }
//   Scatter(dot, n, x, y, reduce(sum));
#pragma once

#include <mgl/argument.hpp>
#include <mgl/array.hpp>
#include <mgl/export.hpp>

#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace MGL {

/// How two numbers are combined.
enum Reducer : unsigned { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MIN, REDUCE_MAX };

namespace detail {

struct Reduction {
  std::string type;        ///< Of an element, in OpenCL C. Empty means the parameter's.
  std::string combine;     ///< An expression in `a` and `b`.
  std::string identity;    ///< The bytes of one element.
  bool keeps_old = false;  ///< The buffer's old value is combined with the rest.
};

MGL_API Argument Reduced(const Buffer& buffer, Reduction reduction, Type element = {});
/// The OpenCL C name of a number's type.
MGL_API std::string NameOf(Type type);

}  // namespace detail

/// An argument that replaces `result` with the combination of what all work-items contribute,
/// element by element.
///
/// The kernel takes a `global T*`. Each work-item finds there a copy of its own, filled with the
/// operation's identity, so it needs no atomics. A kernel that does use only atomics on it gets one
/// copy for each part, which suits a large histogram.
template <class T>
  requires std::is_arithmetic_v<T>
Argument reduce(const Array<T>& result, Reducer how = REDUCE_SUM) {
  using Limits = std::numeric_limits<T>;
  const auto with = [&](const char* combine, T identity) {
    return detail::Reduced(
        result,
        {detail::NameOf(detail::Type::Of<T>()), combine, detail::BytesOf<T>({&identity, 1})},
        detail::Type::Of<T>());
  };
  switch (how) {
    case REDUCE_PRODUCT:
      return with("a * b", 1);
    case REDUCE_MIN:
      return with("b < a ? b : a", Limits::has_infinity ? Limits::infinity() : Limits::max());
    case REDUCE_MAX:
      return with("b > a ? b : a",
                  Limits::has_infinity ? T(0 - Limits::infinity()) : Limits::lowest());
    default:
      return with("a + b", 0);
  }
}

/// The same with a function `T function(T a, T b)` of the kernel's program, which must be
/// associative and commutative.
template <class T>
Argument reduce(const Array<T>& result, std::string_view function,
                const std::type_identity_t<T>& identity) {
  return detail::Reduced(result,
                         {{}, std::string(function) + "(a, b)", detail::BytesOf<T>({&identity, 1})},
                         detail::Type::Of<T>());
}

}  // namespace MGL
