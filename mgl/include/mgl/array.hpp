#pragma once

#include <mgl/buffer.hpp>

#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace MGL {

namespace detail {

template <class Range>
using ElementOf = typename decltype(std::span(std::declval<Range&>()))::element_type;

/// Elements that can be used in place: the range is no temporary that owns them.
template <class Range, class T>
concept Wrappable =
    std::constructible_from<std::span<T>, Range> && std::ranges::borrowed_range<Range>;

/// Saturates, so that an absurd count is refused and does not wrap around.
template <class T>
constexpr std::size_t BytesIn(std::size_t count) {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  return count > most / sizeof(T) ? most : count * sizeof(T);
}

}  // namespace detail

/// A Buffer of elements of type T. Counts and positions are in elements. An Array of const T can
/// only be read.
template <class T>
class Array : public Buffer {
  static_assert(std::is_trivially_copyable_v<T>, "devices can hold only plain data");

 public:
  using value_type = std::remove_const_t<T>;

  /// Makes `count` zeros.
  explicit Array(std::size_t count) : Buffer(Bytes(count)) {}

  /// Wraps `count` elements at `data`.
  Array(T* data, std::size_t count) : Buffer(data, Bytes(count)) {}

  /// Wraps a vector, array or span, which must stay where it is for as long as the Array lives.
  template <detail::Wrappable<T> Range>
  explicit Array(Range&& elements) : Array(Wrap(std::forward<Range>(elements))) {}

  /// Copies elements that cannot be wrapped: a temporary's, or const ones when T is not const.
  template <class Range>
    requires(!detail::Wrappable<Range, T> && std::constructible_from<std::span<const T>, Range&>)
  explicit Array(Range&& elements) : Array(std::span<const T>(elements).size()) {
    WriteBytes(std::span<const T>(elements).data(), 0, GetSize());
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return GetSize() / sizeof(T); }

  /// A handle on `count` elements from `first`. See Buffer::Slice.
  [[nodiscard]] Array Slice(std::size_t first, std::size_t count) const {
    return Array(Buffer::Slice(Bytes(first), Bytes(count)), Adopt{});
  }

  /// Waits for the tasks that write the array, and returns its elements.
  [[nodiscard]] std::vector<value_type> Read() const {
    std::vector<value_type> elements(size());
    ReadBytes(elements.data(), 0, GetSize());
    return elements;
  }

  /// Waits for the tasks that write one element, and returns it.
  [[nodiscard]] value_type Read(std::size_t index) const {
    value_type element{};
    ReadBytes(&element, Bytes(index), sizeof(T));
    return element;
  }

  /// Waits for the tasks that use the elements from `first` on, and replaces them.
  void Write(std::span<const T> elements, std::size_t first = 0) const
    requires(!std::is_const_v<T>)
  {
    WriteBytes(elements.data(), Bytes(first), elements.size_bytes());
  }

 private:
  struct Adopt {};

  Array(Buffer buffer, Adopt /*tag*/) : Buffer(std::move(buffer)) {}

  static Array Wrap(std::span<T> elements) { return Array(elements.data(), elements.size()); }

  static constexpr std::size_t Bytes(std::size_t count) { return detail::BytesIn<T>(count); }
};

template <class Range>
Array(Range&&) -> Array<detail::ElementOf<Range>>;

}  // namespace MGL
