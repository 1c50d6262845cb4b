// Telling a first row of data from a header whose names are numbers.
#pragma once

#include <cstdint>
#include <span>

#include "mgl-programs/formats/csv.hpp"

namespace app {

enum class Reading : std::uint8_t { data, names, either };

/// Of `first`, by the rows `below` it. `columns` are those that have numbers.
Reading reading_of(const Row& first, std::span<const Row> below,
                   std::span<const std::size_t> columns);

}  // namespace app
