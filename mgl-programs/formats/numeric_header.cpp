#include "mgl-programs/formats/numeric_header.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "common/text.hpp"
#include "mgl-programs/formats/cells.hpp"

namespace app {
namespace {

using Numbers = std::vector<double>;

std::optional<double> value_of(std::string_view cell) {
  const std::optional<double> number = number_in(cell, '.');
  return number ? number : number_in(cell, ',');
}

/// Written with no decimal mark and no exponent.
bool is_integer(std::string_view cell) { return vcl::text::to_number<long>(cell).has_value(); }

bool is_year(double number) {
  return number >= 1900 && number <= 2100 && number == std::floor(number);
}

bool counts_from(double start, const Numbers& numbers) {
  return std::ranges::all_of(numbers, [&](double number) { return number == start++; });
}

/// The numbers of one column, and how they are written.
struct Sample {
  Sample(std::span<const Row> rows, std::size_t column) {
    for (const Row& row : rows) {
      const std::optional<double> number = value_of(row[column]);
      if (!number) continue;
      numbers.push_back(*number);
      if (*number == std::floor(*number)) (is_integer(row[column]) ? has_integers : pads) = true;
    }
  }

  /// As times or ids do.
  [[nodiscard]] bool steps_evenly_from(double first) const {
    if (numbers.size() < 2 || numbers[0] == first) return false;
    const double step = numbers[0] - first;
    return std::ranges::all_of(numbers, [&](double number) {
      return std::abs(number - std::exchange(first, number) - step) <= std::abs(step) / 100;
    });
  }

  /// By more than their own spread.
  [[nodiscard]] bool lies_far_from(double number) const {
    const auto [least, most] = std::ranges::minmax(numbers);
    return std::max(least - number, number - most) > most - least;
  }

  Numbers numbers;
  bool has_integers = false;
  bool pads = false;  // it writes 1 as 1.0
};

/// The numbers of a row, if each could be a column's name.
Numbers labels_in(const Row& row) {
  Numbers labels;
  for (const std::string& cell : row.cells) {
    const std::optional<double> number = value_of(cell);
    if (!number) continue;
    if (!is_integer(cell) && !is_year(*number)) return {};
    labels.push_back(*number);
  }
  return labels;
}

/// A number of the first row, and those below it.
struct Column {
  double own;
  Sample rest;
};

/// Whether the rows below go on as the first began.
bool continues(const std::vector<Column>& columns) {
  const auto fits_in = [](const Column& column) {
    const auto& [own, rest] = column;
    return !rest.pads && (rest.steps_evenly_from(own) || !rest.lies_far_from(own));
  };
  const auto has_years = [](const Column& column) {
    return is_year(column.own) && is_year(column.rest.numbers[0]);
  };
  return std::ranges::all_of(columns, has_years) ||
         (columns[0].rest.steps_evenly_from(columns[0].own) &&
          std::ranges::all_of(columns, fits_in));
}

/// The more `labels` look like names, the less they need differ from the rows below.
bool may_be_names(const Numbers& labels, bool fill_row, const std::vector<Column>& columns) {
  const bool from_zero = counts_from(0, labels);
  const bool years = std::ranges::all_of(labels, is_year);
  if (from_zero && labels.size() >= (fill_row ? 2 : 3)) return true;
  if (years && labels.size() >= 2 && counts_from(labels[0], labels)) return true;

  const bool ascends = std::ranges::adjacent_find(labels, std::greater_equal()) == labels.end();
  const bool from_one = counts_from(1, labels) && labels.size() >= 2;
  const bool is_likely = from_zero || years || (from_one && labels.size() >= 3);
  const bool is_possible = is_likely || from_one || (ascends && labels.size() >= 3);
  return is_possible && std::ranges::all_of(columns, [&](const Column& column) {
           const auto& [own, rest] = column;
           if (rest.numbers.size() < 2) return from_zero && !rest.has_integers;
           return !rest.has_integers || (is_likely && rest.lies_far_from(own));
         });
}

}  // namespace

Reading reading_of(const Row& first, std::span<const Row> below,
                   std::span<const std::size_t> columns) {
  const Numbers labels = labels_in(first);
  if (labels.empty() || below.empty()) return Reading::data;

  // pandas names columns from 0, and puts nothing above its index.
  if (first[0].empty() && !below[0][0].empty() && counts_from(0, labels)) {
    const Sample index(below, 0);
    const bool numbers_rows = index.has_integers && counts_from(0, index.numbers);
    return numbers_rows ? Reading::names : Reading::either;
  }

  std::vector<Column> compared;
  for (const std::size_t column : columns) {
    Sample rest(below, column);
    const std::optional<double> own = value_of(first[column]);
    if (own && !rest.numbers.empty()) compared.push_back({*own, std::move(rest)});
  }
  if (compared.empty() || continues(compared)) return Reading::data;
  const bool fill_row = labels.size() == first.cells.size();
  return may_be_names(labels, fill_row, compared) ? Reading::either : Reading::data;
}

}  // namespace app
