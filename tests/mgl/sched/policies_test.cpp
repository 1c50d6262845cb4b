// What a program can ask of the scheduler: devices, priorities, orders and policies of its own.
#include <cmath>
#include <future>

#include "tests/mgl/sched/paced_cluster.hpp"

namespace MGL::test {
namespace {

using Wishes = OnPacedNodes;
using Orders = OnPacedNodes;
using Implementations = OnPacedNodes;

const vcl::test::Environment as_gpu{{"PACED_TYPE", "gpu"}};

TEST_F(Wishes, RequiredAndPreferredDevicesAreUsedHoweverSlowTheyAre) {
  start({paced_node(1), paced_node(1000, as_gpu), paced_node(1)});
  const std::vector<DeviceInfo> devices = Context::GetDevices();
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(device_of(fill({.require = {.type = DEVICE_GPU}}, 1000)), 1);
    EXPECT_EQ(device_of(fill({.prefer = {.name = " gpu "}}, 1000)), 1);
    EXPECT_EQ(device_of(fill({.require = {.node = devices[2].node}}, 1000)), 2);
    EXPECT_EQ(device_of(fill({.require = {.node = "127.0.0.1"}, .prefer = {.device = 0}}, 1000)),
              0);
    EXPECT_EQ(
        device_of(fill({.require = {.device = 2,
                                    .double_precision = true,
                                    .extensions = "cl_khr_fp64, cl_khr_byte_addressable_store"},
                        .prefer = {.type = DEVICE_GPU}},
                       1000)),
        2);
  }
  const Array<unsigned> x(100'000);
  const Task parts = Scatter({.require = {.type = DEVICE_CPU}}, kernel("add"),
                             inout(x, LinearScatter(x.size(), sizeof(unsigned))), 7);
  EXPECT_THAT(x.Read(), testing::Each(7U));
  EXPECT_THAT(parts.GetProfile().executions,
              testing::Each(testing::Field(&Execution::device, testing::Ne(1))));
}

TEST_F(Wishes, ATaskThatNoDeviceCanRunFailsAtOnceWithEachDevicesReason) {
  start({paced_node(1), paced_node(1, as_gpu)});
  const auto expect_refusal = [](const DeviceFilter& filter,
                                 const std::vector<std::string>& words) {
    expect_error([&] { fill({.name = "picky", .require = filter}, 1); }, ERROR_NO_DEVICE, words);
  };
  expect_refusal({.type = DEVICE_GPU, .extensions = "cl_khr_fp6"},
                 {"task 'picky'", "paced CPU", "is not of the required type", "paced GPU",
                  "lacks the extension cl_khr_fp6"});
  expect_refusal({.node = "127.0.0"}, {"is not on node '127.0.0'"});
  expect_refusal({.device = -1}, {"is not device -1"});
  expect_refusal({.memory = std::uint64_t{1} << 60}, {"bytes of memory, not 1152921504606846976"});
  for (const double weight : {0.0, -1.0, std::nan(""), HUGE_VAL}) {
    expect_error([&] { fill({.weight = weight}, 1); }, ERROR_ARGUMENT, {"its weight must be"});
  }
  EXPECT_EQ(Context::GetStatistics().launches, 0U);
}

TEST_F(Orders, AnUrgentTaskWaitsForAtMostTwoRunningOnes) {
  start({paced_node(20'000)});
  std::vector<Task> tasks;
  tasks.reserve(31);
  for (int count = 0; count < 30; ++count) tasks.push_back(fill({}, 1000));
  tasks[4].Finish();
  const Task urgent = fill({.name = "urgent", .priority = 1}, 1000);
  const auto over = std::ranges::count(tasks, STATE_FINISHED, &Task::GetState);
  tasks.push_back(urgent);
  const std::vector<std::string> order = order_of(tasks);
  EXPECT_LE(std::ranges::find(order, "urgent") - order.begin(), over + 2);
}

TEST_F(Orders, AnUrgentTaskRaisesTheTasksThatItWaitsFor) {
  start({paced_node(1000)});
  Gate gate;
  const Task held = RunOnHost(gate.wait());
  const Array<unsigned> x(1000);
  const std::vector tasks{
      fill({.name = "plain", .after = {held}}, 1000),
      fill({.name = "idle", .after = {held}, .priority = -1}, 1000),
      MGL::Run({.name = "source", .after = {held}, .priority = -2}, kernel("fill"), 1000, out(x),
               1),
      MGL::Run({.name = "middle"}, kernel("add"), 1000, inout(x), 1),
      MGL::Run({.name = "urgent", .priority = 5}, kernel("add"), 1000, inout(x), 1)};
  gate.open();
  EXPECT_THAT(order_of(tasks), ElementsAre("source", "middle", "urgent", "plain", "idle"));
}

struct Longest : Policy {
  std::optional<double> Rank(const ReadyTask& task) override { return -task.weight; }
};

TEST_F(Orders, ReadyKernelsAndHostTasksGoInTheChosenOrder) {
  start({paced_node(1000)});
  const auto order_under = [](Options options, bool on_host) {
    options.host_threads = 1;
    Context::CreateContext(options);
    Gate gate;
    const Task held = RunOnHost(gate.wait());
    std::vector<Task> tasks;
    tasks.reserve(5);
    for (const auto& [name, weight] :
         {std::pair("a", 2.0), {"a", 5.0}, {"a", 3.0}, {"b", 1.0}, {"b", 4.0}}) {
      const TaskOptions task{.name = name, .after = {held}, .weight = weight};
      tasks.push_back(on_host ? RunOnHost(task, [] {}) : fill(task, 1000));
    }
    gate.open();
    std::string order;
    for (const std::string& name : order_of(tasks)) order += name;
    return order;
  };
  for (const bool on_host : {false, true}) {
    EXPECT_EQ(order_under({}, on_host), "aaabb");
    EXPECT_EQ(order_under({.order = ORDER_SHORTEST_FIRST}, on_host), "baaba");
    EXPECT_EQ(order_under({.order = ORDER_ROUND_ROBIN}, on_host), "ababa");
    EXPECT_EQ(order_under({.policy = std::make_shared<Longest>()}, on_host), "abaab");
  }
}

TEST(Priorities, HostTasksOfAHigherPriorityPassTheQueue) {
  Context::CreateContext({.backend = "Host", .host_threads = 1});
  Gate gate;
  RunOnHost(gate.wait()).Wait(STATE_RUNNING);
  std::string order;
  const Array<int> x(1);
  RunOnHost([&] { order += "plain "; });
  RunOnHost([&](auto) { order += "source "; }, out(x));
  RunOnHost({.priority = 1}, [&] { order += "high "; });
  RunOnHost({.priority = 2}, [&](auto) { order += "urgent "; }, in(x));
  gate.open();
  Context::Destroy();
  EXPECT_EQ(order, "source urgent high plain ");
}

struct ByName : Policy {
  std::optional<std::size_t> Choose(const ReadyTask& task,
                                    std::span<const Candidate> candidates) override {
    if (task.name == "throws") throw std::runtime_error("no idea");
    if (task.name == "wild") return candidates.size();
    if (task.name == "backwards") return candidates.size() - 1 - task.part;
    return std::nullopt;
  }
};

TEST_F(Orders, APolicyPlacesTasksAndPartsAndItsMistakesFailOnlyThatTask) {
  start({paced_node(1), paced_node(1000)}, {.policy = std::make_shared<ByName>()});
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(device_of(fill({.name = "backwards"}, 1000)), 1);
  const Array<unsigned> x(10);
  EXPECT_EQ(device_of(Scatter({.name = "backwards"}, kernel("add"),
                              inout(x, LinearScatter(10, sizeof(unsigned))), 1)),
            1);
  expect_error([] { fill({.name = "throws"}, 1).Finish(); }, ERROR_CONTEXT,
               {"task 'throws'", "policy threw: no idea"});
  expect_error([] { fill({.name = "wild"}, 1).Finish(); }, ERROR_CONTEXT,
               {"chose candidate 2, of 2"});
  EXPECT_EQ(device_of(fill({}, 100'000)), 0) << "left to MGL";
}

TEST_F(Orders, SettingsChooseTheRulesAndWrongOnesAreRefused) {
  start({paced_node(1), paced_node(1000)});
  vcl::test::export_environment({{"MGL_PLACEMENT", " Round-Robin\r"}});
  Context::CreateContext();
  for (int task = 0; task < 6; ++task) EXPECT_EQ(device_of(fill({}, 10'000)), task % 2);
  for (const auto& [variable, value, words] :
       {std::tuple("MGL_PLACEMENT", "best", "earliest-finish or round-robin, not 'best'"),
        {"MGL_ORDER", "fifo", "first-come, shortest-first or round-robin"},
        {"MGL_LOOKAHEAD", "5ms", "a number of seconds"},
        {"MGL_LOOKAHEAD", "-1", "zero or more seconds"}}) {
    vcl::test::export_environment({{variable, value}});
    expect_error([] { Context::CreateContext(); }, ERROR_CONTEXT, {words});
    vcl::test::export_environment({{variable, std::nullopt}});
  }
}

Task add_either(TaskOptions options, const Array<unsigned>& x,
                std::chrono::milliseconds pause = {}) {
  // The kernel takes the amount as a uint, and the function as it is written here.
  const auto add = [pause](std::span<unsigned> numbers, short amount) {
    std::this_thread::sleep_for(pause);
    for (unsigned& number : numbers) number += amount;
  };
  return RunEither(std::move(options), kernel("add"), x.size(), add, inout(x), short{3});
}

TEST_F(Implementations, TheFunctionRunsWhenNoDeviceCan) {
  start({paced_node(1)});
  const Array<unsigned> x(10);
  EXPECT_EQ(device_of(add_either({.prefer = {.type = DEVICE_CPU}}, x)), 0);
  EXPECT_EQ(device_of(add_either({.require = {.type = DEVICE_GPU}}, x)), Execution::host);
  Context::CreateContext("Host");
  EXPECT_EQ(device_of(add_either({}, x)), Execution::host);
  EXPECT_THAT(x.Read(), testing::Each(9U));
}

TEST_F(Implementations, TheFasterOneIsLearned) {
  start({paced_node(1'000'000), paced_node(1)});
  for (const int device : {0, 1}) {
    Context::CreateContext();
    const Array<unsigned> x(200);
    const std::chrono::milliseconds pause(device == 0 ? 0 : 100);
    std::vector<Task> tasks;
    for (int round = 0; round < 3; ++round) {
      tasks = {add_either({.require = {.device = device}}, x, pause),
               add_either({.require = {.device = device}}, Array<unsigned>(200), pause)};
      Context::Finish();
    }
    EXPECT_EQ(device_of(tasks[0]), device == 0 ? Execution::host : 1);
    EXPECT_THAT(x.Read(), testing::Each(9U));
  }
}

TEST_F(Implementations, AFunctionThatIsNotCalledStillGivesUpItsCaptures) {
  start({paced_node(1)});
  std::vector<unsigned> memory{1};
  std::promise<void> released;
  {
    const Array x(memory);
    const std::shared_ptr<void> witness(nullptr, [&](void*) { released.set_value(); });
    RunEither(
        {.prefer = {.device = 0}}, kernel("add"), 1, [x, witness](auto, int) { ADD_FAILURE(); },
        inout(x), 1);
  }
  EXPECT_EQ(released.get_future().wait_for(vcl::test::patience), std::future_status::ready);
  Context::Destroy();
  EXPECT_EQ(memory[0], 2U);
}

}  // namespace
}  // namespace MGL::test
