#pragma once

#include <gmock/gmock.h>

#include "tests/support/cluster.hpp"

namespace vcl::test {

using testing::HasSubstr;

/// A user with an empty home, on a machine whose only driver is PoCL.
class User : public testing::Test {
 protected:
  Command vcl(std::vector<std::string> arguments, const Environment& changes = {}) const {
    arguments.insert(arguments.begin(), program);
    return {.argv = arguments, .environment = merged(environment, changes), .folder = home};
  }

  /// `vcl run --local NODES -- sh -c SCRIPT`
  Command shell_on(int nodes, const std::string& script, const Environment& changes = {}) const {
    return vcl({"run", "--local", std::to_string(nodes), "--", "sh", "-c", script}, changes);
  }

  Scratch scratch;
  std::string program = build_path("bin/vcl");
  std::string home = scratch.folder("home");
  Environment environment =
      merged(driver_environment({pocl()}, scratch), {{"HOME", home},
                                                     {"TMPDIR", home},
                                                     {"XDG_RUNTIME_DIR", home},
                                                     {"XDG_CONFIG_HOME", std::nullopt},
                                                     {"XDG_CACHE_HOME", scratch / "cache"},
                                                     {"VCL_LOG", std::nullopt}});
};

/// How often `text` occurs in `whole`.
inline std::size_t occurrences(const std::string& whole, const std::string& text) {
  std::size_t count = 0;
  for (auto at = whole.find(text); at != std::string::npos; at = whole.find(text, at + 1)) ++count;
  return count;
}

}  // namespace vcl::test
