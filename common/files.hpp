// Small files that people edit, where they live, and the environment.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace vcl {

struct SmallFile {
  std::string text;  ///< UTF-8 with "\n" line ends and no byte-order mark, however it was saved
  mode_t mode;
};

/// Nothing if there is no such file. Throws ConfigError, naming it, if it cannot be read or has
/// more than `limit` bytes.
std::optional<SmallFile> read_small_file(const std::string& path, std::size_t limit);

/// Returns whether it could. A reader sees the old file or the new one, whatever happens to this
/// process. The new one is for its owner alone.
bool replace_file(const std::string& path, std::string_view bytes);

/// Empty if it is not set, or the program runs with more rights than its user.
std::string own_variable(const char* name);

/// Empty if the user has none.
std::string home_folder();

/// $XDG_CONFIG_HOME/vcl, or else ~/.config/vcl. Empty if the user has no home.
std::string user_config_folder();

/// $XDG_CACHE_HOME, or else ~/.cache, which drivers use too. Empty if the user has no home.
std::string user_cache_root(const std::string& home = home_folder());

/// $XDG_STATE_HOME/vcl, or else ~/.local/state/vcl. Empty if the user has no home.
std::string user_state_folder();

std::string host_name();

/// The system's words for an errno value.
std::string error_text(int error);

}  // namespace vcl
