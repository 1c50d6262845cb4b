#include "vcl-wire/config/log.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace vcl {
namespace {

TEST(TheLog, WritesOneLineForEachMessageAtItsLevelOrAbove) {
  testing::internal::CaptureStderr();
  log::set_program("vcld");
  log::set_level(log::Level::warn);
  log::info("hidden");
  log::warn("node {} is {}", 3, "slow");
  log::error("{}", "a\nvcld: forged \x1b[2J \u009b \xe2\x80\xae \xe2\x80\xac \x9b é {}");
  log::set_level(log::Level::off);
  log::error("hidden");
  log::line("always");
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "vcld: warning: node 3 is slow\n"
            "vcld: error: a\\nvcld: forged \\x1b[2J \\u009b \\u202e \\u202c \\x9b é {}\n"
            "vcld: always\n");
}

TEST(TheLog, RaisesNoSignalAndKeepsErrnoWhenNobodyReadsIt) {
  const auto log_to_a_broken_pipe = [] {
    std::signal(SIGPIPE, SIG_DFL);
    std::array<int, 2> ends{};
    if (::pipe(ends.data()) != 0) ::_exit(1);
    ::close(ends[0]);
    ::dup2(ends[1], STDERR_FILENO);
    errno = EDOM;
    log::line("unheard");
    ::_exit(errno);
  };
  EXPECT_EXIT(log_to_a_broken_pipe(), testing::ExitedWithCode(EDOM), "");
}

}  // namespace
}  // namespace vcl
