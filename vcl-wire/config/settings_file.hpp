// The TOML settings file, read without knowing which settings there are.
#pragma once

#include <string>
#include <vector>

namespace vcl {

struct SettingsFile {
  struct Entry {
    std::string name;
    std::vector<std::string> items;  ///< the value as text; an array has one for each element
    std::string place;               ///< "PATH:LINE"
  };

  std::vector<Entry> entries;
  std::vector<std::string> problems;
};

/// A line that is not TOML is a problem, and costs only itself.
SettingsFile read_settings_file(const std::string& path, bool must_exist);

}  // namespace vcl
