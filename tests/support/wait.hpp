#pragma once

#include <chrono>
#include <functional>

namespace vcl::test {

/// How long to wait for something that should happen: ample for a busy machine under a sanitizer.
inline constexpr std::chrono::milliseconds patience{120'000};

/// Polls until `condition` holds, and returns false if it still does not at the deadline.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds deadline = patience);

inline double seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace vcl::test
