// The default policy, in simulated time.
#include <gmock/gmock.h>

#include <set>

#include "tests/mgl/sched/simulation.hpp"

namespace MGL::test {
namespace {

using detail::Job;
using detail::Use;
using testing::ElementsAre;

const std::vector<double> one_one_four_sixteen{16, 16, 4, 1};
constexpr double their_speed = 22.0 / 16;  // items in a nanosecond
const Tiling square{.width = 4098, .height = 4098, .element_size = 4, .halo = 1, .border = 1};
constexpr double square_items = 4096.0 * 4096;

Use all_of(const std::shared_ptr<detail::Storage>& storage, Access access) {
  return {storage, {0, storage->size()}, access};
}

double seconds_of_step(const std::vector<Job*>& jobs, std::size_t first, std::size_t last) {
  return (jobs.at(last)->executions.at(0).start - jobs.at(first)->executions.at(0).start) /
         static_cast<double>(last - first);
}

std::size_t changes_of_division(const std::vector<Job*>& jobs) {
  std::size_t changes = 0;
  for (std::size_t step = 1; step < jobs.size(); ++step) {
    const bool same = jobs[step]->devices == jobs[step - 1]->devices &&
                      jobs[step]->dispatch.repartition == jobs[step - 1]->dispatch.repartition;
    changes += same ? 0 : 1;
  }
  return changes;
}

TEST(Dispatching, AThousandTasksOnUnequalDevicesComeWithinThreePercentOfTheIdeal) {
  for (const bool one_kind : {false, true}) {
    Simulation simulation({.ns_per_item = one_one_four_sixteen, .one_kind = one_kind});
    for (int task = 0; task < 1000; ++task) simulation.submit(1'000'000);
    EXPECT_LT(simulation.run(), 1.03 / their_speed) << one_kind;
  }
}

TEST(Dispatching, AnUntriedDeviceWithAnEqualEstimateGetsItsTrialAtAnyClock) {
  for (unsigned clock = 2000; clock < 3000; ++clock) {
    for (const detail::DeviceIndex slow : {0U, 1U}) {
      Simulation simulation(
          {.ns_per_item = {slow == 0 ? 1000. : 1., slow == 1 ? 1000. : 1.}, .clock_mhz = clock});
      simulation.set_usable({slow});
      for (int task = 0; task < 3; ++task) simulation.submit(1000);
      simulation.run();
      simulation.set_usable({0, 1});
      const Job& job = simulation.submit(100'000);
      simulation.run();
      ASSERT_THAT(job.devices, ElementsAre(1 - slow)) << clock << " MHz";
    }
  }
}

TEST(Dispatching, RoundRobinWaitsForTheSlowest) {
  Simulation simulation({.ns_per_item = one_one_four_sixteen,
                         .options = {.placement = PLACE_ROUND_ROBIN, .speeds_file = "off"}});
  for (int task = 0; task < 1000; ++task) simulation.submit(1'000'000);
  EXPECT_NEAR(simulation.run(), 250 * 16e-3, 0.01);
}

TEST(Dispatching, TasksOfManySizesAreBalancedByTheirWorkItems) {
  Simulation simulation({.ns_per_item = one_one_four_sixteen, .noise = 0.1});
  std::mt19937 random(7);
  double items = 0;
  for (int task = 0; task < 1000; ++task) {
    const std::size_t size = std::size_t{20'000} << (random() % 9);
    items += static_cast<double>(size);
    simulation.submit(size);
  }
  EXPECT_LT(simulation.run(), 1.05 * 1.05 * items * 1e-9 / their_speed);
}

TEST(Dispatching, ASlowDeviceGetsOneTaskToShowAndThenNeverHoldsUpTheTail) {
  Simulation simulation({.ns_per_item = {100, 1}});
  const auto tasks_on_slow = [&](int count) {
    std::vector<Job*> jobs(count);
    for (Job*& job : jobs) job = &simulation.submit(1'000'000);
    simulation.run();
    return std::ranges::count(jobs, 0U, [](const Job* job) { return job->devices.at(0); });
  };
  EXPECT_EQ(tasks_on_slow(50), 1);
  EXPECT_EQ(tasks_on_slow(90), 0) << "the fast one does all of them in the time of one";
  EXPECT_EQ(tasks_on_slow(350), 3);
}

TEST(Dispatching, OthersTakeOverTheQueueOfADeviceThatIsStuck) {
  Simulation simulation({.ns_per_item = {1, 1}});
  for (int task = 0; task < 10; ++task) simulation.submit(10'000'000);
  simulation.run();
  simulation.ns_per_item[0] = 100;
  for (int task = 0; task < 100; ++task) simulation.submit(10'000'000);
  EXPECT_LT(simulation.run(), 2.05) << "the two that it had been given";
}

TEST(Dispatching, AChainIsTriedOnAFasterKindAndStaysThere) {
  Simulation simulation({.ns_per_item = {16, 1}});
  const auto data = simulation.buffer(1 << 20);
  Job* last = nullptr;
  for (int task = 0; task < 500; ++task)
    last = &simulation.submit(1'000'000, {all_of(data, INOUT)}, last);
  EXPECT_LT(simulation.run(), 0.8);
  EXPECT_EQ(simulation.statistics().bytes_between_devices, data->size());
}

TEST(Dispatching, ChainsDoNotWanderBetweenEqualDevicesHoweverNoisyTheyAre) {
  for (const std::size_t items : {100, 5'000'000}) {
    Simulation simulation({.ns_per_item = {1, 1, 1}, .noise = 2});
    for (int chain = 0; chain < 2; ++chain) {
      const auto data = simulation.buffer(1000);
      Job* last = nullptr;
      for (int task = 0; task < 500; ++task)
        last = &simulation.submit(items, {all_of(data, INOUT)}, last);
    }
    simulation.run();
    EXPECT_EQ(simulation.statistics().copies_between_devices, 0U) << items;
  }
}

TEST(Dispatching, TheSlicesOfAnIterativeJobSettleHoweverNoisyTheDevicesAre) {
  constexpr std::size_t slice = 400'000;
  Simulation simulation({.ns_per_item = {10, 10, 10}, .one_kind = true, .noise = 8});
  const std::array buffers{simulation.buffer(3 * slice), simulation.buffer(3 * slice),
                           simulation.buffer(3 * slice)};
  const auto iterate = [&](int count) {
    const std::uint64_t before = simulation.statistics().bytes_between_devices;
    for (; count > 0; --count) {
      for (const auto& [from, to] : {std::pair(0, 1), {0, 2}, {1, 0}}) {
        for (std::size_t part = 0; part < 3; ++part) {
          const detail::Range bytes{part * slice, (part + 1) * slice};
          simulation.submit(50'000, {detail::Use{buffers.at(from), bytes, INPUT},
                                     detail::Use{buffers.at(to), bytes, INOUT}});
        }
      }
      simulation.run();
    }
    return simulation.statistics().bytes_between_devices - before;
  };
  iterate(30);
  EXPECT_EQ(iterate(300), 0U);
}

TEST(Dispatching, TasksThatShareAnInputGetADeviceEach) {
  for (const std::size_t size : {8, 100'000'000}) {
    Simulation simulation({.ns_per_item = {1, 1, 1, 1}});
    const auto input = simulation.buffer(size);
    std::set<detail::DeviceIndex> chosen;
    for (int task = 0; task < 4; ++task) {
      chosen.insert(simulation.submit(1, {all_of(input, INPUT)}).devices.at(0));
    }
    EXPECT_EQ(chosen.size(), 4U);
  }
}

TEST(Dispatching, ChunksMoveToTheFasterDeviceOnlyIfTheyAreUsedAgainAndAgain) {
  Simulation simulation({.ns_per_item = {10, 1}, .bytes_per_second = 100e6});
  std::vector<std::shared_ptr<detail::Storage>> chunks(22);
  simulation.set_usable({0});
  for (auto& chunk : chunks) chunk = simulation.buffer(10'000'000);  // 0.1 s, and 1 ms to run
  const auto iterate = [&] {
    for (const auto& chunk : chunks) simulation.submit(100'000, {all_of(chunk, INPUT)});
    return simulation.run();
  };
  iterate();
  simulation.set_usable({0, 1});
  EXPECT_LT(iterate(), 0.025) << "one more use is not worth a move";
  for (int iteration = 0; iteration < 400; ++iteration) iterate();
  EXPECT_LT(iterate(), 2 * 2e-3) << "22 ms at first, and 2 ms at best";
}

TEST(Dispatching, ShortTasksOnALongLinkWaitForFewRoundTrips) {
  Simulation simulation({.ns_per_item = {1}, .round_trip = 20e-3});
  const auto data = simulation.buffer(8);
  Job* last = nullptr;
  for (int task = 0; task < 1000; ++task)
    last = &simulation.submit(1'000'000, {all_of(data, INOUT)}, last);
  EXPECT_LT(simulation.run(), 1 + (6 * 20e-3));
}

TEST(Dispatching, LinksAreMeasuredByTheTransfersThatHappenAnyway) {
  Simulation simulation({.ns_per_item = {1}, .round_trip = 2e-3, .bytes_per_second = 50e6});
  for (const std::size_t size : {100, 100, 1'000'000}) {
    simulation.submit(1, {all_of(simulation.buffer(size), INPUT)});
    simulation.run();
  }
  EXPECT_NEAR(simulation.links().bandwidth(0), 50e6, 1e6);
}

TEST(Dispatching, WaitingTasksFollowDevicesThatLeaveAndJoin) {
  Simulation simulation({.ns_per_item = {1, 1}});
  simulation.set_usable({0});
  std::vector<Job*> jobs(100);
  for (Job*& job : jobs) job = &simulation.submit(10'000'000);
  EXPECT_GT(simulation.dispatcher().backlog_seconds(), 0.9);
  simulation.run(0.205);
  simulation.set_usable({1});
  simulation.run();
  EXPECT_EQ(std::ranges::count(jobs, 0U, [](const Job* job) { return job->devices.at(0); }), 22);
}

TEST(Balancing, AStencilOnUnequalDevicesComesWithinFivePercentOfTheIdeal) {
  for (const bool one_kind : {false, true}) {
    Simulation simulation({.ns_per_item = one_one_four_sixteen, .one_kind = one_kind});
    const auto jobs = simulation.submit_stencil(square, 1000);
    EXPECT_LT(simulation.run(), 1.05 * 1000 * square_items * 1e-9 / their_speed) << one_kind;
    EXPECT_LE(changes_of_division(jobs), 2U);
  }
}

TEST(Balancing, PartsAreSizedAnewWhenASpeedChangesAndWhenItChangesBack) {
  Simulation simulation({.ns_per_item = {1, 1, 1, 1}, .one_kind = true});
  const auto jobs = simulation.submit_stencil(square, 1500);
  simulation.run(1);
  simulation.ns_per_item[2] = 3;
  simulation.run(4);
  simulation.ns_per_item[2] = 1;
  simulation.run();
  const double alone = square_items * 1e-9;
  EXPECT_LT(seconds_of_step(jobs, 500, 600), 1.06 * alone / (3 + (1.0 / 3)));
  EXPECT_LT(seconds_of_step(jobs, 1400, 1499), 1.06 * alone / 4);
  EXPECT_LE(changes_of_division(jobs), 4U);
}

TEST(Balancing, NoiseAloneNeverMovesData) {
  for (const double noise : {0.5, 3.0, 10.0}) {
    Simulation simulation({.ns_per_item = {1, 1, 1, 1}, .one_kind = true, .noise = noise});
    const auto jobs = simulation.submit_stencil(square, 2000);
    simulation.run();
    EXPECT_EQ(changes_of_division(jobs), 0U) << noise;
  }
}

TEST(Balancing, AFasterDeviceGetsMoreOfThePartsThatTheProgramHasNamed) {
  Simulation simulation({.ns_per_item = one_one_four_sixteen});
  Tiling tiling = square;
  tiling.parts = 22;
  const auto jobs = simulation.submit_stencil(tiling, 20);
  simulation.run();
  std::vector<int> parts(4);
  for (const detail::DeviceIndex device : jobs.back()->devices) ++parts.at(device);
  EXPECT_THAT(parts, ElementsAre(1, 1, 4, 16));
  EXPECT_TRUE(std::ranges::is_sorted(jobs.back()->devices)) << "neighbours stay together";
}

TEST(Balancing, EqualDevicesGetNamedPartsEvenly) {
  EXPECT_THAT(detail::deal(7, {0, 1, 2}), ElementsAre(0, 0, 0, 1, 1, 2, 2));
  EXPECT_THAT(detail::deal(2, {0, 2}), ElementsAre(0, 2));
  EXPECT_THAT(detail::deal(1, {0, 2}, 3), ElementsAre(2));
}

TEST(Balancing, AStencilShrinksToOneDeviceIfItsHalosTakeLongerThanItsKernels) {
  for (const Sizing sizing : {SIZE_FREELY, SIZE_BY_SPEED}) {
    Simulation simulation({.ns_per_item = {1, 1, 1, 1}, .one_kind = true, .round_trip = 5e-3});
    const auto jobs = simulation.submit_stencil(
        {.width = 512, .height = 512, .element_size = 4, .halo = 1, .sizing = sizing}, 300);
    simulation.run();
    EXPECT_EQ(jobs.back()->devices.size(), sizing == SIZE_FREELY ? 1U : 4U);
  }
}

TEST(Balancing, DataThatGoesToTheDevicesOnceDoesNotCountAgainstEveryStep) {
  Simulation simulation({.ns_per_item = one_one_four_sixteen, .bytes_per_second = 200e6});
  const auto jobs = simulation.submit_stencil(square, 1000);
  simulation.run();
  EXPECT_EQ(jobs[1]->devices.size(), jobs.back()->devices.size());
  EXPECT_GE(jobs.back()->devices.size(), 3U);
}

TEST(Balancing, AStencilLeavesADeviceAndTakesItUpAgain) {
  Simulation simulation({.ns_per_item = {1, 1, 1}, .one_kind = true});
  const auto jobs = simulation.submit_stencil(square, 400);
  simulation.run(0.5);
  simulation.set_usable({0, 2});
  simulation.run(1.5);
  simulation.set_usable({0, 1, 2});
  simulation.run();
  EXPECT_THAT(jobs[150]->devices, ElementsAre(0, 2));
  EXPECT_THAT(jobs.back()->devices, ElementsAre(0, 1, 2));
}

TEST(Balancing, TheChosenNumberOfNodesIsWithinFivePercentOfTheBestOfAll) {
  constexpr std::size_t nodes = 16;
  // The seconds of a step once it has settled, on `parts` nodes or on as many as MGL likes.
  const auto step = [](double serial, int parts) {
    Simulation simulation({.ns_per_item = std::vector(nodes, 100.0),
                           .one_kind = true,
                           .round_trip = 2e-3,
                           .bytes_per_second = 50e6});
    const Tiling tiling{.width = 1 << 20, .element_size = 1, .parts = parts, .pitch = 1 << 20};
    const auto partition = detail::Tiles(tiling, true, parts != 0 ? parts : nodes).partition(0, 0);
    const auto data = simulation.buffer(tiling.width);
    const auto table = simulation.buffer(1 << 20);
    double seconds = 0;
    std::size_t used = 0;
    for (int count = 0; count < 10; ++count) {
      simulation.rewrite(table);
      const Job& job = simulation.submit(
          1, {Use{data, partition->span, INOUT, partition}, all_of(table, INPUT)});
      seconds = serial + simulation.run();
      used = job.devices.size();
    }
    return std::pair(seconds, used);
  };
  for (const double serial : {1e-3, 12e-3, 105e-3}) {
    double best = step(serial, 1).first;
    for (int parts = 2; std::cmp_less_equal(parts, nodes); ++parts)
      best = std::min(best, step(serial, parts).first);
    const auto [seconds, used] = step(serial, 0);
    EXPECT_LT(seconds, 1.05 * best) << serial;
    EXPECT_GT(used, 1U);
    EXPECT_LT(used, nodes / 2);
  }
}

TEST(Balancing, NoDeviceGetsMoreThanItsRoom) {
  std::vector<detail::Worker> workers{{0, 1, 0.5}, {1, 10, 0.5}, {2, 30, 0.5}};
  ASSERT_TRUE(detail::share_out(workers));
  EXPECT_NEAR(workers[0].share, 0.5, 1e-9);
  EXPECT_NEAR(workers[1].share, 0.375, 1e-9);
  EXPECT_THAT(detail::size_parts(1000, 8, workers).cut.ends, ElementsAre(496, 880, 1000));
  workers.resize(1);
  EXPECT_FALSE(detail::share_out(workers));
}

TEST(Curve, KnowsThatSmallLaunchesCostMoreForEachItem) {
  detail::Curve curve;
  const auto truth = [](double items) { return 1e-3 + (items * 1e-9); };
  for (const double items : {1e3, 1e6, 1e8}) curve.record({items, truth(items)});
  for (const double items : {1e3, 3e4, 2e7, 4e8}) {
    EXPECT_NEAR(curve.predict(items).seconds, truth(items), 0.01 * truth(items)) << items;
  }
  EXPECT_FALSE(curve.predict(1e10).near);
}

}  // namespace
}  // namespace MGL::test
