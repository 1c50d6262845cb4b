#pragma once

#include <cstdlib>
#include <string>

namespace vcl {

/// For a flag that takes seconds: what is wrong with `typed`, or nothing. CLI11's own ranges let
/// "nan" through.
inline std::string check_seconds(const std::string& typed) {
  const double seconds = std::strtod(typed.c_str(), nullptr);
  return seconds >= 0.01 && seconds <= 86400 ? "" : typed + " is not from 0.01 to 86400 seconds";
}

}  // namespace vcl
