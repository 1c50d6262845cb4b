// The merged device's policies, with made-up times.
#include "vcl-icd/merge/shares.hpp"

#include <gmock/gmock.h>

#include "vcl-icd/merge/payoff.hpp"

namespace vcl::merge {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

std::vector<std::uint64_t> sizes_of(std::uint64_t count, const Weights& weights) {
  std::vector<std::uint64_t> sizes(weights.size());
  for (std::uint64_t next = 0; const auto& [member, units] : divide(count, weights)) {
    EXPECT_EQ(units.begin, std::exchange(next, units.end));
    sizes[member] = units.size();
  }
  return sizes;
}

TEST(Shares, FollowTheWeights) {
  EXPECT_THAT(sizes_of(220, {1, 1, 4, 16}), ElementsAre(10, 10, 40, 160));
  EXPECT_THAT(sizes_of(10, {1, 1, 4, 16}), ElementsAre(0, 0, 2, 8));
  EXPECT_THAT(sizes_of(7, {1, 0, 1}), ElementsAre(4, 0, 3));
  EXPECT_THAT(sizes_of(2, {100, 1}), ElementsAre(1, 1));
  EXPECT_THAT(sizes_of(5, {0, 1}), ElementsAre(0, 5));
}

TEST(Shares, AreHalvedSoThatNeighboursRunAtTheSameTime) {
  EXPECT_THAT(in_halves({{0, {0, 4}}, {1, {4, 10}}, {3, {10, 11}}}),
              ElementsAre(Share{0, {0, 2}}, Share{1, {7, 10}}, Share{0, {2, 4}}, Share{1, {4, 7}},
                          Share{3, {10, 11}}));
}

std::vector<PartTime> milliseconds(double first, double second) {
  return {{0, 1, first * 1e6}, {1, 1, second * 1e6}};
}

TEST(Shares, ChangeOnceThreeSamplesAgree) {
  Balancer balancer;
  for (int sample = 0; sample < 2; ++sample)
    EXPECT_FALSE(balancer.observe(milliseconds(10, 30), {1, 1}));
  EXPECT_THAT(balancer.observe(milliseconds(10, 30), {1, 1}).value(),
              ElementsAre(DoubleNear(1.5, 1e-9), DoubleNear(0.5, 1e-9)));
}

TEST(Shares, StayPutUnderNoiseAndSmallDifferences) {
  Balancer noisy;
  Balancer close;
  Balancer brief;
  for (int sample = 0; sample < 100; ++sample) {
    EXPECT_FALSE(noisy.observe(milliseconds(10, sample % 3 == 0 ? 9 : 40), {1, 1}));
    EXPECT_FALSE(close.observe(milliseconds(10, 11), {1, 1}));
    EXPECT_FALSE(brief.observe(milliseconds(0.01, 0.2), {1, 1}));
  }
}

TEST(Payoffs, TakeAGainAtOnceAndAnInvestmentWhenItIsRepaid) {
  EXPECT_TRUE(Payoff().favours_split({100, 100}, {60, 50}, 0));
  EXPECT_FALSE(Payoff().favours_split({100, 100}, {160, 150}, 1000));
  EXPECT_TRUE(Payoff().favours_split({10, 10}, {110, 5}, 20));

  Payoff patient;
  int whole = 0;
  while (!patient.favours_split({10, 10}, {110, 5}, 0)) ++whole;
  EXPECT_EQ(whole, 19);
}

TEST(Payoffs, StopRepeatingAnInvestmentThatIsAlwaysLost) {
  Payoff payoff;
  int tries = 0;
  for (int launch = 0; launch < 10'000; ++launch)
    tries += payoff.favours_split({10, 10}, {110, 5}, 0);
  EXPECT_EQ(tries, 5);
}

}  // namespace
}  // namespace vcl::merge
