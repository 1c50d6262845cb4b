#include "kernel-analysis/analyser/built_in.hpp"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "common/opencl.hpp"
#include "common/text.hpp"

namespace vcl::analyser {
namespace {

std::uint32_t first_number(std::string_view text) {
  std::uint32_t number = 1;
  const std::size_t at = std::min(text.find_first_of("0123456789"), text.size());
  std::from_chars(text.data() + at, text.data() + text.size(), number);
  return number;
}

/// From text such as "unsigned int vector[4] const AS1*".
BuiltIn::Type type_from(std::string_view text) {
  BuiltIn::Type type{.is_signed = true};
  std::uint32_t lanes = 1;
  for (const std::string_view word : text::split(text, " *")) {
    if (word == "unsigned") type.is_signed = false;
    if (word.starts_with("vector[")) lanes = std::bit_ceil(first_number(word));
    if (const ScalarType* scalar = built_in_type(word).scalar; scalar != nullptr) {
      type.scalar_size = static_cast<std::uint32_t>(scalar->size);
      type.is_integer = word != "half" && word != "float" && word != "double";
    }
  }
  type.size = type.scalar_size * lanes;
  return type;
}

}  // namespace

BuiltIn::BuiltIn(std::string_view symbol) {
  const std::string signature = llvm::demangle(symbol);
  const std::size_t open = signature.find('(');
  if (!symbol.starts_with("_Z") || open == std::string::npos) return;
  name = signature.substr(0, open);
  for (const auto parameter : text::split(std::string_view(signature).substr(open), "(,)")) {
    parameters.push_back(type_from(parameter));
  }
}

bool BuiltIn::starts_with_any(std::initializer_list<std::string_view> starts) const {
  return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

std::uint32_t BuiltIn::width() const { return first_number(name); }

}  // namespace vcl::analyser
