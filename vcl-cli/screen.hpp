#pragma once

#include <chrono>
#include <string>

namespace vcl::cli {

/// To stdout, at once. Throws if it cannot.
void write_out(const std::string& text);

/// Pages that replace each other on a terminal, and follow each other anywhere else. The terminal
/// is left as it was, also when a signal ends or stops the process. There may be only one.
class Screen {
 public:
  /// Without `take_over`, a terminal is treated like a file.
  explicit Screen(bool take_over);
  ~Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;

  void show(std::string heading, std::string body);

  /// Returns false if the user wants to leave.
  bool wait_until(std::chrono::steady_clock::time_point time);

 private:
  void draw() const;
  bool read_keys();

  bool live_;
  bool has_keys_ = false;
  std::string heading_;
  std::string body_;
  std::size_t scrolled_ = 0;
};

}  // namespace vcl::cli
