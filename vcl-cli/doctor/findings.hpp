#pragma once

#include <fmt/core.h>

#include <string>

#include "common/text.hpp"
#include "vcl-cli/screen.hpp"

namespace vcl::cli {

/// What `vcl doctor` prints, as it goes.
class Findings {
 public:
  static void ok(const std::string& subject, const std::string& fact) {
    print("ok", subject, fact);
  }
  static void skip(const std::string& subject, const std::string& why) {
    print("skip", subject, why);
  }

  /// For what programs can live with.
  void warn(const std::string& subject, const std::string& cause, const std::string& remedy) {
    print("warn", subject, cause, remedy);
    ++warnings_;
  }

  void fail(const std::string& subject, const std::string& cause, const std::string& remedy) {
    print("FAIL", subject, cause, remedy);
    ++failures_;
  }

  /// Prints the last line, and returns the exit status.
  [[nodiscard]] int conclude() const {
    write_out(failures_ + warnings_ == 0
                  ? "\nAll is well.\n"
                  : fmt::format("\n{} failure{}, {} warning{}.\n", failures_,
                                failures_ == 1 ? "" : "s", warnings_, warnings_ == 1 ? "" : "s"));
    return failures_ == 0 ? 0 : 1;
  }

 private:
  static void print(const char* verdict, const std::string& subject, const std::string& words,
                    const std::string& remedy = "") {
    write_out(fmt::format("{:<5} {}\n", verdict, text::printable(subject + ": " + words)));
    if (!remedy.empty()) write_out("      remedy: " + text::printable(remedy) + '\n');
  }

  unsigned failures_ = 0;
  unsigned warnings_ = 0;
};

}  // namespace vcl::cli
