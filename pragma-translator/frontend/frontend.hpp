// The stages that need Clang, behind an interface that does not.
#pragma once

#include "pragma-translator/model/program.hpp"

#include <memory>
#include <string>
#include <vector>

namespace mglc {

struct Request {
  std::string path;
  std::vector<std::string> flags;  ///< Those that bear on what the source means.
  bool has_colour = false;
};

/// A source file that has been read: its directives found and bound, and its kernels checked.
class Frontend {
 public:
  /// Throws std::runtime_error if Clang cannot be started on the file.
  explicit Frontend(const Request& request);
  Frontend(const Frontend&) = delete;
  Frontend& operator=(const Frontend&) = delete;
  ~Frontend();

  /// If not, the program has only its files, and whatever is wrong in them is left to the compiler.
  [[nodiscard]] bool has_directives() const;
  [[nodiscard]] const Program& program() const;

  /// Adds the diagnostics of later stages to the front end's.
  void report(const Diagnostics& diagnostics);
  [[nodiscard]] bool has_errors() const;
  /// Whether the errors are all Clang's own, about C++ that another compiler may accept, and have
  /// left the program whole.
  [[nodiscard]] bool has_only_doubts() const;
  void dismiss_doubts();
  /// All diagnostics, as Clang prints them, with at most `error_limit` errors if that is not 0.
  [[nodiscard]] std::string diagnostics(unsigned error_limit) const;

 private:
  class Pass;
  std::unique_ptr<Pass> pass_;
};

}  // namespace mglc
