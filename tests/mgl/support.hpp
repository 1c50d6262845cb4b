// What MGL's tests share.
#pragma once

#include <gmock/gmock.h>
#include <mgl/mgl.hpp>

#include <future>
#include <numeric>
#include <string>
#include <vector>

#include "tests/support/cluster.hpp"

namespace MGL::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// The kernels of all tests, as one program, since a build costs more than most tests do.
extern const char* const kernels;
inline Kernel kernel(const char* name) { return {kernels, name}; }

/// Keeps PoCL from compiling a kernel anew for every work-group size.
extern const vcl::test::Environment quick_pocl;

/// A context on two native PoCL devices, in a process that has not used OpenCL yet.
class OnTwoDevices : public testing::Test {
 protected:
  OnTwoDevices();
  void TearDown() override { Context::Destroy(); }

  vcl::test::Scratch scratch_;
};

/// Holds the tasks that wait() in it until it is opened, at the latest when it ends.
class Gate {
 public:
  Gate() = default;
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  void open() {
    if (!std::exchange(open_, true)) opener_.set_value();
  }
  /// A function for a host task, which ignores its arguments.
  auto wait() const {
    return [opened = opened_](auto&&...) { opened.wait_for(vcl::test::patience); };
  }

 private:
  bool open_ = false;
  std::promise<void> opener_;
  std::shared_future<void> opened_ = opener_.get_future();
};

inline std::vector<unsigned> count_to(std::size_t count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  return numbers;
}

/// Expects `action` to throw an Error with `code` whose message has all of `words`.
void expect_error(const std::function<void()>& action, ErrorCode code,
                  const std::vector<std::string>& words);

/// One step of the kernel `smooth`, on the host.
void smooth_on_host(const std::vector<unsigned>& source, std::vector<unsigned>& target,
                    std::size_t width, std::size_t radius);

/// Runs `steps` steps of `smooth` on a matrix of counting numbers, and expects the serial result.
void expect_serial_stencil(const Tiling& tiling, bool blocks, std::size_t steps);

/// Runs a random program of `length` tasks, and expects the serial result.
void expect_serial_graph(unsigned seed, int length, bool scatter);

}  // namespace MGL::test
