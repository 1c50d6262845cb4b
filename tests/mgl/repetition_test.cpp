// Tasks that repeat give the same results with VCL's sequences and with plain launches.
#include "tests/mgl/changing_cluster.hpp"

namespace MGL::test {
namespace {

using testing::Each;

enum class Where : std::uint8_t { natively, checked, on_vcl };

Kernel looping(const char* name) {
  return {R"(
    kernel void triple(global const uint* x, global uint* y, uint plus) {
      y[get_global_id(0)] = 3 * x[get_global_id(0)] + plus;
    }
    kernel void halve(global float* x) { x[get_global_id(0)] /= 2; }
    kernel void note(global float* x, global long* y, int turn, float f, long l) {
      x[turn] = f, y[turn] = l;
    }
    kernel void narrow(short s) {})",
          name};
}

class Repeating : public ChangingCluster, public testing::WithParamInterface<Where> {
 protected:
  Repeating() {
    using namespace vcl::test;
    if (GetParam() == Where::on_vcl) {
      start_nodes(2);
    } else {
      export_environment(merged(driver_environment({pocl()}, scratch_), quick_pocl));
      export_environment({{"POCL_DEVICES", "pthread pthread"}});
    }
    Context::CreateContext({.check = GetParam() == Where::checked});
  }
};

TEST_P(Repeating, SwapsAndStepsAsALoopOnTheHostWould) {
  for (const std::uint64_t turns : {0, 1, 2, 7, 1025}) {
    const Array now(count_to(16));
    const Array<unsigned> next(16);
    const Array<unsigned> reader(16);
    Task task(looping("triple"), 16, {in(now), overwrite(next), Stepped(5, 2)});
    MGL::Run(task.Repeat({.turns = turns, .swap = {{now, next}}}));
    MGL::Run(kernel("copy"), 16, in(next), overwrite(reader));

    std::vector<unsigned> expected = count_to(16);
    for (unsigned turn = 0; turn < turns; ++turn) {
      for (unsigned& value : expected) value = (3 * value) + 5 + (2 * turn);
    }
    EXPECT_EQ(reader.Read(), expected) << turns << " turns";
    EXPECT_EQ(now.Read(), expected) << turns << " turns";
    EXPECT_EQ(task.GetTurns(), turns);
  }
  EXPECT_EQ(Context::GetStatistics().sequences, GetParam() == Where::on_vcl ? 5U : 0U);
}

TEST_P(Repeating, StepsNumbersOfEachType) {
  const Array<float> floats(3);
  const Array<std::int64_t> longs(3);
  Task task(looping("note"), 1,
            {out(floats), out(longs), Stepped(2, -1), Stepped(1.0, 0.25), Stepped(1L << 40, -3)});
  MGL::Run(task.Repeat({.turns = 3}));
  EXPECT_THAT(floats.Read(), ElementsAre(1.5F, 1.25F, 1));
  EXPECT_THAT(longs.Read(), ElementsAre((1L << 40) - 6, (1L << 40) - 3, 1L << 40));
}

TEST_P(Repeating, AnUnsignedParameterCanCountDown) {
  const Array<unsigned> x(1);
  MGL::Run(Task(kernel("add"), 1, {inout(x), Stepped(10, -3)}).Repeat({.turns = 3}));
  EXPECT_EQ(x.Read(0), 10U + 7 + 4);
}

TEST_P(Repeating, EndsOnAValueInABufferOrAtTheLastTurn) {
  for (const auto& [most, turns] : {std::pair(100, 11), std::pair(11, 11), std::pair(4, 4)}) {
    const Array x(std::vector{1.0F, 1024.0F});
    const Array<unsigned> count(1);
    Task task(looping("halve"), 2, {inout(x)});
    task.AddKernel(kernel("add"), 1, {inout(count), 1});
    MGL::Run(task.Repeat({.turns = most, .until = Condition(x.Slice(1, 1), COMPARE_LESS, 1)}));
    MGL::Run(kernel("add"), 1, inout(count), 1000);
    EXPECT_EQ(count.Read(0), 1000U + turns);
    EXPECT_EQ(x.Read(1), 1024.0F / static_cast<float>(1 << turns));
    EXPECT_EQ(task.GetTurns(), turns);
  }
}

TEST_P(Repeating, KnowsEachComparison) {
  for (const auto& [comparison, turns] : {std::pair(COMPARE_EQUAL, 3),
                                          {COMPARE_NOT_EQUAL, 1},
                                          {COMPARE_LESS, 1},
                                          {COMPARE_LESS_EQUAL, 1},
                                          {COMPARE_GREATER, 4},
                                          {COMPARE_GREATER_EQUAL, 3}}) {
    const Array<unsigned> x(1);
    Task task(kernel("add"), 1, {inout(x), 1});
    MGL::Run(task.Repeat({.until = Condition(x, comparison, 3)}));
    EXPECT_EQ(x.Read(0), turns) << comparison;
  }
}

TEST_P(Repeating, PartsThatNeedNoExchangeRepeatWhereTheyAre) {
  const Array now(std::vector(100, 1U));
  const Array<unsigned> next(100);
  const LinearScatter runs(100, sizeof(unsigned), 3);
  ScatterTask task(looping("triple"), {in(now, runs), overwrite(next, runs), 0});
  MGL::Run(task.Repeat({.turns = 5, .swap = {{now, next}}}));
  EXPECT_THAT(now.Read(), Each(243));
}

TEST_P(Repeating, SlicesThatOverlapAndPartsThatShareAConditionAreKeptInStep) {
  const Array x(count_to(6));
  MGL::Run(Task(kernel("copy"), 4, {in(x.Slice(0, 4)), out(x.Slice(2, 4))}).Repeat({.turns = 2}));
  EXPECT_THAT(x.Read(), ElementsAre(0, 1, 0, 1, 0, 1));

  ScatterTask task(kernel("add"), {inout(x, LinearScatter(6, sizeof(unsigned), 3, 1)), 2});
  MGL::Run(task.Repeat({.turns = 100, .until = Condition(x.Slice(5, 1), COMPARE_GREATER, 6)}))
      .Finish();
  EXPECT_EQ(task.GetTurns(), 3U);
  EXPECT_THAT(x.Read(), ElementsAre(6, 7, 6, 7, 6, 7));
}

std::string name_of_place(const testing::TestParamInfo<Where>& place) {
  constexpr std::array<const char*, 3> names{"Natively", "Checked", "OnVcl"};
  return names.at(place.index);
}

INSTANTIATE_TEST_SUITE_P(, Repeating,
                         testing::Values(Where::natively, Where::checked, Where::on_vcl),
                         name_of_place);

TEST_F(OnTwoDevices, ALoopThatMakesNoSenseIsRefusedWithTheCause) {
  Array<unsigned> x(8);
  x.SetName("x");
  const Array<unsigned> y(8);
  Array<unsigned> other(8);
  other.SetName("other");
  const auto expect_refusal = [](Task task, const Repetition& repetition, const char* words,
                                 ErrorCode code = ERROR_ARGUMENT) {
    expect_error([&] { MGL::Run(task.Repeat(repetition)); }, code, {words});
  };
  const auto copy = [](const Buffer& from, const Buffer& to) {
    return Task(kernel("copy"), 4, {in(from), out(to)});
  };
  expect_refusal(copy(x, y), {}, "neither turns nor a condition");
  expect_refusal(copy(x, y), {.turns = 1, .swap = {{x, other}}}, "'other' is to be swapped, but");
  expect_refusal(copy(x, y), {.turns = 1, .swap = {{x, x}}}, "'x' is to be swapped twice");
  expect_refusal(copy(x, y.Slice(0, 4)), {.turns = 1, .swap = {{x, y.Slice(0, 4)}}}, "32 and 16");
  expect_refusal(copy(x, y), {.until = Condition(x, COMPARE_LESS, 1)},
                 "none of its kernels writes");
  expect_refusal(copy(x, y), {.until = Condition(y.Slice(8, 0), COMPARE_LESS, 1)}, "out of bounds",
                 ERROR_RANGE);

  expect_refusal(Task([](auto) {}), {.turns = 2}, "only kernels");
  expect_refusal(Task(looping("narrow"), 1, {Stepped(1)}), {.turns = 2}, "4 and 8 bytes");
  expect_refusal(
      Task(looping("note"), 1,
           {out(Array<float>(3)), out(Array<std::int64_t>(3)), 0, 0.0, Stepped(9U, ~0U)}),
      {.turns = 2}, "make it signed");
  const LinearScatter seldom(
      {.width = 8, .element_size = sizeof(unsigned), .parts = 2, .halo = 1, .exchange_every = 2});
  expect_refusal(ScatterTask(kernel("add"), {inout(x, seldom), 1}), {.turns = 2}, "exchange_every");
  const LinearScatter runs(8, sizeof(unsigned), 2);
  expect_refusal(ScatterTask(kernel("copy"), {in(x, runs), out(y, runs)}),
                 {.turns = 2, .swap = {{x, y}}, .until = Condition(y, COMPARE_LESS, 1)},
                 "share a condition", ERROR_SCATTER);
}

TEST_F(OnTwoDevices, ALoopOfPlainLaunchesHoldsUpOnlyWhatFollowsIt) {
  const Array<unsigned> slow(1);
  const Array<unsigned> quick(1);
  Task loop(kernel("add"), 1, {inout(slow), 1});
  MGL::Run(loop.SetOptions({.set = 0}).Repeat({.until = Condition(slow, COMPARE_EQUAL, 20'000)}));
  const Task follower = MGL::Run({.set = 0}, kernel("add"), 1, inout(slow), 5);
  MGL::Run({.set = 1}, kernel("add"), 1, inout(quick), 1);
  EXPECT_EQ(quick.Read(0), 1U);
  EXPECT_TRUE(follower.GetState() == STATE_QUEUED || loop.GetState() == STATE_FINISHED);
  EXPECT_EQ(slow.Read(0), 20'005U);
}

using Sequences = ChangingCluster;

TEST_F(Sequences, TenThousandTurnsAndALoopThatConvergesEachTakeUnder4KiB) {
  start(1);
  const Array<unsigned> x(64);
  const Array<unsigned> y(64);
  MGL::Run(kernel("copy"), 64, in(x), overwrite(y)).Finish();
  for (const Repetition& repetition :
       {Repetition{.turns = 10'000}, Repetition{.until = Condition(x, COMPARE_EQUAL, 12'000)}}) {
    const vcl::test::Traffic before = cluster_->node(0).client_link().traffic();
    Task task(kernel("add"), 64, {inout(x), 1});
    MGL::Run(task.AddKernel(kernel("copy"), 64, {in(x), overwrite(y)}).Repeat(repetition)).Finish();
    EXPECT_LT(cluster_->node(0).client_link().traffic().bytes() - before.bytes(), 4096U);
  }
  EXPECT_THAT(y.Read(), Each(12'000));
}

TEST_F(Sequences, ATaskOfSeveralKernelsIsOneUnlessEachKernelIsToBeTimed) {
  start_nodes(1);
  for (const bool profile : {false, true}) {
    Context::CreateContext({.profile = profile});
    const Array x(count_to(4));
    const Array<unsigned> y(4);
    Task task(kernel("add"), 4, {inout(x), 1});
    MGL::Run(task.AddKernel(kernel("copy"), 4, {in(x), overwrite(y)}));
    EXPECT_THAT(y.Read(), ElementsAre(1, 2, 3, 4));
    EXPECT_EQ(Context::GetStatistics().sequences, profile ? 0U : 1U);
    EXPECT_EQ(task.GetProfile().executions.size(), profile ? 2U : 1U);
  }
}

}  // namespace
}  // namespace MGL::test
