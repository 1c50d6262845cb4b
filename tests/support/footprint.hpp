#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "tests/support/scratch.hpp"

namespace vcl::test {

// A sanitizer holds freed memory back, so that its size says nothing.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool memory_is_telling = false;
#else
inline constexpr bool memory_is_telling = true;
#endif

/// What a process holds now.
struct Footprint {
  explicit Footprint(pid_t pid) {
    const std::string folder = "/proc/" + std::to_string(pid);
    const std::string status = read_file(folder + "/status");
    kibibytes = std::stol(status.substr(status.find("RssAnon:") + 8));
    descriptors = std::distance(std::filesystem::directory_iterator(folder + "/fd"), {});
  }

  long kibibytes;
  long descriptors;
};

}  // namespace vcl::test
