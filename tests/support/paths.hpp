#pragma once

#include <string>

namespace vcl::test {

/// Absolute paths in the checkout and in the build tree, as in `build_path("bin/vcld")`.
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);

/// The drivers' libraries, as an .icd file names them.
std::string pocl();
std::string oclgrind();
/// See paced/README.md. A test that uses it links `paced-device`.
std::string paced_driver();

}  // namespace vcl::test
