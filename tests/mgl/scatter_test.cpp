#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using Scattering = OnTwoDevices;
constexpr std::size_t cell = sizeof(unsigned);

TEST_F(Scattering, RandomGraphsEqualTheSerialResult) {
  for (unsigned seed = 1; seed <= 20; ++seed) expect_serial_graph(seed, 100, seed % 4 != 0);
}

TEST_F(Scattering, RandomGraphsEqualTheSerialResultInScarceMemoryAndANarrowWindow) {
  Context::CreateContext({.device_memory = 4000, .window = 8});
  for (unsigned seed = 21; seed <= 30; ++seed) expect_serial_graph(seed, 60, true);
  EXPECT_THAT(Context::GetStatistics().peak_memory, testing::Each(testing::Le(4000U)));
}

TEST_F(Scattering, StencilsOfAwkwardShapesEqualTheSerialResult) {
  for (const bool blocks : {false, true}) {
    for (const auto& [width, height] : {std::pair(3U, 3U), {2U, 9U}, {5U, 31U}, {23U, 17U}}) {
      for (const int parts : {1, 2, 6, 25}) {
        for (const auto& [halo, every] : {std::pair(1U, 1), {3U, 1}, {1U, 4}}) {
          expect_serial_stencil({width, height, cell, parts, halo, halo, every}, blocks, 6);
        }
      }
    }
  }
}

TEST_F(Scattering, AKernelThatGuardsTheEdgesOfAWholeMatrixNeedsNoChange) {
  const Array source(count_to(13 * 11));
  const Array<unsigned> whole(source.size());
  const Array<unsigned> scattered(source.size());
  const ImageScatter blocks(13, 11, cell, 6, 1);
  MGL::Run(kernel("cross_sum"), {13, 11}, in(source), out(whole));
  Scatter(kernel("cross_sum"), in(source, blocks), out(scattered, blocks));
  EXPECT_EQ(whole.Read(14), 4U * 14);
  EXPECT_EQ(scattered.Read(), whole.Read());
}

TEST_F(Scattering, AKernelCanAskForItsGlobalPosition) {
  const Array<unsigned> cells(3 * 4);
  const ImageScatter blocks(
      {.width = 3, .height = 4, .element_size = cell, .parts = 4, .halo = 1, .row_alignment = 8});
  Scatter(kernel("locate"), out(cells, blocks), blocks.Pitch(), blocks.Origin(0), blocks.Origin(1));
  EXPECT_THAT(cells.Read(), ElementsAre(0, 1, 2, 100, 101, 102, 200, 201, 202, 300, 301, 302));
}

TEST_F(Scattering, AReplicatedBufferIsSentOnceToEachDevice) {
  const Array table(std::vector{7U, 8U, 9U});
  const Array x(count_to(6));
  Scatter(kernel("look_up"), in(table, ReplicatedScatter(3 * cell)), 3,
          inout(x, LinearScatter(6, cell, 6)));
  Scatter(kernel("look_up"), in(table), 3, inout(x, LinearScatter(6, cell, 6)));
  EXPECT_THAT(x.Read(), ElementsAre(8, 9, 7, 8, 9, 7));
  EXPECT_EQ(Context::GetStatistics().bytes_to_devices, ((2 * 3) + 6) * cell);
}

TEST_F(Scattering, ByDefaultEachDeviceGetsOnePartAndHoldsOnlyThat) {
  const Array<unsigned> x(100'000);
  const ScatterTask task = Scatter(kernel("add"), inout(x, LinearScatter(100'000, cell)), 1);
  task.Gather();
  const TaskProfile profile = task.GetProfile();
  ASSERT_EQ(profile.executions.size(), 2U);
  EXPECT_EQ(profile.executions[0].device, 0);
  EXPECT_EQ(profile.executions[1].device, 1);
  EXPECT_DOUBLE_EQ(task.GetRuntime(),
                   (profile.executions[0].end - profile.executions[0].start) +
                       (profile.executions[1].end - profile.executions[1].start));
  EXPECT_THAT(Context::GetStatistics().peak_memory, ElementsAre(50'000 * cell, 50'000 * cell));
}

TEST_F(Scattering, AMatrixLargerThanAllDevicesTogetherTakesTurnsInThem) {
  Context::CreateContext({.device_memory = 8000});
  expect_serial_stencil({.width = 64, .height = 100, .element_size = cell, .halo = 1, .border = 1},
                        false, 4);
  EXPECT_THAT(Context::GetStatistics().peak_memory, testing::Each(testing::Le(8000U)));
}

TEST_F(Scattering, WideHalosTravelOnceInThatManySteps) {
  expect_serial_stencil({.width = 20,
                         .height = 40,
                         .element_size = cell,
                         .parts = 2,
                         .halo = 1,
                         .border = 1,
                         .exchange_every = 4},
                        false, 13);
  EXPECT_EQ(Context::GetStatistics().copies_between_devices, 3U * 2);
  EXPECT_EQ(Context::GetStatistics().bytes_between_devices, 3 * 2 * (4 * 18 * cell));
}

/// Runs of a ring, with a halo of one cell, in the paper's way: halos are only boundaries.
class RingScatter : public ScatterHandler {
 public:
  RingScatter(int parts, std::size_t length) : ScatterHandler(parts), bytes_(length * cell) {}

  std::size_t GetSubTaskSize(int /*part*/) const override { return bytes_ + (2 * cell); }
  Grid GetSubTaskGlobalDim(int /*part*/) const override { return 1; }
  Segment GetReadSegment(int part) const override { return {part * bytes_, cell, bytes_}; }
  Segment GetWriteSegment(int part) const override { return GetReadSegment(part); }
  int GetNumBoundaries(int /*part*/) const override { return 1; }
  Boundary GetBoundary(int part, int /*index*/) const override {
    const int left = (part + GetNumSubTasks() - 1) % GetNumSubTasks();
    return {{((left + 1) * bytes_) - cell, 0, cell}, left};
  }

 private:
  std::size_t bytes_;
};

TEST_F(Scattering, AHandlerOfTheUsersOwnCanWrapAround) {
  for (const int parts : {1, 2, 3}) {
    const Array x(count_to(6));
    const std::size_t length = 6 / parts;
    for (int step = 0; step < 4; ++step) {
      Scatter(kernel("shift_right"), inout(x, RingScatter(parts, length)), length + 2).Exchange();
    }
    EXPECT_THAT(x.Read(), ElementsAre(2, 3, 4, 5, 0, 1)) << parts << " parts";
  }
}

TEST_F(Scattering, AHandlerThatMakesNoSenseIsRefusedByName) {
  struct Greedy : RingScatter {
    using RingScatter::RingScatter;
    Segment GetWriteSegment(int part) const override { return {part * 3 * cell, cell, 4 * cell}; }
    Segment GetReadSegment(int part) const override { return GetWriteSegment(part); }
  };
  struct Cramped : RingScatter {
    using RingScatter::RingScatter;
    std::size_t GetSubTaskSize(int /*part*/) const override { return 2 * cell; }
  };
  const Array x(count_to(8));
  const Array y(count_to(8));
  const LinearScatter halves(8, cell, 2);
  const auto refused = [&](const Argument& argument, ErrorCode code, const std::string& words) {
    expect_error([&] { Scatter(kernel("copy"), in(x, halves), argument); }, code,
                 {"task 'copy'", "argument 1", words});
  };
  refused(out(y, Greedy(2, 4)), ERROR_SCATTER,
          "write segments of sub-tasks 0 and 1 overlap at byte 12");
  refused(out(y, ReplicatedScatter(8 * cell)), ERROR_SCATTER,
          "sub-tasks 0 and 1 overlap at byte 0");
  refused(out(y), ERROR_SCATTER, "has no handler");
  refused(out(y, Cramped(2, 4)), ERROR_SCATTER, "ends at byte 20 of a sub-task buffer of 8 bytes");
  refused(out(y, RingScatter(2, 5)), ERROR_RANGE, "reaches byte 40, out of bounds of its 32 bytes");
  refused(out(y, RingScatter(4, 2)), ERROR_SCATTER, "into 4 sub-tasks, but the task has 2");
  refused(out(y, RingScatter(1 << 30, 1)), ERROR_SCATTER, "the limit is 65536");
  expect_error([] { StripeScatter(4, 4, 0); }, ERROR_SCATTER, {"the size of an element"});
  EXPECT_EQ(y.Read(), count_to(8));
}

}  // namespace
}  // namespace MGL::test
