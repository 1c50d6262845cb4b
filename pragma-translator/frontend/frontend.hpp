// The stages that need Clang, behind an interface that does not.
#pragma once

#include "pragma-translator/model/program.hpp"

#include <functional>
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

  /// Prints the front end's diagnostics and those of `later` stages as Clang does, with at most
  /// `error_limit` errors if that is not 0. Returns whether there was no error. If all errors are
  /// Clang's own and have left the program whole, they count only if `compiler_accepts` is false.
  bool conclude(const Diagnostics& later, unsigned error_limit,
                const std::function<bool()>& compiler_accepts);

 private:
  class Pass;
  std::unique_ptr<Pass> pass_;
};

}  // namespace mglc
