// Rows and cells of CSV.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace app {

struct Row {
  std::size_t line = 0;  ///< On which it starts, from 1.
  std::vector<std::string> cells{};

  /// Empty if the row is shorter.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

/// Calls `visit` with each row that has something in it, until that returns false. Lines may end in
/// any way. Cells lose their quotes and the spaces around them. With a space as the delimiter, a
/// run of spaces counts as one. Throws if a quote is left open, since it would swallow rows.
void for_each_row(std::string_view text, char delimiter,
                  const std::function<bool(const Row&)>& visit);

/// A cell to write. It is quoted if need be, and text that a spreadsheet would take for a formula
/// gets a ' in front.
std::string csv_cell(std::string_view text, char delimiter = ',');

}  // namespace app
