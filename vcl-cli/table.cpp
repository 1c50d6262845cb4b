#include "vcl-cli/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>

#include "common/text.hpp"

namespace vcl::cli {
namespace {

constexpr std::size_t widest_cell = 48;  // but for a row's last, which is never cut

struct Cell {
  std::string text;
  std::size_t width = 0;
};

/// As a UTF-8 terminal shows it, whatever this process's locale is.
std::size_t columns_of(char32_t code) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

Cell fitted(std::string_view text) {
  Cell whole;
  Cell start;  // as much as leaves room for three dots
  while (!text.empty()) {
    const auto [code, size] = text::first_character(text);
    whole.text += text.substr(0, size);
    whole.width += columns_of(code);
    text.remove_prefix(size);
    if (whole.width > widest_cell) return {start.text + "...", start.width + 3};
    if (whole.width + 3 <= widest_cell) start = whole;
  }
  return whole;
}

}  // namespace

std::string size_in_words(std::uint64_t bytes) {
  constexpr std::array units{"B", "K", "M", "G", "T", "P", "E"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1000; ++unit) size /= 1024;
  return fmt::format("{:.{}f}{}", size, unit > 0 && size < 10 ? 1 : 0, units.at(unit));
}

std::string lay_out(const Table& table) {
  if (table.size() == 1) return "";
  std::vector<std::vector<Cell>> rows;
  std::vector<std::size_t> widths(table.front().size());
  for (const std::vector<std::string>& cells : table) {
    std::vector<Cell>& row = rows.emplace_back(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string shown = cells[i].empty() ? "-" : text::printable(cells[i]);
      row[i] = i + 1 < cells.size() ? fitted(shown) : Cell{shown};
      widths.at(i) = std::max(widths.at(i), row[i].width);
    }
  }
  std::string lines;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      lines += row[i].text;
      lines += i + 1 < row.size() ? std::string(widths[i] - row[i].width + 2, ' ') : "\n";
    }
  }
  return lines;
}

}  // namespace vcl::cli
