#include "mgl-programs/formats/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <stdexcept>
#include <utility>

#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"
#include "mgl-programs/formats/cells.hpp"
#include "mgl-programs/formats/table_shape.hpp"

namespace app {
namespace {

// The first number that can be read in only one way decides for the file.
char decimal_mark_of(std::string_view text, const TableShape& shape) {
  const bool commas_in_cells =
      text.find(shape.delimiter == ',' ? '"' : ',') != std::string_view::npos;
  if (!commas_in_cells && shape.delimiter != ';') return '.';
  std::optional<char> mark;
  std::string doubt;
  for_each_row(text, shape.delimiter, [&](const Row& row) {
    for (const std::size_t column : shape.columns) {
      if (row.line < shape.first_line || mark) break;
      const auto with_point = number_in(row[column], '.');
      const auto with_comma = number_in(row[column], ',');
      if (with_point == with_comma) continue;
      if (!with_point || !with_comma) {
        mark = with_point ? '.' : ',';
      } else if (doubt.empty() &&
                 (shape.delimiter == ';' || row[column].find(',') != std::string_view::npos)) {
        doubt = fmt::format("line {}: {} may be {} or {}; give --decimal . or --decimal ,",
                            row.line, cited(row[column]), *with_point, *with_comma);
      }
    }
    return !mark;
  });
  if (!mark && !doubt.empty()) throw std::runtime_error(doubt);
  return mark.value_or('.');
}

/// Takes the rows after the header, one at a time.
class RowReader {
 public:
  RowReader(Table& table, const TableShape& shape, char decimal, bool skip_bad_rows)
      : table_(table), shape_(shape), decimal_(decimal), skip_bad_rows_(skip_bad_rows) {}

  void read(const Row& row) {
    if (row.line < shape_.first_line || repeats_header(row)) return;
    if (shape_.starts_with_figures && may_be_comment(row)) return;
    const auto filled = first_filled(row);
    if (is_total(*filled)) return leave_out_summary(row);
    if (is_statistic(*filled) && !labels_.contains(*filled)) return statistics_.push_back(row);

    if (std::ranges::any_of(row.cells, is_number)) {
      for (const Row& held : std::exchange(statistics_, {})) {
        labels_.insert(*first_filled(held));
        read_data(held);
      }
    }
    read_data(row);
  }

  void finish() {
    for (const Row& row : statistics_) leave_out_summary(row);
    if (!footer_.empty()) {
      table_.notes.push_back(
          fmt::format("rows of text left out below the data: {}", footer_.size()));
    }
    if (table_.lines.empty()) throw std::runtime_error("it has no row of numbers");
    if (left_out_ > most_named)
      table_.notes.push_back(fmt::format("left out {} rows in all", left_out_));
  }

 private:
  static constexpr std::size_t most_named = 5;

  static std::vector<std::string>::const_iterator first_filled(const Row& row) {
    return std::ranges::find_if_not(row.cells, &std::string::empty);
  }

  void read_data(const Row& row) {
    const auto filled = first_filled(row);
    const std::size_t before = table_.values.size();
    const std::string fault = take_numbers(row);
    if (fault.empty()) {
      for (const std::string& held : std::exchange(footer_, {})) reject(held);
      table_.lines.push_back(row.line);
      return;
    }
    table_.values.resize(before);
    if (may_be_comment(row)) return;
    const bool lone_text =
        shape_.width > 1 && filled == row.cells.begin() && !is_number(*filled) &&
        std::all_of(filled + 1, row.cells.end(), std::mem_fn(&std::string::empty));
    if (lone_text) {
      footer_.push_back(fault);
    } else {
      reject(fault);
    }
  }

  /// Under a header that is all numbers, such as 0,1,2, the same again is data.
  [[nodiscard]] bool repeats_header(const Row& row) const {
    return row.cells == shape_.header.cells && !std::ranges::all_of(row.cells, is_number);
  }

  /// Returns what is wrong with the row, or nothing.
  std::string take_numbers(const Row& row) {
    for (std::size_t column = shape_.width; column < row.cells.size(); ++column) {
      if (row[column].empty()) continue;
      return fmt::format("line {}: it has {} cells, and the others have {}", row.line,
                         row.cells.size(), shape_.width);
    }
    for (const std::size_t column : shape_.columns) {
      const std::string_view cell = row[column];
      if (const auto number = number_in(cell, decimal_)) {
        table_.values.push_back(*number);
        continue;
      }
      const std::string place = fmt::format("line {}: {}", row.line, cited(shape_.name_of(column)));
      if (cell.empty()) return place + " has no value";
      const char* kind =
          is_number(cell) ? "a number with the file's decimal mark" : "a plain number";
      return fmt::format("{} is {}, which is not {}", place, cited(cell), kind);
    }
    return {};
  }

  void reject(const std::string& fault) {
    if (skip_bad_rows_) return leave_out(fault);
    const bool may_be_header = table_.lines.empty() && shape_.header.cells.empty();
    throw std::runtime_error(fmt::format("{}; mend it, or give {}--columns or --skip-bad-rows",
                                         fault, may_be_header ? "--header, " : ""));
  }

  void leave_out_summary(const Row& row) {
    leave_out(fmt::format("line {}: it sums up others", row.line));
  }

  void leave_out(const std::string& why) {
    if (++left_out_ <= most_named) table_.notes.push_back("left out " + why);
  }

  Table& table_;
  const TableShape& shape_;
  char decimal_;
  bool skip_bad_rows_;
  std::size_t left_out_ = 0;
  std::vector<std::string> footer_;  // faults of rows that are only text, unless data follows
  std::vector<Row> statistics_;      // rows such as "Average", unless data follows
  std::set<std::string> labels_;     // such words that have so proved to be ordinary labels
};

}  // namespace

Table read_table(const std::filesystem::path& file, const TableOptions& options) {
  Table table{.text = read_text(file, Table::most_bytes)};
  require_host_memory(4.0 * static_cast<double>(table.text.size()));
  const TableShape shape = shape_of(table.text, options);
  table.delimiter = shape.delimiter;
  table.notes = shape.notes;
  for (const std::size_t column : shape.columns) table.names.push_back(shape.name_of(column));
  for (std::size_t column = 0; column < shape.width; ++column) {
    table.header.push_back(shape.name_of(column));
  }

  const char decimal = options.decimal ? *options.decimal : decimal_mark_of(table.text, shape);
  RowReader reader(table, shape, decimal, options.skip_bad_rows);
  for_each_row(table.text, shape.delimiter, [&](const Row& row) {
    reader.read(row);
    return true;
  });
  reader.finish();
  return table;
}

}  // namespace app
