#pragma once

#include <string>
#include <vector>

namespace vcl::cli {

/// Columns for a terminal. Any bytes may go in a cell: they come out as harmless text.
class Table {
 public:
  static constexpr std::size_t widest_cell = 48;  ///< but for a row's last, which is never cut

  explicit Table(const std::vector<std::string>& heads) : columns_(heads.size()) { add(heads); }

  /// The last cell of a short row takes the rest of the line.
  void add(const std::vector<std::string>& cells);

  /// Empty if it has only its heads.
  [[nodiscard]] std::string text() const;

 private:
  struct Cell {
    std::string text;
    std::size_t width = 0;
  };

  static Cell fitted(std::string_view text, std::size_t room);

  std::size_t columns_;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace vcl::cli
