#include "mgl-programs/sweep/parameters.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "common/text.hpp"
#include "mgl-programs/common/command_line.hpp"

namespace app {
namespace {

constexpr const char* axis_forms =
    "NAME=VALUES, such as a=1,2,5 or a=0:1:0.1 or a=lin:0:1:11 or a=log:1:1000:4";

template <class T>
T required(const std::string& text) {
  const std::optional<T> number = vcl::text::to_number<T>(text);
  if (!number) throw std::invalid_argument(axis_forms);
  return *number;
}

std::vector<long double> values_of(const std::string& name, const std::string& item) {
  using MGL::Sweep;
  const std::vector<std::string> words = split(item, ':');
  const auto number = [&](std::size_t at) { return required<long double>(words[at]); };
  if (words.size() == 1) return {number(0)};
  if (words.size() <= 3) {
    return Sweep::Range(name, number(0), number(1), words.size() == 3 ? number(2) : 1).values;
  }
  if (words.size() > 4 || (words[0] != "lin" && words[0] != "log")) {
    throw std::invalid_argument(axis_forms);
  }
  const auto spaced = words[0] == "lin" ? Sweep::Linear : Sweep::Geometric;
  return spaced(name, number(1), number(2), required<std::size_t>(words[3])).values;
}

}  // namespace

std::pair<std::string, std::string> parse_assignment(const std::string& text,
                                                     const char* expected) {
  const std::size_t sign = text.find('=');
  std::string name = split(text, '=').front();
  if (sign == std::string::npos || name.empty()) throw std::invalid_argument(expected);
  return {std::move(name), text.substr(sign + 1)};
}

MGL::Sweep::Axis parse_axis(const std::string& text) {
  const auto [name, list] = parse_assignment(text, axis_forms);
  MGL::Sweep::Axis axis{name};
  for (const std::string& item : split(list, ',')) {
    const std::vector<long double> values = values_of(name, item);
    if (axis.values.size() + values.size() > MGL::Sweep::most_values) {
      throw std::invalid_argument(fmt::format("at most {} values", MGL::Sweep::most_values));
    }
    axis.values.insert(axis.values.end(), values.begin(), values.end());
  }
  return axis;
}

}  // namespace app
