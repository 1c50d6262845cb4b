#pragma once

#include <mgl/export.hpp>

#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace MGL {

namespace detail {
struct KernelSource;
struct Internals;
}  // namespace detail

/// A kernel of an OpenCL C program. It is cheap to copy and needs no context. Kernels with the same
/// source and options share one program, which is built once for each device, at its first use.
class MGL_API Kernel {
 public:
  /// Names the kernel `name` in `source`, to be compiled with `options`.
  Kernel(std::string_view source, std::string_view name, std::string_view options = {});

  /// The kernel's name.
  [[nodiscard]] const std::string& GetName() const;

  /// Builds it now, so that the first task does not have to. Throws ERROR_BUILD with the log, or
  /// ERROR_KERNEL_NAME.
  void Build() const;

 private:
  friend struct detail::Internals;

  const detail::KernelSource* source_;
};

/// The work-items of a launch: `n`, `{width, height}` or `Grid(width, height).Local(16, 16)`.
/// A launch of no work-items does nothing.
struct Grid {
  /// No dimensions. In a scattered task the handler supplies them.
  constexpr Grid() = default;

  /// One to three global sizes.
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3)
  constexpr Grid(Sizes... sizes)
      : dimensions(sizeof...(Sizes)), global{static_cast<std::int64_t>(sizes)...} {}

  /// This grid in work-groups of the given sizes, one for each dimension. Without them the driver
  /// chooses.
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3)
  [[nodiscard]] constexpr Grid Local(Sizes... sizes) const {
    Grid grouped = *this;
    grouped.local_dimensions = sizeof...(Sizes);
    grouped.local = {static_cast<std::int64_t>(sizes)...};
    return grouped;
  }

  /// This grid with global ids that start at the given offsets instead of zero.
  template <std::integral... Sizes>
    requires(sizeof...(Sizes) >= 1 && sizeof...(Sizes) <= 3)
  [[nodiscard]] constexpr Grid Offset(Sizes... offsets) const {
    Grid moved = *this;
    moved.offset = {static_cast<std::int64_t>(offsets)...};
    return moved;
  }

  bool operator==(const Grid&) const = default;

  int dimensions = 0;
  int local_dimensions = 0;
  std::array<std::int64_t, 3> global{};
  std::array<std::int64_t, 3> local{};
  std::array<std::int64_t, 3> offset{};
};

}  // namespace MGL
