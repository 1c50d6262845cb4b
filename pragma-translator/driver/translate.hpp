#pragma once

#include "pragma-translator/driver/command_line.hpp"
#include "pragma-translator/driver/dependencies.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mglc {

struct Translation {
  std::string text;  ///< The file's own bytes, if it has no directive.
  bool is_changed = false;
  std::vector<Dependency> dependencies;
};

/// Whether the real compiler accepts a translated source.
using Arbiter = std::function<bool(const std::string& text)>;

/// Runs all stages on one source, and prints their diagnostics as `line` asks. Nothing after an
/// error. What only Clang takes for an error, such as an extension of GCC, is none.
std::optional<Translation> translate(const std::string& path, const Words& flags,
                                     const CommandLine& line, const Arbiter& accepts);

}  // namespace mglc
