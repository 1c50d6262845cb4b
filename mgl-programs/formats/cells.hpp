// What a cell of a spreadsheet holds.
#pragma once

#include <optional>
#include <string_view>

namespace app {

/// Without the spaces around it, of any kind.
std::string_view trimmed(std::string_view cell);

/// The finite number in a cell, if `decimal` is its decimal mark. Thousands may be set apart by the
/// other mark, by spaces or by apostrophes.
std::optional<double> number_in(std::string_view cell, char decimal);

/// With either decimal mark.
inline bool is_number(std::string_view cell) {
  return number_in(cell, '.') || number_in(cell, ',');
}

/// Empty, or one of the usual ways to say so: NA, NaN, null, #N/A and the like.
bool is_missing(std::string_view cell);

/// A number with a currency, a unit, a percent sign or an accountant's sign.
bool is_decorated_number(std::string_view cell);

/// The label of a row that sums up others.
bool is_total(std::string_view cell);
/// The same, or else an ordinary label, as "average" is between "good" and "poor".
bool is_statistic(std::string_view cell);

bool equal_in_any_case(std::string_view a, std::string_view b);

}  // namespace app
