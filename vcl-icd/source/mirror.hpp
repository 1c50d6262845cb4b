// Where the client's headers stand in the node's folder.
//
// Each is there once, under "vcl_files" and its absolute path. Wherever else the compiler must find
// it stands a forwarder, a file that only includes it, so `#pragma once` sees a single file.
// Forwarders take the place of the working folder, of symbolic links, and of -I folders whose
// names need quotes, which PoCL 3.1 does not understand.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "vcl-icd/source/bundle.hpp"

namespace vcl::source {

/// Turns an absolute path of the client's into one that the node finds with "-I .".
inline constexpr std::string_view mirror_prefix = "vcl_files";

/// A header that was found as `name` in some folder.
struct Hit {
  std::filesystem::path name;
  std::filesystem::path header;  ///< absolute, and its folder is canonical
};

class Mirror {
 public:
  /// Call this for every header before any of the others.
  void add_header(const std::filesystem::path& header, std::string text);

  /// Makes the hit's name lead to its header from the mirror of `folder`.
  void link(const std::filesystem::path& folder, const Hit& hit);

  /// Returns the node's counterpart of a folder on the search path, fit for -I without quotes.
  std::string add_search_folder(const std::filesystem::path& folder, const std::vector<Hit>& hits);

  /// Lets the node's working folder stand for the client's. Names that climb out of it need a
  /// search folder too, which is returned; otherwise nothing is.
  std::string add_working_folder(const std::vector<Hit>& hits);

  std::vector<File> files() &&;

 private:
  std::string add_forwarding_folder(const std::vector<Hit>& hits);
  void forward(std::filesystem::path from, const Hit& hit);

  std::map<std::string, std::string> files_;
  unsigned forwarding_folders_ = 0;
};

}  // namespace vcl::source
