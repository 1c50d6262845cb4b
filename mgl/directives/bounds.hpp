#pragma once

#include <mgl/argument.hpp>
#include <mgl/directives.hpp>

#include <cstdint>

#include "dataflow/range_map.hpp"

namespace MGL::directives {

/// Addresses in the program's memory.
using Bytes = dataflow::Range;

inline std::size_t address_of(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

/// The bytes of a section, of which a bare pointer has `assumed`. Throws ERROR_RANGE with a message
/// that is to follow the section's name.
Bytes bytes_of(const Section& section, std::size_t assumed);

/// An argument that is these bytes, whatever the type of its parameter.
inline Argument by_value(const void* value, std::size_t size) {
  return Argument(Argument::Content(MGL::detail::ValueArgument{
      {.size = size}, std::string(static_cast<const char*>(value), size)}));
}

/// Whether only the kernel can tell the section's length.
inline bool is_bare(const Section& section) {
  return section.memory.count == Memory::unknown && !section.has_count;
}

/// The product, or a number that no memory has room for.
std::size_t saturated_product(std::size_t a, std::size_t b);

}  // namespace MGL::directives
