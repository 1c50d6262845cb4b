// The translator's input as plain values: files, places in them, and what is said about them.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace mglc {

/// The first and last token of what a diagnostic points at. Only the front end can read it.
struct Span {
  std::uint32_t first = 0;
  std::uint32_t last = 0;

  bool operator==(const Span&) const = default;
};

enum class Severity : std::uint8_t { note, warning, error, fatal };

/// A note belongs to the diagnostic before it.
struct Diagnostic {
  Severity severity = Severity::error;
  Span span;
  std::string message;
};

class Diagnostics {
 public:
  void add(Severity severity, Span span, std::string message) {
    list_.push_back({severity, span, std::move(message)});
    errors_ += severity >= Severity::error ? 1 : 0;
  }

  template <class... Values>
  void error(Span span, fmt::format_string<Values...> format, Values&&... values) {
    add(Severity::error, span, fmt::format(format, std::forward<Values>(values)...));
  }
  template <class... Values>
  void warning(Span span, fmt::format_string<Values...> format, Values&&... values) {
    add(Severity::warning, span, fmt::format(format, std::forward<Values>(values)...));
  }
  template <class... Values>
  void note(Span span, fmt::format_string<Values...> format, Values&&... values) {
    add(Severity::note, span, fmt::format(format, std::forward<Values>(values)...));
  }

  [[nodiscard]] bool has_errors() const { return errors_ > 0; }
  [[nodiscard]] const std::vector<Diagnostic>& list() const { return list_; }

 private:
  std::vector<Diagnostic> list_;
  int errors_ = 0;
};

/// Bytes [begin, end) of one inclusion of a file.
struct Extent {
  std::size_t file = 0;  ///< Index in Files.
  std::size_t begin = 0;
  std::size_t end = 0;
  unsigned first_line = 0;  ///< Lines and name are those that `__LINE__` and `__FILE__` give.
  unsigned last_line = 0;
  std::string name;

  /// The empty extents at its ends.
  [[nodiscard]] Extent start() const { return {file, begin, begin, first_line, first_line, name}; }
  [[nodiscard]] Extent finish() const { return {file, end, end, last_line, last_line, name}; }
};

struct Include {
  Extent directive;
  std::string path;                    ///< Absolute.
  unsigned identity = 0;               ///< The included file's.
  bool is_beside = false;              ///< Found only because it lies beside the including file.
  std::optional<std::size_t> entered;  ///< Index in Files; none if a guard skipped it.
};

/// One inclusion of a file. A file that is read twice is listed twice, with one identity.
struct File {
  std::string name;
  std::string text;
  unsigned identity = 0;
  bool is_system = false;
  std::vector<Include> includes;
  std::vector<Extent> pragmas_once;
};

/// The main file, then the others in the order in which they were entered.
using Files = std::vector<File>;

}  // namespace mglc
