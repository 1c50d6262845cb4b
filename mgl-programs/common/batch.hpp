// Doing the same to many files, so that one bad file is named and the rest are done.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "mgl-programs/common/command_line.hpp"

namespace app {

struct Batch {
  const char* program = "";
  std::vector<std::filesystem::path> inputs{};  ///< Files and folders.
  std::vector<std::string> extensions{};        ///< Of the files to take from folders, as ".png".
  /// A folder, where each output gets its input's name, or for a single input a file.
  std::filesystem::path output{};
  /// Without `output`, the folder for an input's output. Empty means that it has none.
  std::function<std::filesystem::path(const std::filesystem::path&)> default_folder{};
  CommonFlags common{};
};

/// The work on one file.
struct FileJob {
  std::filesystem::path input;
  std::filesystem::path output;  ///< Its folder exists, and it is none of the inputs.
  bool alone = true;             ///< It is the only file.
  /// Moves the bar to a fraction of this file.
  std::function<void(double)> progress;
  /// Tells the user something about this file, unless the batch is quiet.
  std::function<void(const std::string&)> note;
};

/// Calls `work` for each file, for several at once. What it returns goes to stdout, in the order of
/// the files; what it throws goes to stderr. Returns the exit status: 1 if any file failed.
int run_batch(const Batch& batch, const std::function<std::string(const FileJob&)>& work);

/// Whether the name ends so, in any case.
bool has_extension(const std::filesystem::path& file, const std::string& extension);

}  // namespace app
