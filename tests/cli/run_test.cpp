#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "tests/cli/fixture.hpp"

namespace vcl::test {
namespace {

class VclRun : public User {
 protected:
  /// For a shell. It succeeds only if the cluster works.
  const std::string primes = "'" + build_path("examples/primes") + "'";

  static bool all_gone(const std::vector<pid_t>& processes) {
    return std::ranges::none_of(processes, is_alive);
  }
};

TEST_F(VclRun, PassesOnArgumentsStreamsAndStatus) {
  Command command =
      vcl({"run", "--local", "1", "--", "sh", "-c", "cat; printf '[%s]' \"$@\" >&2; exit 7", "sh",
           "--help", "a b", "", "--", "$HOME"});
  command.input = "typed";
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "typed");
  EXPECT_EQ(outcome.err, "[--help][a b][][--][$HOME]");
  EXPECT_EQ(run(vcl({"run", "--local", "1", "echo", "--local", "--", "-x"})).out,
            "--local -- -x\n");
}

TEST_F(VclRun, EndsByTheSignalThatEndedTheCommand) {
  EXPECT_EQ(run(shell_on(1, "kill -USR2 $$")).signal, SIGUSR2);
  EXPECT_EQ(run(shell_on(1, "kill -KILL $$")).signal, SIGKILL);
}

TEST_F(VclRun, PassesOnSignals) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    Process process(shell_on(1, "trap 'echo caught; exit 9' " + std::to_string(number) +
                                    "; echo up; while sleep 0.01; do :; done"));
    process.wait_for_output("up");
    process.signal(number);
    const Outcome outcome = process.wait();
    EXPECT_EQ(outcome.status, 9) << outcome;
    EXPECT_EQ(outcome.out, "up\ncaught\n");
  }
}

TEST_F(VclRun, LeavesTheTerminalToTheCommandAndSurvivesControlC) {
  const Descriptor terminal(checked(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "posix_openpt"));
  checked(::unlockpt(terminal.get()), "unlockpt");
  Command command = shell_on(1,
                             "trap 'echo interrupted' INT; read line </dev/tty; echo \"got "
                             "$line\"; read line </dev/tty; " +
                                 primes);
  // A session's leader takes the first terminal that it opens as its own.
  command.argv.insert(command.argv.begin(),
                      {"setsid", "sh", "-c", R"(exec "$@" <"$0")", ::ptsname(terminal.get())});
  Process process(command);
  checked(::write(terminal.get(), "text\n", 5), "write");
  process.wait_for_output("got text");
  checked(::write(terminal.get(), "\x03\n", 2), "write");
  const Outcome outcome = process.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(occurrences(outcome.out, "interrupted"), 1) << outcome;
}

TEST_F(VclRun, LeavesNothingBehindHoweverItEnds) {
  for (const int number : {SIGTERM, SIGKILL}) {
    Command command =
        vcl({"run", "--local", "2", "--", build_path("tests/bin/guest"), "keep-building"});
    command.folder = scratch.path();
    scratch.write("header.h", "");
    Process process(command);
    ASSERT_TRUE(eventually([&] { return !std::filesystem::is_empty(home); }))
        << "no header reached a node";
    const std::vector<pid_t> family = descendants_of(process.pid());
    EXPECT_GE(family.size(), 3);
    process.signal(number);
    EXPECT_EQ(process.wait().signal, number);
    EXPECT_TRUE(number == SIGKILL ? eventually([&] { return all_gone(family); })
                                  : all_gone(family));
    EXPECT_TRUE(std::filesystem::is_empty(home)) << run({.argv = {"find", home}});
  }
}

TEST_F(VclRun, SaysWhenThisMachineHasNoDriver) {
  const Outcome outcome = run(shell_on(1, primes, driver_environment({}, scratch)));
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("no OpenCL device"));
}

TEST_F(VclRun, UsesTheConfiguredNodes) {
  Cluster cluster(1);
  const std::string node = to_string(cluster.node(0).endpoint());
  const Outcome outcome = run(vcl({"run", "--", "sh", "-c", primes},
                                  {{"VCL_NODES", node}, {"VCL_KEY_FILE", cluster.key_file()}}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr(node));
}

TEST_F(VclRun, GivesItsDaemonsTheNativeDriversEvenWhenNested) {
  const Outcome outcome = run(vcl({"run", "--local", "1", "--", program, "run", "--local", "3",
                                   "--", build_path("examples/primes")}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("has 3 device(s)"));
}

TEST_F(VclRun, WarnsOnceOfAMistypedSetting) {
  EXPECT_EQ(run(shell_on(2, primes, {{"VCL_STAT", "1"}})).err,
            "vcl: warning: VCL_STAT is not a setting; did you mean VCL_STATS?\n");
}

TEST_F(VclRun, WorksFromAnInstallThatWasMoved) {
  for (const char* part : {"vcl-cli", "vcl-daemon", "vcl-icd"}) {
    const Outcome install =
        run({.argv = {"cmake", "--install", build_path(part), "--prefix", "/prefix"},
             .environment = {{"DESTDIR", scratch.path()}}});
    ASSERT_EQ(install.status, 0) << install;
  }
  std::filesystem::rename(scratch / "prefix", scratch / "moved here");
  program = scratch / "moved here/bin/vcl";
  const Outcome outcome = run(shell_on(1, "echo \"$OCL_ICD_VENDORS\"; " + primes));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, testing::StartsWith(scratch / "moved here/lib"));
}

}  // namespace
}  // namespace vcl::test
