// A program with parallel loops prints what it prints without mglc.
#include <set>
#include <sstream>

#include "tests/mglc/support.hpp"

namespace vcl::test {
namespace {

/// The numbers of the lines in which `text` is.
std::set<int> lines_with(const std::string& text, const std::string& source) {
  std::set<int> found;
  std::istringstream lines(source);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find(text) != std::string::npos) found.insert(number);
  }
  return found;
}

class Loops : public Mglc {
 protected:
  [[nodiscard]] std::string serial_output(const std::string& source, Words arguments = {}) const {
    const Outcome built =
        run({.argv = {"g++", "-std=c++20", "-ffp-contract=off", source, "-o", folder_ / "serial"}});
    EXPECT_EQ(built.status, 0) << built;
    arguments.insert(arguments.begin(), folder_ / "serial");
    const Outcome outcome = run({.argv = arguments});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  /// Also expects that the devices have run every loop of the source.
  void expect_output(const Cluster& cluster, const Words& command, const std::string& source,
                     const std::string& expected) const {
    const std::string profile = folder_ / "profile.csv";
    EXPECT_THAT(run({.argv = command,
                     .environment = cluster.client_environment({{"MGL_PROFILE", profile}})}),
                Prints(expected));
    for (const int line : lines_with("#pragma mgl parallel for", read_file(source))) {
      EXPECT_THAT(read_file(profile), testing::HasSubstr(".cpp:" + std::to_string(line) + '"'));
    }
  }
};

class LoopPrograms : public Loops, public testing::WithParamInterface<std::string> {};

// A GPU's work-items share a reduction's iterations in another way than a CPU's.
TEST_P(LoopPrograms, PrintWhatTheSerialOnesDoOnOneGpuAndOnThreeNodes) {
  const std::string source = source_path("tests/mglc/loops/" + GetParam() + ".cpp");
  const std::string expected = serial_output(source);
  ASSERT_THAT(mglc({source, "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"}), Prints(""));
  const ClusterSpec one_gpu{.nodes = {gpu_node(quick_nodes(1).nodes.front().environment)}};
  for (const ClusterSpec& spec : {one_gpu, quick_nodes(3)}) {
    expect_output(Cluster(spec), {folder_ / "a.out"}, source, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Files, LoopPrograms, testing::ValuesIn(inputs_in("loops")),
                         [](const auto& input) { return input.param; });

TEST_F(Loops, TheTenExamplesEqualTheSerialOnesAndMoveWhatTheyMust) {
  const std::string source = source_path("share/examples/directives/polybench.cpp");
  const Words command{build_path("examples/directives-polybench"), "53"};
  const std::string expected = serial_output(source, {"53"});
  ASSERT_THAT(mglc({source_path("tests/mglc/traffic/ideal.cpp")}), Prints(""));
  for (const std::size_t nodes : {1, 3}) {
    const Cluster cluster(quick_nodes(nodes));
    expect_output(cluster, command, source, expected);
    const Outcome counted =  // with stripes that do not follow the machine's load
        run({.argv = {folder_ / "a.out"},
             .environment = cluster.client_environment({{"MGL_PLACEMENT", "round-robin"}})});
    std::cout << counted.err;
    EXPECT_EQ(counted.out, "ok\n") << counted;
  }
}

}  // namespace
}  // namespace vcl::test
