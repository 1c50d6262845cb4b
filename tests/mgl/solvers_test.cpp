// Whole solvers, against serial code and against the least that must pass between nodes.
#include <cmath>
#include <filesystem>
#include <regex>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using vcl::test::build_path;
using Vector = std::vector<double>;

class Solvers : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    using namespace vcl::test;
    if (!std::filesystem::exists(build_path("lib/vcl/vcl-analyser"))) GTEST_SKIP() << "no analyser";
    const NodeSpec node{.environment = quick_pocl};
    cluster_.emplace(ClusterSpec{std::vector(GetParam(), node), LinkShape{}, LinkShape{}});
    environment_ = cluster_->client_environment({{"VCL_COMPRESSION", "off"}});
  }

  /// The numbers that an example prints.
  Vector run(const std::string& example) {
    const auto outcome =
        vcl::test::run({.argv = {build_path("examples/" + example)}, .environment = environment_});
    EXPECT_EQ(outcome.status, 0) << outcome;
    Vector numbers;
    const std::regex number("[0-9.]+");
    for (std::sregex_iterator found(outcome.out.begin(), outcome.out.end(), number), end;
         found != end; ++found) {
      numbers.push_back(std::stod(found->str()));
    }
    return numbers;
  }

  /// All bytes between the nodes count, with their framing.
  void expect_traffic(double ideal_on_three) {
    double bytes = 0;
    for (std::size_t node = 0; node < cluster_->size(); ++node) {
      bytes += static_cast<double>(cluster_->node(node).peer_link().traffic().bytes());
    }
    const double ideal = GetParam() == 1 ? 0 : ideal_on_three;
    std::cout << bytes << " bytes between nodes, of which " << ideal << " are needed\n";
    EXPECT_THAT(bytes, testing::AllOf(testing::Ge(0.98 * ideal), testing::Le(1.1 * ideal)));
  }

  std::optional<vcl::test::Cluster> cluster_;
  vcl::test::Environment environment_;
};

TEST_P(Solvers, ConjugateGradientsInUnder60Lines) {
  EXPECT_LT(std::ranges::count(
                vcl::test::read_file(vcl::test::source_path("share/examples/tasks/cg.cpp")), '\n'),
            60);
  constexpr std::size_t n = 256;
  Vector x(n * n);
  Vector r(n * n, 1);
  Vector p = r;
  Vector q = r;
  int iterations = 0;
  for (double rr = n * n; rr >= 1e-8; ++iterations) {
    const double* from = p.data();
    for (std::size_t at = 0; at < n * n; ++at) {
      q[at] = (4 * from[at]) - (at % n > 0 ? from[at - 1] : 0) -
              (at % n < n - 1 ? from[at + 1] : 0) - (at >= n ? from[at - n] : 0) -
              (at < n * (n - 1) ? from[at + n] : 0);
    }
    const double alpha = rr / std::inner_product(from, from + (n * n), q.data(), 0.0);
    for (std::size_t at = 0; at < n * n; ++at) {
      x[at] += alpha * from[at];
      r[at] -= alpha * q[at];
    }
    const double old =
        std::exchange(rr, std::inner_product(r.data(), r.data() + (n * n), r.data(), 0.0));
    for (std::size_t at = 0; at < n * n; ++at) p[at] = r[at] + (rr / old * from[at]);
  }
  EXPECT_THAT(run("cg"), ElementsAre(testing::DoubleNear(iterations, 2),
                                     testing::DoubleNear(x[(n * n / 2) + (n / 2)], 1e-3)));
  expect_traffic(iterations * 4.0 * n * sizeof(double));
}

TEST_P(Solvers, PeriodicHeatInThreeDimensions) {
  constexpr int n = 48;
  constexpr int steps = 200;
  // A step is a sum of shifts, so each of the box's waves decays by a factor of its own.
  Vector waves;
  for (int k = 0; k < n; ++k) waves.push_back(std::cos(2 * M_PI * k / n));
  double corner = 0;
  for (const double x : waves) {
    for (const double y : waves) {
      for (const double z : waves)
        corner += std::pow(0.25 * (1 + x + y + z), steps) * x * y * z * 1e6 / (n * n * n);
    }
  }
  EXPECT_THAT(run("torus"), ElementsAre(testing::DoubleNear(corner, 0.01)));
  expect_traffic(steps * 6.0 * n * n * sizeof(float));
}

TEST_P(Solvers, CholeskyWithALibrary) {
  if (!std::filesystem::exists(build_path("examples/cholesky"))) GTEST_SKIP() << "no CLBlast";
  constexpr std::size_t n = 384;
  Vector l(n * n);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double rest = static_cast<double>(1 + j) + (i == j ? 10 : 0) -
                          std::inner_product(&l[i * n], &l[(i * n) + j], &l[j * n], 0.0);
      l[(i * n) + j] = i == j ? std::sqrt(rest) : rest / l[(j * n) + j];
    }
  }
  const double sum = std::accumulate(l.begin(), l.end(), 0.0);
  EXPECT_THAT(run("cholesky"), ElementsAre(testing::DoubleNear(sum, 1e-4 * sum)));

  // Each finished tile of row j, or its inverse, goes to the other nodes that have a later row.
  double tiles = 0;
  for (std::size_t j = 0; j < 6; ++j)
    tiles += static_cast<double>((j + 1) * std::min<std::size_t>(5 - j, 2));
  expect_traffic(tiles * 64 * 64 * sizeof(float));
}

INSTANTIATE_TEST_SUITE_P(, Solvers, testing::Values(1, 3), testing::PrintToStringParamName());

}  // namespace
}  // namespace MGL::test
