// Makes a build independent of the client's files, by finding every header that it might include.
//
// No condition is evaluated, since only the node's compiler knows its own macros. So every branch
// of an #if is followed, a macro may have any of its definitions, and a name is looked for in every
// folder of the search path. The compiler then picks, from the same choice that it has natively.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::source {

inline constexpr std::size_t max_headers = 4096;
inline constexpr std::size_t max_header_bytes = std::size_t{64} << 20U;  ///< of all together

/// A build is past a limit. `what()` is one line, fit for the build log.
class LimitError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using File = NamedText;

/// The arguments of clBuildProgram or clCompileProgram.
struct Build {
  std::string source;
  std::string options;
  std::vector<File> embedded_headers;

  friend bool operator==(const Build&, const Build&) = default;
};

/// A node writes `files` into a fresh folder, makes that its working folder, and runs `build`.
struct Bundle {
  Build build;
  /// Sorted by name. A name is relative, and none of its parts is empty, "." or "..".
  std::vector<File> files;
  /// False if some #include names no file of the client's, and so may name one of the node's.
  bool complete = true;
};

/// Reads the headers as they are now. If there are none, `build` comes back unchanged. A header
/// that is missing or unreadable is left for the compiler to report. Throws LimitError.
Bundle make_bundle(Build build, const std::string& working_folder = ".");

/// The log of a bundle's build, with the absolute paths of the user's own files. Line numbers are
/// theirs already, since no edit adds a line.
std::string restore_log(std::string_view log);

}  // namespace vcl::source
