#pragma once

#include <mgl/array.hpp>
#include <mgl/buffer.hpp>
#include <mgl/export.hpp>
#include <mgl/scatter_handler.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace MGL {

namespace detail {

struct Derivation;
struct ImageFormat;
struct Partition;
struct Reduction;

/// As much of a type as is needed to check it against a kernel's parameter.
struct Type {
  enum class Kind : unsigned char { other, signed_integer, unsigned_integer, floating };

  template <class T>
  static constexpr Type Of() {
    if constexpr (std::is_floating_point_v<T>) {
      return {Kind::floating, sizeof(T)};
    } else if constexpr (std::is_integral_v<T>) {
      return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
    } else {
      return {Kind::other, sizeof(T)};
    }
  }

  bool operator==(const Type&) const = default;

  Kind kind = Kind::other;
  std::size_t size = 1;
};

struct MemoryArgument {
  std::shared_ptr<Storage> storage;
  std::size_t offset = 0;
  std::size_t size = 0;
  std::shared_ptr<const std::string> fault;
  std::optional<Access> access;  // the buffer's own, if empty
  Type element;
  std::shared_ptr<const Partition> partition;
  std::shared_ptr<const Reduction> reduction{};
  std::shared_ptr<const ImageFormat> image{};
};

struct ValueArgument {
  Type type;
  std::string bytes;  // one value, or one for each part
  bool per_part = false;
  std::shared_ptr<const Derivation> derivation{};  // of values that follow from a handler's cut
  bool stepped = false;     // `bytes` is the first value, and what each turn adds
  bool is_sampler = false;  // `bytes` is a Sampling
};

struct LocalArgument {
  std::size_t bytes = 0;
};

/// Plain data that holds its value itself, unlike a pointer or a span.
template <class T>
concept PlainValue =
    std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_null_pointer_v<T> &&
    !std::is_array_v<T> && !std::ranges::borrowed_range<T>;

template <class T>
std::string BytesOf(std::span<const T> values) {
  return {static_cast<const char*>(static_cast<const void*>(values.data())), values.size_bytes()};
}

template <class T>
T& ElementIn(const Array<T>&);
std::byte& ElementIn(const Buffer&);

/// T for an Array of T, and std::byte for a plain Buffer.
template <class B>
using ElementOfBuffer = std::remove_reference_t<decltype(ElementIn(std::declval<const B&>()))>;

}  // namespace detail

/// One argument of a task. It comes from in(), out(), inout(), overwrite(), reduce(),
/// LocalMemory(), PerPart(), Sampler(), a bare Buffer or a value.
class MGL_API Argument {
 public:
  using Content =
      std::variant<detail::MemoryArgument, detail::ValueArgument, detail::LocalArgument>;

  /// A number, or a plain struct, by value. A number is converted to the built-in type of the
  /// kernel's parameter; one that does not fit it is refused, and so is a floating-point number for
  /// an integer.
  template <detail::PlainValue T>
  Argument(const T& value)
      : content_(detail::ValueArgument{detail::Type::Of<T>(), detail::BytesOf<T>({&value, 1})}) {}

  /// A buffer, with the access that it has when the task is enqueued.
  Argument(const Buffer& buffer) : Argument(buffer, std::nullopt, nullptr) {}

  template <class T>
  Argument(const Array<T>& array) : Argument(array, std::nullopt, nullptr, detail::Type::Of<T>()) {}

  /// A buffer with the given access, or its own, divided by `handler` unless that is null.
  Argument(const Buffer& buffer, std::optional<Access> access, const ScatterHandler* handler,
           detail::Type element = {});

  /// For the functions below.
  explicit Argument(Content content) : content_(std::move(content)) {}

 private:
  friend struct detail::Internals;

  Content content_;
};

/// An argument that a host task's function receives as a `Parameter`.
template <class Parameter>
struct TypedArgument : Argument {
  using Argument::Argument;
};

namespace detail {

template <Access access, std::derived_from<Buffer> B>
auto Accessed(const B& buffer, const ScatterHandler* handler) {
  using Element = ElementOfBuffer<B>;
  static_assert(access == INPUT || !std::is_const_v<Element>, "a const array cannot be written");
  using Seen = std::conditional_t<access == INPUT, const Element, Element>;
  return TypedArgument<std::span<Seen>>(buffer, access, handler, Type::Of<Element>());
}

}  // namespace detail

/// The task reads `buffer`. In a scattered task every part gets all of it.
auto in(const std::derived_from<Buffer> auto& buffer) {
  return detail::Accessed<INPUT>(buffer, nullptr);
}
/// Each part reads its share of `buffer`, halo included.
auto in(const std::derived_from<Buffer> auto& buffer, const ScatterHandler& handler) {
  return detail::Accessed<INPUT>(buffer, &handler);
}

/// The task writes `buffer` and does not read it. What it leaves alone keeps its value.
auto out(const std::derived_from<Buffer> auto& buffer) {
  return detail::Accessed<OUTPUT>(buffer, nullptr);
}
/// Each part writes its share of `buffer`.
auto out(const std::derived_from<Buffer> auto& buffer, const ScatterHandler& handler) {
  return detail::Accessed<OUTPUT>(buffer, &handler);
}

/// The task reads and writes `buffer`.
auto inout(const std::derived_from<Buffer> auto& buffer) {
  return detail::Accessed<INOUT>(buffer, nullptr);
}
/// Each part reads and writes its share of `buffer`. It sees its halo as it was before the task.
auto inout(const std::derived_from<Buffer> auto& buffer, const ScatterHandler& handler) {
  return detail::Accessed<INOUT>(buffer, &handler);
}

/// The task writes all of `buffer`, so the old contents are not sent to the device.
auto overwrite(const std::derived_from<Buffer> auto& buffer) {
  return detail::Accessed<OVERWRITE>(buffer, nullptr);
}
/// Each part writes all of its write segment.
auto overwrite(const std::derived_from<Buffer> auto& buffer, const ScatterHandler& handler) {
  return detail::Accessed<OVERWRITE>(buffer, &handler);
}

/// Room for `count` elements in each work-group, for a `local` pointer.
template <class T = std::byte>
Argument LocalMemory(std::size_t count) {
  return Argument(Argument::Content(detail::LocalArgument{detail::BytesIn<T>(count)}));
}

/// A value that differs from part to part of a scattered task: part `i` gets `values[i]`.
template <detail::PlainValue T>
TypedArgument<T> PerPart(const std::vector<T>& values) {
  return TypedArgument<T>(Argument::Content(
      detail::ValueArgument{detail::Type::Of<T>(), detail::BytesOf<T>(values), true}));
}

}  // namespace MGL
