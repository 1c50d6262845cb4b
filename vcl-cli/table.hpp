#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace vcl::cli {

/// The heads, then the rows. The last cell of a short row takes the rest of the line.
using Table = std::vector<std::vector<std::string>>;

/// As in "1.5G".
std::string size_in_words(std::uint64_t bytes);

/// Columns for a terminal; empty if there are only heads. Any bytes may go in a cell: they come out
/// as harmless text.
std::string lay_out(const Table& table);

}  // namespace vcl::cli
