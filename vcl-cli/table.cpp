#include "vcl-cli/table.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "common/printable.hpp"

namespace vcl::cli {
namespace {

/// As a UTF-8 terminal shows it, whatever this process's locale is.
std::size_t columns_of(char32_t code) {
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = ::uselocale(utf8);
  const int width = ::wcwidth(static_cast<wchar_t>(code));
  ::uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

}  // namespace

Table::Cell Table::fitted(std::string_view text, std::size_t room) {
  Cell whole;
  Cell start;  // as much as leaves room for three dots
  while (!text.empty()) {
    const auto [code, size] = text::first_character(text);
    whole.text += text.substr(0, size);
    whole.width += columns_of(code);
    text.remove_prefix(size);
    if (whole.width > room) return {start.text + "...", start.width + 3};
    if (whole.width + 3 <= room) start = whole;
  }
  return whole;
}

void Table::add(const std::vector<std::string>& cells) {
  std::vector<Cell>& row = rows_.emplace_back(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string shown = cells[i].empty() ? "-" : text::printable(cells[i]);
    row[i] = i + 1 < cells.size() ? fitted(shown, widest_cell) : Cell{shown};
  }
}

std::string Table::text() const {
  if (rows_.size() == 1) return "";
  std::vector<std::size_t> widths(columns_);
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths.at(i) = std::max(widths.at(i), row[i].width);
  }
  std::string lines;
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      lines += row[i].text;
      lines += i + 1 < row.size() ? std::string(widths[i] - row[i].width + 2, ' ') : "\n";
    }
  }
  return lines;
}

}  // namespace vcl::cli
