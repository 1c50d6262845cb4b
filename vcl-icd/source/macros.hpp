// Macro expansion in #include lines, when any definition of a macro may be the one in force.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "vcl-icd/source/directives.hpp"

namespace vcl::source {

struct HeaderName {
  std::string path;
  const char* origin;  ///< where the first character of `path` was typed
};

class Macros {
 public:
  /// `rest` is what follows the name in a #define, and must outlive this object.
  void define(const std::string& name, std::string_view rest) {
    definitions_[name].push_back(rest);
  }

  /// Every header that an include's operand can name. Throws LimitError if, over all calls, that
  /// takes unreasonable work.
  std::vector<HeaderName> expand(const Tokens& operand);

 private:
  class Expansion;

  std::unordered_map<std::string, std::vector<std::string_view>> definitions_;
  std::size_t steps_ = 0;
};

}  // namespace vcl::source
