#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vcl::analyser {

/// One of OpenCL C's overloaded functions, as its mangled name describes it.
struct BuiltIn {
  /// For a pointer, the type that it points to.
  struct Type {
    std::uint32_t scalar_size = 0;  ///< 0 if it is no number.
    std::uint32_t size = 0;
    bool is_integer = false;
    bool is_signed = false;
  };

  /// `name` is empty if the symbol is not mangled.
  explicit BuiltIn(std::string_view symbol);

  [[nodiscard]] bool starts_with_any(std::initializer_list<std::string_view> starts) const;
  /// The first number in its name, as in "vload4", or else 1.
  [[nodiscard]] std::uint32_t width() const;

  std::string name;
  std::vector<Type> parameters;
};

}  // namespace vcl::analyser
