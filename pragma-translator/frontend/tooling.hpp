// What the driver takes from LLVM's libraries, without their headers. Both functions throw
// std::runtime_error.
#pragma once

#include <string>
#include <vector>

namespace mglc {

/// Puts the words of each `@file` in its place.
std::vector<std::string> expand_response_files(const std::vector<std::string>& arguments);

struct RecordedCommand {
  std::string folder;
  std::vector<std::string> words;
};

/// How a compilation database compiles `source`. `database` is the file or its folder.
RecordedCommand find_compile_command(const std::string& database, const std::string& source);

}  // namespace mglc
