// share/examples/directives, which the build makes through mgl_add_sources.
#include <random>

#include "tests/mglc/support.hpp"
#include "tests/support/assassin.hpp"

namespace vcl::test {
namespace {

std::string example(const std::string& name) { return build_path("examples/directives-" + name); }

struct Moved {
  std::uint64_t up = 0;
  std::uint64_t down = 0;
  std::uint64_t between = 0;
};

class Examples : public Mglc {
 protected:
  /// Writes a random matrix, and returns the commands that take it to the files "ours" and "port".
  std::pair<Words, Words> stencils(int rows, int cols, int steps) const {
    std::mt19937 random(static_cast<unsigned>(rows));
    std::vector<float> matrix(static_cast<std::size_t>(rows) * cols);
    for (float& cell : matrix) cell = std::uniform_real_distribution<float>(-1, 1)(random);
    const std::string input = folder_.write(
        "input", {reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof(float)});
    const auto text = [](int number) { return std::to_string(number); };
    return {{example("stencil"), text(rows), text(cols), text(steps), input, folder_ / "ours"},
            {build_path("bin/shoc-stencil2d"), "--rows", text(rows), "--cols", text(cols),
             "--iterations", text(steps), "--warmupPasses", "0", "--weights", "0.2,0.15,0.05",
             "--input", input, "--output", folder_ / "port"}};
  }

  bool outputs_are_equal() const {
    const std::string ours = read_file(folder_ / "ours");
    return !ours.empty() && ours == read_file(folder_ / "port") &&
           ours != read_file(folder_ / "input");
  }

  static Moved moved_by(Cluster& cluster, const Words& command) {
    const auto so_far = [&] {
      Moved moved;
      for (std::size_t i = 0; i < cluster.size(); ++i) {
        moved.up += cluster.node(i).client_link().traffic().bytes_up;
        moved.down += cluster.node(i).client_link().traffic().bytes_down;
        moved.between += cluster.node(i).peer_link().traffic().bytes();
      }
      return moved;
    };
    const Moved before = so_far();
    const Outcome outcome = run_on(cluster, command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    const Moved after = so_far();
    return {after.up - before.up, after.down - before.down, after.between - before.between};
  }
};

TEST_F(Examples, PrintTheirResultsNativelyAndOnThreeNodes) {
  const Cluster cluster(quick_nodes(3));
  for (const auto& [name, result] :
       {std::pair("figure2", "0 2 4 ... 510\n"), std::pair("task_graph", "correlation 0.500\n")}) {
    EXPECT_THAT(run_natively({example(name)}), Prints(result));
    EXPECT_THAT(run_on(cluster, {example(name)}), Prints(result));
  }
}

TEST_F(Examples, TheStencilEqualsThePortsBitForBitAtAwkwardSizes) {
  for (const auto& [rows, cols] : {std::pair(3, 3), std::pair(4, 517), std::pair(67, 12)}) {
    const auto [ours, port] = stencils(rows, cols, 7);
    ASSERT_EQ(run_natively(ours).status, 0);
    ASSERT_EQ(run_natively(port).status, 0);
    EXPECT_TRUE(outputs_are_equal()) << rows << " by " << cols;
  }
}

TEST_F(Examples, TheStencilGivesTheSameBitsWhenANodeIsKilled) {
  ClusterSpec spec = quick_nodes(3);
  spec.client_links = LinkShape{};
  Cluster cluster(spec);
  const auto [ours, port] = stencils(90, 130, 300);
  ASSERT_EQ(run_natively(port).status, 0);
  const Assassin assassin(cluster, 1, 160'000);  // both matrices, and some of the steps
  const Outcome outcome =
      run({.argv = ours,
           .environment = cluster.client_environment({{"MGL_PLACEMENT", "round-robin"}})});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, testing::ContainsRegex("was lost; ran [1-9][0-9]* tasks? again"));
  EXPECT_TRUE(outputs_are_equal());
}

TEST_F(Examples, TheStencilMovesNoMoreBytesThanThePort) {
  ClusterSpec spec = quick_nodes(3);
  spec.client_links = spec.peer_links = LinkShape{};
  Cluster cluster(spec);
  const auto [ours, port] = stencils(600, 2050, 20);
  const Moved by_us = moved_by(cluster, ours);
  const Moved by_port = moved_by(cluster, port);
  EXPECT_TRUE(outputs_are_equal());
  for (const auto field : {&Moved::up, &Moved::down, &Moved::between}) {
    std::cout << by_us.*field << " bytes, and the port " << by_port.*field << "\n";
    EXPECT_LT(by_us.*field, 1.02 * by_port.*field);
    EXPECT_GT(by_us.*field, 0.9 * by_port.*field);
  }
  EXPECT_NEAR(by_us.down, 600 * 2050 * sizeof(float), 100'000);
}

}  // namespace
}  // namespace vcl::test
