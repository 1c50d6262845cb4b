#include "mgl-programs/formats/csv.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "mgl-programs/formats/cells.hpp"

namespace app {
namespace {

/// libcsv, fed a line at a time.
class Parser {
 public:
  Parser(char delimiter, unsigned char options) : delimiter_(delimiter) {
    csv_init(&parser_, options);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, std::size_t{1} << 16U);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  /// Returns whether a row has ended, or none has begun. Its cells are added to `cells`.
  bool feed(std::string_view line, std::vector<std::string>& cells) {
    cells_ = &cells;
    ended_ = false;
    for (const std::string_view piece : {line, std::string_view("\n")}) {
      if (csv_parse(&parser_, piece.data(), piece.size(), on_cell, on_row, this) != piece.size()) {
        throw std::bad_alloc();
      }
    }
    return ended_;
  }

  bool accepts(std::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), nullptr, nullptr, nullptr) == text.size();
  }

 private:
  static void on_cell(void* bytes, std::size_t size, void* self) {
    const Parser& parser = *static_cast<Parser*>(self);
    const std::string_view cell = trimmed({static_cast<const char*>(bytes), size});
    if (!cell.empty() || parser.delimiter_ != ' ') parser.cells_->emplace_back(cell);
  }
  static void on_row(int /*ending*/, void* self) { static_cast<Parser*>(self)->ended_ = true; }

  csv_parser parser_{};
  char delimiter_;
  std::vector<std::string>* cells_ = nullptr;
  bool ended_ = false;
};

[[noreturn]] void refuse_quote(std::size_t line) {
  throw std::runtime_error(fmt::format("line {} has a quote that is not closed properly", line));
}

}  // namespace

// A stray quote within a line is text, as in 12" pipe. One that spans lines must keep the rules.
void for_each_row(std::string_view text, char delimiter,
                  const std::function<bool(const Row&)>& visit) {
  Parser parser(delimiter, CSV_REPALL_NL);
  Row row{1};
  std::size_t row_start = 0;
  for (std::size_t at = 0, line = 1; at < text.size(); ++line) {
    std::size_t end = at;
    while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
    const bool ended = parser.feed(text.substr(at, end - at), row.cells);
    at = end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
    if (!ended) continue;
    if (line != row.line &&
        !Parser(delimiter, CSV_STRICT).accepts(text.substr(row_start, end - row_start))) {
      refuse_quote(row.line);
    }
    if (!std::ranges::all_of(row.cells, &std::string::empty) && !visit(row)) return;
    row.cells.clear();
    row.line = line + 1;
    row_start = at;
  }
  if (row_start < text.size()) refuse_quote(row.line);
}

std::string csv_cell(std::string_view text, char delimiter) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && text.size() > 1 && !is_number(text);
  std::string cell = (formula ? "'" : "") + std::string(text);
  if (cell.find_first_of(std::string{delimiter, '"', '\r', '\n'}) == std::string::npos) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace app
