// Reading and writing whole files. Every failure throws an error that names the file.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace app {

using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Throws "cannot VERB FILE: REASON", for an errno value.
[[noreturn]] void cannot(const char* verb, const std::filesystem::path& file, int error);

Stream open_to_read(const std::filesystem::path& file);

/// A text file or a pipe, to its end, without its byte-order mark. If that says UTF-16, the text is
/// turned into UTF-8. A file that is not text, or has more than `most_bytes`, is refused.
std::string read_text(const std::filesystem::path& file, std::size_t most_bytes);

/// The same, with the limit for a kernel's source.
std::string read_source(const std::filesystem::path& file);

/// Throws unless an Output could be made there, so that no long run ends with nowhere to go.
void require_writable(const std::filesystem::path& file);

/// A file being written. A regular one is replaced in one step, by commit(), and so is either whole
/// or as it was. A pipe or a device is written in place.
class Output {
 public:
  /// Standard output.
  Output();
  explicit Output(const std::filesystem::path& file);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;  // empty if it is written in place
  bool nameless_ = false;        // the draft gets its name only at the end
  Stream stream_;
};

}  // namespace app
