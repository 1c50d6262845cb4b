// Finds where the OpenCL C under a directive ends, without preprocessing it: its macros and
// conditions are the device's, and the host's preprocessor must step over them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace mglc {

struct Lifted {
  std::size_t end = 0;
  bool is_complete = false;
  std::string name;             ///< The kernel function's, if one was begun.
  std::size_t name_offset = 0;  ///< Offsets are in the file.
};

/// From `begin` to the end of the first function that is a kernel or is called `name`.
Lifted lift_kernel(std::string_view file, std::size_t begin, std::string_view name);

/// From `begin` to the next directive; complete if that is `#pragma mgl end`.
Lifted lift_declarations(std::string_view file, std::size_t begin);

}  // namespace mglc
