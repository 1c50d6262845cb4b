// What the subcommands do. Each returns the exit status, or throws an error that is fit to show.
#pragma once

#include <optional>
#include <string>

namespace vcl::cli {

/// As with env and timeout, 125 is the tool's own failure, and 126 and 127 are the shell's.
inline constexpr int status_run_failed = 125;
inline constexpr int status_not_executable = 126;
inline constexpr int status_not_found = 127;

/// With none of the last three, it makes `file` itself.
struct KeygenRequest {
  std::string file;  ///< empty: the key_file setting
  std::optional<std::string> add;
  std::optional<std::string> withdraw;
  bool list = false;
};

int keygen_command(const KeygenRequest& request);

int show_config(bool describe);

}  // namespace vcl::cli
