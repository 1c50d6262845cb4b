#include "mgl-programs/formats/table_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "common/text.hpp"
#include "mgl-programs/formats/cells.hpp"
#include "mgl-programs/formats/numeric_header.hpp"

namespace app {
namespace {

using Rows = std::vector<Row>;
using Columns = std::vector<std::size_t>;

Rows sample_of(std::string_view text, char delimiter) {
  Rows rows;
  std::size_t cells = 0;
  for_each_row(text, delimiter, [&](const Row& row) {
    rows.push_back(row);
    cells += row.cells.size();
    return rows.size() < 1000 && (rows.size() < 20 || cells < 100'000);
  });
  return rows;
}

bool is_figure(std::string_view cell) { return is_number(cell) || is_decorated_number(cell); }

bool has_figures(const Row& row) { return std::ranges::any_of(row.cells, is_figure); }

/// The commonest number of cells in rows that have figures; the least, of several.
std::size_t usual_width(const Rows& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) counts[row.cells.size()] += has_figures(row) ? 1 : 0;
  const auto most =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  return most != counts.end() && most->second != 0 ? most->first : 0;
}

// The one that leaves the most letters in numbers. So "1,5;2,5" has semicolons.
char delimiter_of(std::string_view text) {
  if (equal_in_any_case(text.substr(0, 4), "sep=") && text.find_first_of("\r\n") == 5)
    return text[4];
  char best = ',';
  std::size_t most = 0;
  bool divides = false;
  for (const char candidate : {',', ';', '\t', '|', ' '}) {
    Rows rows;
    try {
      rows = sample_of(text, candidate);
    } catch (const std::runtime_error&) {
      continue;  // its quotes make no sense that way
    }
    const bool several = usual_width(rows) > 1;
    if (candidate != ',' && !several) continue;
    std::size_t letters = 0;
    for (const Row& row : rows) {
      for (const std::string& cell : row.cells) {
        letters += is_figure(cell) ? cell.size() + 1 : 0;
      }
    }
    // Spaces also set apart the words of a title, and thousands.
    const std::size_t needed = !divides ? most : most + 1 + (candidate == ' ' ? most / 2 : 0);
    if (letters >= needed) {
      most = letters;
      best = candidate;
      divides = several;
    }
  }
  return best;
}

/// Those that have figures in at least half of their filled cells.
Columns figure_columns(const Rows& rows, std::size_t width) {
  std::vector<std::size_t> figures(width);
  std::vector<std::size_t> words(width);
  for (const Row& row : rows) {
    if (!has_figures(row)) continue;
    for (std::size_t column = 0; column < width; ++column) {
      const std::string_view cell = row[column];
      if (is_missing(cell)) continue;
      ++(is_figure(cell) ? figures : words)[column];
    }
  }
  Columns columns;
  for (std::size_t column = 0; column < width; ++column) {
    if (figures[column] != 0 && figures[column] >= words[column]) columns.push_back(column);
  }
  return columns;
}

std::size_t figures_in(const Row& row, const Columns& columns) {
  return std::ranges::count_if(columns, [&](std::size_t column) { return is_figure(row[column]); });
}

/// How many different names a row has for the columns. Units in brackets are none.
std::size_t names_in(const Row& row, const Columns& columns) {
  std::set<std::string_view> names;
  for (const std::size_t column : columns) {
    if (!is_missing(row[column]) && row[column].find_first_of("([") != 0) names.insert(row[column]);
  }
  return names.size();
}

/// `full` is the first row that is full of figures. A header of numbers is that one, or the row
/// before it, which has a word or nothing above the rows' labels. Throws if it cannot be told.
const Row* numeric_header_of(const Rows& rows, Rows::const_iterator full, const Columns& columns) {
  for (auto row = full == rows.begin() ? full : full - 1; row <= full; ++row) {
    if (row->cells.size() < full->cells.size() || may_be_comment(*row)) continue;
    const Reading reading = reading_of(*row, {row + 1, rows.end()}, columns);
    if (reading == Reading::names) return &*row;
    if (reading == Reading::data) continue;
    throw std::runtime_error(fmt::format(
        "line {} may be data or the columns' names; give --header or --no-header", row->line));
  }
  return nullptr;
}

/// The best row of names before the first that is full of figures, or null.
const Row* header_of(const Rows& rows, const Columns& columns, std::optional<bool> wanted) {
  if (wanted == false) return nullptr;
  const Row* best = nullptr;
  auto row = rows.begin();
  for (; row != rows.end() && figures_in(*row, columns) < columns.size(); ++row) {
    const std::size_t names = names_in(*row, columns);
    const bool enough =
        2 * names > columns.size() || (names != 0 && !(*row)[columns.back()].empty());
    if (!enough || (!wanted && figures_in(*row, columns) != 0)) continue;
    if (best == nullptr || names >= names_in(*best, columns)) best = &*row;
  }
  if (best != nullptr || row == rows.end()) return best;
  return wanted ? &*row : numeric_header_of(rows, row, columns);
}

Columns chosen_columns(const TableShape& shape, const std::vector<std::string>& wanted) {
  const std::vector<std::string>& names = shape.header.cells;
  Columns columns;
  for (const std::string& word : wanted) {
    auto named = std::ranges::find(names, word);
    if (named == names.end()) {
      named =
          std::ranges::find_if(names, [&](auto& name) { return equal_in_any_case(name, word); });
    }
    const std::size_t number = named != names.end()
                                   ? named - names.begin() + 1
                                   : vcl::text::to_number<std::size_t>(word).value_or(0);
    if (number == 0 || number > shape.width) {
      throw std::runtime_error(fmt::format("it has no column {}; its columns are 1 to {}{}{}",
                                           cited(word), shape.width, names.empty() ? "" : ": ",
                                           fmt::join(names, ", ")));
    }
    columns.push_back(number - 1);
  }
  return columns;
}

void leave_out_labels(TableShape& shape, const Rows& rows) {
  // R and pandas write the rows' numbers first, without a name.
  const bool index = shape.columns.size() > 1 && shape.columns[0] == 0 &&
                     !shape.header.cells.empty() && shape.header[0].empty();
  if (index) shape.columns.erase(shape.columns.begin());
  std::vector<std::string> names;
  for (std::size_t column = 0; column < shape.width; ++column) {
    const auto filled = [&](const Row& row) {
      return row.line >= shape.header.line && !row[column].empty();
    };
    if (!std::ranges::binary_search(shape.columns, column) && std::ranges::any_of(rows, filled)) {
      names.push_back(shape.name_of(column));
    }
  }
  if (!names.empty())
    shape.notes.push_back(fmt::format("columns left out: {}", fmt::join(names, ", ")));
}

void find_first_line(TableShape& shape, const Rows& rows, const Columns& figures) {
  std::size_t skipped = 0;
  for (const Row& row : rows) {
    shape.first_line = row.line;
    // A row whose values are all missing is still one of the data. A dash is a lack of units.
    const bool lacking = std::ranges::all_of(
        figures, [&](auto at) { return row[at] != "-" && is_missing(row[at]); });
    const bool data = figures_in(row, figures) != 0 ||
                      (lacking && shape.header.line != 0 && !may_be_comment(row));
    if (data && row.line > shape.header.line) break;
    skipped += row.line != shape.header.line && !row[0].starts_with("sep=") ? 1 : 0;
    ++shape.first_line;
  }
  if (skipped != 0)
    shape.notes.push_back(fmt::format("rows of text left out above the data: {}", skipped));
}

// One column with decimal commas, or with spaces between thousands, looks like two of whole
// numbers under a title.
void require_two_columns(const TableShape& shape, const Rows& rows) {
  const auto is_whole = [](const std::string& cell) {
    return vcl::text::to_number<long>(cell).has_value();
  };
  if (shape.width != 2 || !shape.header.cells.empty() || rows.size() < 2 ||
      (shape.delimiter != ',' && shape.delimiter != ' ') || rows[0].cells.size() != 1 ||
      rows[1].line != shape.first_line || !std::ranges::all_of(rows[1].cells, is_whole)) {
    return;
  }
  throw std::runtime_error(
      fmt::format("line {} may be two numbers or one; give --delimiter '{}' or --delimiter ';'",
                  shape.first_line, shape.delimiter));
}

}  // namespace

std::string TableShape::name_of(std::size_t column) const {
  return header[column].empty() ? fmt::format("column {}", column + 1) : header.cells[column];
}

bool may_be_comment(const Row& row) { return row[0].starts_with('#') && !is_missing(row[0]); }

std::string cited(std::string_view cell) {
  constexpr std::size_t most = 40;
  return fmt::format("'{}{}'", cell.substr(0, most), cell.size() > most ? "..." : "");
}

TableShape shape_of(std::string_view text, const TableOptions& options) {
  TableShape shape{options.delimiter ? *options.delimiter : delimiter_of(text)};
  const Rows rows = sample_of(text, shape.delimiter);
  shape.width = usual_width(rows);
  const Columns figures = figure_columns(rows, shape.width);
  if (figures.empty())
    throw std::runtime_error(rows.empty() ? "it is empty" : "it has no column of numbers");

  shape.starts_with_figures = figures.front() == 0;

  if (const Row* header = header_of(rows, figures, options.header)) shape.header = *header;
  std::vector<std::string>& names = shape.header.cells;
  if (!names.empty() && names[0] == "#" && shape.delimiter == ' ') names.erase(names.begin());
  if (!names.empty() && names[0].starts_with("# ")) names[0].erase(0, 2);  // as NumPy writes it
  // R's write.table gives the column of row names no cell in the header.
  const bool ends_filled = std::ranges::all_of(rows, [&](const Row& row) {
    return row.line <= shape.header.line || !row[shape.width - 1].empty();
  });
  if (!names.empty() && names.size() + 1 == shape.width && ends_filled && figures.size() > 1 &&
      text.starts_with('"')) {
    names.insert(names.begin(), "");
  }
  shape.width = std::max(shape.width, names.size());
  find_first_line(shape, rows, figures);

  if (!options.delimiter && figures.size() == 2) require_two_columns(shape, rows);

  shape.columns = options.columns.empty() ? figures : chosen_columns(shape, options.columns);
  if (options.columns.empty()) leave_out_labels(shape, rows);
  return shape;
}

}  // namespace app
