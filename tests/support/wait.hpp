#pragma once

#include <chrono>
#include <functional>

namespace vcl::test {

/// How long to wait for something that should happen: ample for a busy machine under a sanitizer.
inline constexpr std::chrono::milliseconds patience{120'000};

/// Polls until `condition` holds, and returns false if it still does not at the deadline.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::milliseconds deadline = patience);

}  // namespace vcl::test
