// What --check prints.
#pragma once

#include <fmt/core.h>
#include <mgl/context.hpp>

#include <algorithm>
#include <optional>
#include <string>

#include "mgl-programs/common/files.hpp"

namespace app {

/// Says what was compared, and on how many devices it ran, or what was wrong. Returns the exit
/// status.
inline int report_check(const char* program, const std::string& what,
                        const std::optional<std::string>& fault) {
  if (fault) {
    fmt::print(stderr, "{}: check failed: {}\n", program, *fault);
    return 1;
  }
  const auto held = MGL::Context::GetStatistics().peak_memory;
  const auto used = std::ranges::count_if(held, [](auto bytes) { return bytes != 0; });
  Output out;
  out.write(
      fmt::format("{}: check passed: {}, on {} of {} devices\n", program, what, used, held.size()));
  out.commit();
  return 0;
}

}  // namespace app
