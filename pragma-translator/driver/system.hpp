// Files and processes. Whatever fails throws std::runtime_error.
#pragma once

#include "pragma-translator/driver/command_line.hpp"

#include <filesystem>
#include <string>
#include <string_view>

namespace mglc {

/// Says why, if `path` is not a file that can be read.
void require_readable(const std::string& path);

/// "-" is stdout.
void write_file(const std::string& path, std::string_view text);

/// Leaves anything else, such as /dev/null, alone. Never throws.
void remove_regular_file(const std::string& path);

/// Runs a command, without a shell, and returns its exit status. A signal that would end this
/// process ends the command instead, so that temporary files are removed.
int run_command(const Words& command, bool is_silent = false);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace mglc
