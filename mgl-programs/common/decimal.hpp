#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace app {

/// A finite number in decimal, with any spaces around it. CLI11's own conversion reads 010 as
/// eight, and takes "nan" for a number.
template <class T>
std::optional<T> decimal(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

}  // namespace app
