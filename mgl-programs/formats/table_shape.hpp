// Finding out from its first rows how a CSV file is laid out.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "mgl-programs/formats/csv.hpp"
#include "mgl-programs/formats/table.hpp"

namespace app {

struct TableShape {
  char delimiter = ',';
  std::size_t width = 0;             ///< The most cells that a row may have.
  Row header;                        ///< Without cells if there is none.
  std::size_t first_line = 0;        ///< Of the data. Titles and the header come before.
  std::vector<std::size_t> columns;  ///< To be read.
  std::vector<std::string> notes;
  /// The first column has numbers, whether or not it is read. So a # there starts no label.
  bool starts_with_figures = false;

  /// From the header, or "column 3".
  [[nodiscard]] std::string name_of(std::size_t column) const;
};

/// Throws if there are no numbers, or if it cannot be told.
TableShape shape_of(std::string_view text, const TableOptions& options);

/// Whether a row starts as a comment does.
bool may_be_comment(const Row& row);

/// A cell for a message: in quotes, and not too long.
std::string cited(std::string_view cell);

}  // namespace app
