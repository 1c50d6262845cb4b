// Stencil2D, as users run it, while a node dies.
#include <filesystem>
#include <iostream>
#include <random>

#include "tests/shoc/ports.hpp"
#include "tests/support/assassin.hpp"

namespace vcl::test {
namespace {

TEST_F(Ports, TheStencilGivesTheSameBitsWhenOneOfFourNodesIsKilled) {
  Cluster cluster(ClusterSpec{
      .nodes = std::vector(4, NodeSpec{.environment = {{"POCL_WORK_GROUP_SPECIALIZATION", "0"}}}),
      .client_links = LinkShape{}});
  use(cluster);
  cluster.allow_in_log(
      "sendmsg: Broken pipe");  // from a spare worker, whose daemon was killed as it started
  environment_["MGL_PLACEMENT"] = "round-robin";  // so small a matrix would stay on one node
  const std::string input = write_input(random_floats(130 * 130));
  const auto run_stencil = [&](unsigned seed) {
    // Every other run is long enough for checkpoints.
    environment_["MGL_CHECKPOINT_INTERVAL"] = seed % 2 == 0 ? "30" : "0.001";
    return stencil({"--rows=130", "--cols=130", "--iterations=400", "--input", input, "--output",
                    output_, seed % 3 == 0 ? "--split=blocks" : "--split=stripes",
                    seed % 5 == 4 ? "--halo=3" : "--halo=1"});
  };
  ASSERT_EQ(run_stencil(2).status, 0);
  const std::string expected = read_file(output_);
  const std::uint64_t bytes = Assassin::bytes_sent(cluster);

  unsigned recoveries = 0;
  for (unsigned seed = 1; seed <= Assassin::seeds(); ++seed) {
    std::mt19937 random(seed);
    const std::size_t victim = random() % 4;
    std::filesystem::remove(output_);
    Outcome outcome;
    {
      const Assassin assassin(cluster, victim, random() % (bytes * 4 / 5));
      outcome = run_stencil(seed);
    }
    ASSERT_EQ(outcome.status, 0) << "seed " << seed << ": " << outcome;
    ASSERT_TRUE(read_file(output_) == expected) << "seed " << seed << ": " << outcome;
    const std::size_t said = outcome.err.find("mgl: ");
    EXPECT_EQ(said, outcome.err.rfind("mgl: ")) << outcome;
    recoveries += said != std::string::npos ? 1 : 0;
    cluster.node(victim).restart();
  }
  std::cout << Assassin::seeds() << " runs, with " << recoveries << " recoveries\n";
  EXPECT_GT(recoveries, 0U);
}

}  // namespace
}  // namespace vcl::test
