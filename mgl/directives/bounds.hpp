#pragma once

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

/// The product, or a number that no memory has room for.
std::size_t saturated_product(std::size_t a, std::size_t b);

}  // namespace MGL::directives
