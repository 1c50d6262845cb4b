#pragma once

#include <clang/Basic/SourceManager.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace mglc {

/// One run of Clang over one file. What it builds lives as long as this object does.
class Compilation {
 public:
  enum class Depth : std::uint8_t {
    preprocess,
    skip_library_bodies,  ///< Most of the time of a parse goes into the standard library's.
    everything,
  };

  /// For C++ under the flags of a compiler's driver. Flags that Clang does not know are ignored.
  static std::shared_ptr<clang::CompilerInvocation> for_host(const std::string& path,
                                                             const std::vector<std::string>& flags);
  /// For OpenCL C, with `text` standing at `path`. Null if Clang refuses a flag.
  static std::shared_ptr<clang::CompilerInvocation> for_device(
      const std::string& path, const std::string& text, const std::vector<std::string>& flags);

  /// Throws std::runtime_error if the file cannot be opened or the target is unknown.
  Compilation(std::shared_ptr<clang::CompilerInvocation> invocation,
              clang::DiagnosticConsumer& consumer, Depth depth);
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation();

  /// Handlers and callbacks go on the preprocessor before this.
  void run();

  clang::CompilerInstance* operator->() { return &instance_; }

 private:
  clang::CompilerInstance instance_;
  std::unique_ptr<clang::FrontendAction> action_;
};

/// Tells the system headers that cannot hold a directive from all other files.
class LibraryFilter {
 public:
  explicit LibraryFilter(const clang::SourceManager& manager) : manager_(manager) {}

  bool is_library(clang::SourceLocation location);

 private:
  const clang::SourceManager& manager_;
  llvm::DenseMap<clang::FileID, bool> known_;
};

}  // namespace mglc
