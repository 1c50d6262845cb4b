#include "mgl/directives/bounds.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <algorithm>

#include "mgl/directives/mirror.hpp"

namespace MGL::directives {

std::size_t saturated_product(std::size_t a, std::size_t b) {
  constexpr std::size_t too_much = Mirror::addresses.end;
  return b != 0 && a > too_much / b ? too_much : a * b;
}

Bytes bytes_of(const Section& section, std::size_t assumed) {
  const Memory& memory = section.memory;
  const auto first = static_cast<std::size_t>(section.first);
  const auto count = section.has_count ? static_cast<std::size_t>(section.count)
                                       : memory.count - std::min(first, memory.count);
  const auto refuse = [&](std::string_view why) {
    const std::string length = section.has_count ? std::to_string(section.count) : "";
    return Error(ERROR_RANGE,
                 fmt::format("has the section [{}:{}], {}", section.first, length, why));
  };
  if (section.first < 0 || section.count < 0) throw refuse("which is negative");
  if (memory.count != Memory::unknown && (first > memory.count || count > memory.count - first)) {
    throw refuse(fmt::format("but only {} elements", memory.count));
  }

  const std::size_t size =
      is_bare(section) ? assumed : saturated_product(count, memory.element_size);
  if (size == 0) return {};
  if (memory.data == nullptr) throw Error(ERROR_RANGE, "is a null pointer");
  const std::size_t begin = address_of(memory.data) + saturated_product(first, memory.element_size);
  if (!Mirror::addresses.contains({begin, begin + size})) {
    throw Error(ERROR_RANGE, "is larger than any memory");
  }
  return {begin, begin + size};
}

}  // namespace MGL::directives
