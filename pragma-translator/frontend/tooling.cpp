#include "pragma-translator/frontend/tooling.hpp"

#include <clang/Tooling/JSONCompilationDatabase.h>
#include <fmt/core.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <stdexcept>

namespace mglc {

std::vector<std::string> expand_response_files(const std::vector<std::string>& arguments) {
  llvm::SmallVector<const char*> words;
  for (const std::string& argument : arguments) words.push_back(argument.c_str());
  llvm::BumpPtrAllocator allocator;
  llvm::cl::ExpansionContext context(allocator, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::Error error = context.expandResponseFiles(words)) {
    throw std::runtime_error(llvm::toString(std::move(error)));
  }
  return {words.begin(), words.end()};
}

RecordedCommand find_compile_command(const std::string& database, const std::string& source) {
  namespace tooling = clang::tooling;
  const std::string path =
      llvm::sys::fs::is_directory(database) ? database + "/compile_commands.json" : database;
  std::string why;
  std::unique_ptr<tooling::CompilationDatabase> commands =
      tooling::JSONCompilationDatabase::loadFromFile(path, why,
                                                     tooling::JSONCommandLineSyntax::Gnu);
  if (!commands) {
    throw std::runtime_error(
        fmt::format("cannot read the compilation database '{}': {}", path, why));
  }
  commands =
      tooling::expandResponseFiles(std::move(commands), llvm::vfs::createPhysicalFileSystem());

  llvm::SmallString<256> absolute(source);
  if (const std::error_code error = llvm::sys::fs::make_absolute(absolute)) {
    throw std::runtime_error(fmt::format("cannot find '{}': {}", source, error.message()));
  }
  llvm::sys::path::remove_dots(absolute, /*remove_dot_dot=*/true);
  const auto found = commands->getCompileCommands(absolute);
  if (found.empty() || found.front().CommandLine.empty()) {
    throw std::runtime_error(fmt::format("'{}' has no command for '{}'", path, source));
  }
  return {found.front().Directory, found.front().CommandLine};
}

}  // namespace mglc
