// The rest of VCL, found relative to this program, so that a build tree and a moved install work.
#pragma once

#include <string>

namespace vcl::cli {

/// Whether or not anything is there.
std::string beside_us(const char* relative);

/// These throw if the file is missing.
std::string own_daemon();
std::string own_library();

}  // namespace vcl::cli
