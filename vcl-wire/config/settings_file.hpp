// TOML files of names and values, read without knowing which names there are.
#pragma once

#include <string>
#include <vector>

namespace vcl {

struct SettingsFile {
  struct Entry {
    std::string name;
    std::vector<std::string> items;  ///< the value as text; an array has one for each element
    std::string place;               ///< "PATH:LINE"
    std::string section;             ///< empty at the top of the file
    bool is_list = false;
  };

  std::vector<Entry> entries;
  std::vector<std::string> problems;
};

/// A line that is not TOML is a problem, and costs only itself.
SettingsFile read_settings_file(const std::string& path, bool must_exist);

/// For a file that is taken whole or not at all, and that may have [sections]. The entries are in
/// the order of their lines. Throws ConfigError, which names the first line that is wrong, and also
/// if every user can write to the file.
std::vector<SettingsFile::Entry> read_sectioned_file(const std::string& path, bool must_exist);

}  // namespace vcl
