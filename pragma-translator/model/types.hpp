// Host and kernel types, reduced to what decides whether bytes can pass from one to the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mglc {

/// How the numbers in a plain type lie in memory. Signedness is not part of it.
struct Layout {
  /// Numbers of one kind, with no padding between them.
  struct Run {
    std::size_t offset = 0;
    std::size_t count = 0;
    std::size_t width = 0;
    bool is_floating = false;

    bool operator==(const Run&) const = default;
  };

  enum class Shape : std::uint8_t {
    number,
    series,  ///< An array, a vector type or a complex number.
    structure,
    opaque,  ///< `void`, or a type that is not known yet: it matches any other.
  };

  Shape shape = Shape::opaque;
  std::size_t size = 0;
  std::vector<Run> runs;
};

/// The type of an expression in a clause or a call.
struct HostType {
  enum class Form : std::uint8_t {
    dependent,  ///< On a template's parameters. Each instantiation is checked in its place.
    object,     ///< One value.
    pointer,    ///< Elements of unknown number.
    container,  ///< Elements of known number.
  };

  Form form = Form::dependent;
  std::string name;
  std::string element_name;       ///< An object is its own element.
  std::optional<Layout> element;  ///< None unless it is plain data.
  std::optional<Layout> whole;    ///< Likewise, for passing the expression by value.
  bool is_const = false;          ///< The elements are.
  bool is_temporary = false;      ///< The elements die with the full expression.
  bool is_variable_length_array = false;
  bool converts_to_number = false;  ///< A class with a conversion function, like `std::atomic`.
  bool converts_to_floating = false;
  std::vector<std::int64_t> extents;  ///< Of an array, outermost first; -1 if not known.

  [[nodiscard]] bool is_dependent() const { return form == Form::dependent; }
  [[nodiscard]] bool is_number() const { return whole && whole->shape == Layout::Shape::number; }
  [[nodiscard]] bool is_floating() const {
    return converts_to_floating || (whole && is_number() && whole->runs.front().is_floating);
  }
};

}  // namespace mglc
