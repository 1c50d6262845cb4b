#include <fmt/core.h>

#include "common/text.hpp"
#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

class AGuest : public Platform {
 protected:
  /// Its stdout, after checking that it succeeded and had nothing to complain of.
  static std::string output_of(const std::string& deed, const Environment& environment = {},
                               const std::string& program = "guest") {
    const Outcome outcome =
        run({.argv = {build_path("tests/bin/" + program), deed}, .environment = environment});
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }

  /// LeakSanitizer cannot see a parent's threads from a forked child, and an unloaded ocl-icd
  /// leaks.
  const Environment no_leak_check{{"LSAN_OPTIONS", "detect_leaks=0"}};
};

ON_EACH_DRIVER(AGuest);

TEST_P(AGuest, PrintsAKernelsTextBeforeItsEventCompletes) {
  std::string expected;
  for (int turn = 0; turn < 30; ++turn) expected += fmt::format("kernel {0}\nhost {0}\n", turn);
  EXPECT_EQ(output_of("print-in-turn"), expected);
}

TEST_P(AGuest, PrintsMoreThanAPipeHolds) {
  const std::string output = output_of("print-much");
  EXPECT_EQ(output.size(), 10'000 * std::string_view("line 00000 of a long story\n").size() + 4);
  EXPECT_TRUE(output.ends_with("story\nend\n"));
}

TEST_P(AGuest, KeepsWorkingWhenForkedChildrenExit) {
  EXPECT_EQ(output_of("fork", no_leak_check), "");
}

TEST_P(AGuest, KeepsObjectsThatAForkedChildReleases) {
  EXPECT_EQ(output_of("release-in-child", no_leak_check), "");
}

TEST_P(AGuest, SurvivesInterruptedSystemCalls) { EXPECT_EQ(output_of("take-signals"), ""); }

TEST_P(AGuest, LeavesSignalsToItsHost) {
  SKIP_NATIVE("pocl", "installs handlers");
  EXPECT_EQ(output_of("keep-signals"), "");
}

TEST_P(AGuest, LetsItsHostExitWithWorkInFlight) {
  SKIP_NATIVE("oclgrind", "hangs on user events");

  EXPECT_EQ(output_of("exit-in-flight"), "");
}

TEST_P(AGuest, LetsItsHostExitFromACallback) { EXPECT_EQ(output_of("exit-from-callback"), ""); }

TEST_P(AGuest, WorksFromAStaticDestructor) {
  EXPECT_EQ(output_of("static-destructor"), "counted 2\n");
}

TEST_P(AGuest, MayBeUnloadedAndLoadedAgain) {
  EXPECT_EQ(output_of("", no_leak_check, "guest-dlopen"), "right\nright\nright\n");
}

TEST_P(AGuest, ReportsALostNodeAndRaisesNoSignal) {
  if (native()) GTEST_SKIP() << "there is no node";
  Process guest({.argv = {build_path("tests/bin/guest"), "outlive-node"}});
  guest.wait_for_output("working");
  cluster->node(0).kill();
  const Outcome outcome = guest.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.out, "working\ntold of the loss\n");
  EXPECT_THAT(text::split(outcome.err, "\n"),
              ElementsAre(HasSubstr(to_string(cluster->node(0).endpoint()))));
}

}  // namespace
}  // namespace vcl::test
