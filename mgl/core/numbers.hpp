// Numbers whose type is known only at run time.
#pragma once

#include <cstring>
#include <optional>

#include "common/opencl.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

/// Calls `visit(T{})` with the C++ type that is `type`. Returns false if there is none.
bool with_number_type(Type type, const auto& visit) {
  return [&]<class... T>(T... zero) {
    return ((type == Type::Of<T>() && (visit(zero), true)) || ...);
  }(cl_char{}, cl_uchar{}, cl_short{}, cl_ushort{}, cl_int{}, cl_uint{}, cl_long{}, cl_ulong{},
         cl_float{}, cl_double{});
}

/// None for a half, which C++ does not have.
inline std::optional<Type> type_of(const vcl::ScalarType* scalar) {
  using enum Type::Kind;
  if (scalar == nullptr || scalar->name == "half") return std::nullopt;
  if (scalar->name == "float" || scalar->name == "double") return Type{floating, scalar->size};
  return Type{scalar->name.starts_with('u') ? unsigned_integer : signed_integer, scalar->size};
}

template <class T>
T number_at(const void* bytes) {
  T number{};
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

}  // namespace MGL::detail
