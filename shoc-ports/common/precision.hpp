// What follows from computing in float or in double.
#pragma once

#include <concepts>
#include <string>

namespace shoc {

template <std::floating_point T>
inline constexpr bool is_single = std::same_as<T, float>;

/// Build options for our kernels, and for SHOC's files.
template <class T>
std::string build_options() {
  return is_single<T> ? "-DREAL=float -DSINGLE_PRECISION" : "-DREAL=double -DK_DOUBLE_PRECISION";
}

}  // namespace shoc
