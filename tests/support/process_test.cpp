#include "tests/support/process.hpp"

#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/scratch.hpp"

namespace vcl::test {
namespace {

TEST(AProcess, GetsItsInputEnvironmentAndFolder) {
  const Outcome outcome = run({.argv = {"sh", "-c", "cat; echo $A ${HOME-unset} >&2; pwd; exit 3"},
                               .environment = {{"A", "set"}, {"HOME", std::nullopt}},
                               .folder = "/usr",
                               .input = "typed\n"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "typed\n/usr\n");
  EXPECT_EQ(outcome.err, "set unset\n");
}

TEST(AProcess, IsKilledWithItsOwner) {
  pid_t pid = 0;
  {
    Process sleeper({.argv = {"sleep", "600"}});
    pid = sleeper.pid();
    EXPECT_THROW(sleeper.wait(std::chrono::milliseconds(5)), std::runtime_error);
    EXPECT_EQ(descendants_of(::getpid()), std::vector{pid});
  }
  EXPECT_FALSE(is_alive(pid));
}

TEST(AProcess, ReportsTheSignalThatEndedIt) {
  Process sleeper({.argv = {"sh", "-c", "echo up; exec sleep 600"}});
  sleeper.wait_for_output("up");
  sleeper.signal(SIGTERM);
  EXPECT_EQ(sleeper.wait().signal, SIGTERM);
}

TEST(AProcess, SeesNothingInAHiddenFolder) {
  if (!can_hide_folders()) GTEST_SKIP() << "this machine allows no mount namespaces";
  const Scratch scratch;
  scratch.write("it's here/secret", "");
  const std::string folder = scratch / "it's here";
  EXPECT_EQ(run({.argv = {"ls", folder}}).out, "secret\n");
  const Outcome hidden = run({.argv = {"ls", folder}, .hidden_folders = {folder}});
  EXPECT_EQ(hidden.status, 0) << hidden;
  EXPECT_EQ(hidden.out, "");
}

}  // namespace
}  // namespace vcl::test
