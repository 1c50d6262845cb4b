// The functions that a text of OpenCL C defines, as far as they can be seen without a preprocessor.
// That is enough to write a kernel that calls one; the compiler checks the result.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace MGL::patterns {

struct Declaration {
  std::string text;  ///< All of it: "global const float * x".
  std::string name;
  std::string type;  ///< Of the value, or of what it points to, without qualifiers.
  bool pointer = false;
  bool output = false;  ///< It points to global memory that is not const.
};

struct Function {
  std::string name;
  bool kernel = false;
  std::vector<Declaration> parameters{};
};

struct Outline {
  std::vector<Function> functions;
  bool may_use_local_memory = false;  ///< It says `local`, or includes a file.

  /// The first of that name, or null.
  [[nodiscard]] const Function* find(std::string_view name) const;
};

Outline outline_of(std::string_view source);

/// `source` between two generated texts, with its own line numbers in the compiler's messages.
std::string surround(std::string_view before, std::string_view source, std::string_view after);

}  // namespace MGL::patterns
