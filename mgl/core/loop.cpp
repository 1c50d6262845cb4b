#include "mgl/core/loop.hpp"

#include <cstring>
#include <type_traits>

namespace MGL::detail {
namespace {

/// Calls `visit(zero)` with the LoopNumber that `type` is.
template <class Visit>
auto as_loop_number(Type type, const Visit& visit) {
  const bool wide = type.size == sizeof(std::int64_t);
  switch (type.kind) {
    case Type::Kind::floating:
      return wide ? visit(double{}) : visit(float{});
    case Type::Kind::signed_integer:
      return wide ? visit(std::int64_t{}) : visit(std::int32_t{});
    default:
      return wide ? visit(std::uint64_t{}) : visit(std::uint32_t{});
  }
}

template <class T>
T number_at(std::string_view bytes, std::size_t index) {
  T number{};
  std::memcpy(&number, &bytes[index * sizeof(T)], sizeof(T));
  return number;
}

}  // namespace

bool Loop::Exit::is_taken(std::string_view bytes) const {
  return as_loop_number(value.type, [&]<class T>(T /*zero*/) {
    const T found = number_at<T>(bytes, 0);
    const T given = number_at<T>(value.bytes, 0);
    switch (comparison) {
      case COMPARE_EQUAL:
        return found == given;
      case COMPARE_NOT_EQUAL:
        return found != given;
      case COMPARE_LESS:
        return found < given;
      case COMPARE_LESS_EQUAL:
        return found <= given;
      case COMPARE_GREATER:
        return found > given;
      default:
        return found >= given;
    }
  });
}

// Follows cl_arg_step_vcl's formula, so that results are identical with and without sequences.
std::string value_in_turn(const ValueArgument& value, std::uint64_t turn) {
  return as_loop_number(value.type, [&]<class T>(T /*zero*/) {
    using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto first = static_cast<Wide>(number_at<T>(value.bytes, 0));
    const auto amount = static_cast<Wide>(number_at<T>(value.bytes, 1));
    const auto result = static_cast<T>(first + (static_cast<Wide>(turn) * amount));
    return BytesOf<T>({&result, 1});
  });
}

}  // namespace MGL::detail
