#include "mgl-programs/formats/numeric_header.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>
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

}  // namespace

// The more a row looks like names, the less it need differ from the rows below.
Reading reading_of(const Row& first, std::span<const Row> below,
                   std::span<const std::size_t> columns) {
  const Numbers labels = labels_in(first);
  if (labels.empty() || below.empty()) return Reading::data;
  const bool from_zero = counts_from(0, labels);  // as pandas names columns
  const bool years = std::ranges::all_of(labels, is_year);

  const bool lacks_corner = first[0].empty() && !below[0][0].empty();
  if (lacks_corner && from_zero) {
    const Sample index(below, 0);
    const bool numbers_rows = index.has_integers && counts_from(0, index.numbers);
    return numbers_rows ? Reading::names : Reading::either;
  }

  std::vector<std::pair<double, Sample>> samples;
  for (const std::size_t column : columns) {
    Sample sample(below, column);
    const std::optional<double> own = value_of(first[column]);
    if (own && !sample.numbers.empty()) samples.emplace_back(*own, std::move(sample));
  }
  const auto in_each = [&](auto holds) {
    return std::ranges::all_of(samples, [&](auto& each) { return std::apply(holds, each); });
  };
  if (samples.empty()) return Reading::data;
  const auto fits_in = [](double own, const Sample& rest) {
    return !rest.pads && (rest.steps_evenly_from(own) || !rest.lies_far_from(own));
  };
  if (samples[0].second.steps_evenly_from(samples[0].first) && in_each(fits_in)) {
    return Reading::data;
  }
  if (years && in_each([](double, const Sample& rest) { return is_year(rest.numbers[0]); })) {
    return Reading::data;
  }

  const bool is_bare = labels.size() == first.cells.size();
  const bool counts = counts_from(labels[0], labels);
  if (from_zero && labels.size() >= (is_bare ? 2 : 3)) return Reading::either;
  if (years && counts && labels.size() >= 2) return Reading::either;

  const bool ascends = std::ranges::adjacent_find(labels, std::greater_equal()) == labels.end();
  const bool from_one = counts_from(1, labels) && labels.size() >= 2;
  const bool is_likely = from_zero || years || (from_one && labels.size() >= 3);
  if (!is_likely && !from_one && !(ascends && labels.size() >= 3)) return Reading::data;
  const bool stands_apart = in_each([&](double own, const Sample& rest) {
    const bool is_telling = rest.numbers.size() >= 2;
    return (!rest.has_integers && (is_telling || from_zero)) ||
           (is_likely && is_telling && rest.lies_far_from(own));
  });
  return stands_apart ? Reading::either : Reading::data;
}

}  // namespace app
