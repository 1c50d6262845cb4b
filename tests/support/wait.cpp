#include "tests/support/wait.hpp"

#include <algorithm>
#include <thread>

namespace vcl::test {

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds deadline) {
  const auto end = std::chrono::steady_clock::now() + deadline;
  std::chrono::microseconds pause{100};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(pause);
    pause = std::min(pause * 2, std::chrono::microseconds{4000});
  }
  return true;
}

}  // namespace vcl::test
