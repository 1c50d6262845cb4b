// Other shapes in which a task can see an Array: a block of a matrix, or an image.
#pragma once

#include <mgl/argument.hpp>
#include <mgl/array.hpp>
#include <mgl/export.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace MGL {

/// A rectangle of a row-major matrix, in elements.
struct Rectangle {
  std::size_t x = 0;
  std::size_t y = 0;
  std::size_t width = 0;
  std::size_t height = 0;
};

/// The numbers of a pixel, as `read_imagef` and its like see them.
enum PixelType : unsigned {
  PIXEL_PLAIN,      ///< The Array's own: integers or floats.
  PIXEL_NORMALIZED  ///< Integers of 8 or 16 bits that stand for floats from 0, or -1, to 1.
};

/// An image's size in pixels. Its rows have no padding.
struct ImageShape {
  std::size_t width = 0;
  std::size_t height = 0;  ///< Zero for an `image1d_t`.
  std::size_t depth = 0;   ///< Zero unless it is an `image3d_t`.
  unsigned channels = 1;   ///< 1, 2 or 4 elements for each pixel.
  PixelType type = PIXEL_PLAIN;
};

namespace detail {

/// These two throw Error for a shape that does not fit the buffer.
MGL_API MemoryArgument BlockOf(const Buffer& matrix, Type element, std::size_t pitch,
                               const Rectangle& block);
MGL_API MemoryArgument ImageOf(const Buffer& pixels, Type element, const ImageShape& shape);

template <class T>
class View {
 public:
  template <Access access>
  [[nodiscard]] auto Accessed() const {
    static_assert(access == INPUT || !std::is_const_v<T>, "a const array cannot be written");
    MemoryArgument memory = memory_;
    memory.access = access;
    using Seen = std::conditional_t<access == INPUT, const T, T>;
    return TypedArgument<std::span<Seen>>(Argument::Content(std::move(memory)));
  }

 protected:
  View(Array<T> array, MemoryArgument memory)
      : array_(std::move(array)), memory_(std::move(memory)) {}

 private:
  Array<T> array_;
  MemoryArgument memory_;
};

}  // namespace detail

/// A rectangle of a matrix with rows of `pitch` elements. A task sees it as a matrix of its own,
/// with no gaps between the rows. Only it is moved, and tasks on blocks that do not overlap are
/// independent.
template <class T>
class Block : public detail::View<T> {
 public:
  Block(const Array<T>& matrix, std::size_t pitch, const Rectangle& block)
      : detail::View<T>(matrix, detail::BlockOf(matrix, detail::Type::Of<T>(), pitch, block)) {}
};

/// An array as the argument for an `image1d_t`, `image2d_t` or `image3d_t`. Each launch copies it
/// into an image on the device, and back if the kernel writes it.
template <class T>
  requires std::is_arithmetic_v<T>
class Image : public detail::View<T> {
 public:
  Image(const Array<T>& pixels, const ImageShape& shape)
      : detail::View<T>(pixels, detail::ImageOf(pixels, detail::Type::Of<T>(), shape)) {}
};

/// As for a buffer.
template <class T>
auto in(const detail::View<T>& view) {
  return view.template Accessed<INPUT>();
}
/// As for a buffer.
template <class T>
auto out(const detail::View<T>& view) {
  return view.template Accessed<OUTPUT>();
}
/// As for a buffer.
template <class T>
auto inout(const detail::View<T>& view) {
  return view.template Accessed<INOUT>();
}
/// As for a buffer.
template <class T>
auto overwrite(const detail::View<T>& view) {
  return view.template Accessed<OVERWRITE>();
}

/// What a read outside an image gives, as OpenCL's CLK_ADDRESS_* say.
enum Addressing : unsigned {
  ADDRESS_NONE,
  ADDRESS_CLAMP_TO_EDGE,
  ADDRESS_CLAMP,
  ADDRESS_REPEAT,
  ADDRESS_MIRRORED_REPEAT
};

/// How a kernel reads an image.
struct Sampling {
  Addressing addressing = ADDRESS_CLAMP_TO_EDGE;
  bool linear = false;      ///< Between pixels, and not just the nearest.
  bool normalized = false;  ///< Coordinates run from 0 to 1.
};

/// The argument for a `sampler_t`: `Sampler({.linear = true})`.
inline Argument Sampler(const Sampling& sampling = {}) {
  return Argument(
      Argument::Content(detail::ValueArgument{.type = detail::Type::Of<Sampling>(),
                                              .bytes = detail::BytesOf<Sampling>({&sampling, 1}),
                                              .is_sampler = true}));
}

}  // namespace MGL
