// The planner's exact operations, between nodes that do not exist.
#include "tests/dataflow/support.hpp"

namespace dataflow {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

struct Planning : testing::Test {
  static constexpr std::uint64_t size = 4 << 20;
  static constexpr Box whole = Box::linear(0, size);
  using Place = std::shared_ptr<TestDevice>;
  using Move = std::pair<const Device*, Box>;

  ~Planning() override {
    for (Allocation* allocation : buffer->on_devices()) planner.release(*allocation);
  }

  Compute command(const Place& place, const Box& box, bool writes) const {
    const Range window = Planner::window_for(*buffer, *place, box.hull());
    const Piece bytes{box, {.shift = 0 - window.begin}};
    return {place.get(), 0, 0, {{buffer.get(), window}}, {{0, bytes, !writes, writes}}};
  }
  CompletionRef take_last() {
    operations = std::exchange(planner.plan, {}).operations;
    if (operations.empty()) return nullptr;
    edges = operations.back().target.dependencies;
    return operations.back().target.completion;
  }
  CompletionRef runs(const Compute& compute) {
    planner.run_together({&compute, 1});
    return take_last();
  }
  CompletionRef writes(const Place& place, const Box& box) {
    return runs(command(place, box, true));
  }
  CompletionRef reads(const Place& place, const Box& box) {
    return runs(command(place, box, false));
  }
  CompletionRef copies(const Place& place, const Box& box) {
    planner.prefetch(command(place, box, false));
    return take_last();
  }
  Allocation& memory(const Place& place) {
    planner.prefetch({place.get(), 0, 0, {{buffer.get(), whole.hull()}}});
    take_last();
    return *buffer->find(*place, Layout::of(whole.hull()));
  }

  /// The transfers that would make `box` current at `place`.
  std::vector<Move> fetch(const Place& place, const Box& box) {
    std::vector<Move> moves;
    for (const Gap& gap : planner.missing(memory(place), {box})) {
      moves.emplace_back(gap.allocation->device.get(), gap.box);
    }
    return moves;
  }
  static Move from(const Place& place, const Box& box) { return {place.get(), box}; }

  /// Of the last request.
  std::vector<Transfer> transfers() const {
    std::vector<Transfer> all;
    for (const Operation& operation : operations) {
      if (const auto* transfer = std::get_if<Transfer>(&operation.action)) all.push_back(*transfer);
    }
    return all;
  }
  std::vector<Box> evicts(const Place& place) {
    planner.evict(memory(place));
    take_last();
    std::vector<Box> saved;
    for (const Transfer& transfer : transfers()) saved.push_back(transfer.to.box);
    return saved;
  }

  const Place host;
  const Place a = std::make_shared<TestDevice>(1);
  const Place beside_a = std::make_shared<TestDevice>(1);
  const Place b = std::make_shared<TestDevice>(2);
  const Place c = std::make_shared<TestDevice>(3);
  Residency residency{{.fallbacks = 2}};
  TestExecutor executor;
  Planner planner{residency, executor};
  std::shared_ptr<Buffer> buffer = std::make_shared<TestBuffer>(size);
  std::vector<Operation> operations;
  Dependencies edges;
};

TEST_F(Planning, BytesThatWereNeverWrittenDoNotMove) {
  EXPECT_THAT(fetch(a, whole), IsEmpty());
  writes(b, Box::linear(100, 50));
  EXPECT_THAT(fetch(a, whole), ElementsAre(from(b, Box::linear(100, 50))));
}

TEST_F(Planning, ReadsReplicateAndWritesInvalidateOnlyTheirRange) {
  writes(a, whole);
  copies(b, whole);
  EXPECT_THAT(fetch(b, whole), IsEmpty());
  writes(b, Box::linear(4096, 4096));
  EXPECT_THAT(fetch(a, whole), ElementsAre(from(b, Box::linear(4096, 4096))));
  EXPECT_THAT(fetch(b, whole), IsEmpty());
}

TEST_F(Planning, EachPartComesFromWhereItIs) {
  writes(a, Box::linear(0, 100));
  writes(b, Box::linear(60, 100));
  EXPECT_THAT(fetch(c, Box::linear(50, 200)),
              ElementsAre(from(a, Box::linear(50, 10)), from(b, Box::linear(60, 100))));
}

TEST_F(Planning, ADeviceOfTheSameNodeIsPreferred) {
  writes(b, whole);
  copies(a, whole);
  copies(c, whole);
  EXPECT_THAT(fetch(beside_a, whole), ElementsAre(from(a, whole)));
}

TEST_F(Planning, ALargeReplicaIsPassedAlongAndASmallOneComesFromTheFirst) {
  buffer->claim_for_host(whole);
  copies(a, whole);
  copies(b, whole);
  EXPECT_THAT(fetch(c, whole), ElementsAre(from(b, whole)));
  EXPECT_THAT(fetch(c, Box::linear(0, 64)), ElementsAre(from(host, Box::linear(0, 64))));
}

TEST_F(Planning, AHaloThatANeighbourHasTooComesFromTheHostWithTheRest) {
  buffer->claim_for_host(whole);
  copies(a, Box::of({0, (size / 2) + 64}));
  EXPECT_THAT(fetch(b, Box::of({size / 2, size})),
              ElementsAre(from(host, Box::of({size / 2, size}))));
}

TEST_F(Planning, AColumnMovesAsOneBox) {
  const Box column{8, 4, 1000, 1, 256, 256000};
  writes(a, whole);
  writes(b, column);
  EXPECT_THAT(fetch(a, whole), ElementsAre(from(b, column)));
}

TEST_F(Planning, RunsOfOneSizeAtEvenStepsMoveAsOneBox) {
  writes(a, whole);
  for (std::uint64_t row = 0; row < 100; ++row) writes(b, Box::linear(8 + (256 * row), 4));
  EXPECT_THAT(fetch(a, whole), ElementsAre(from(b, Box::strided(8, 4, 100, 256))));
}

TEST_F(Planning, AColumnOfItsOwnBufferCostsAPlaceNoRuns) {
  writes(a, whole)->status = 0;
  writes(a, {8, 4, 8000, 1, 256, 256 * 8000});
  EXPECT_LE(buffer->directory.cells(), 4U);
}

TEST_F(Planning, PendingColumnsOfTwoPitchesCostFewCells) {
  writes(a, whole);
  const CompletionRef first = writes(a, Box::strided(0, 1, size / 8, 8));
  writes(a, Box::strided(0, 1, size / 1000, 1000));
  EXPECT_THAT(edges.after, testing::Contains(first));
  EXPECT_LT(memory(a).hazards.cells(), 20U);
}

TEST_F(Planning, AReadNeedsTheWriterAndAWriteFollowsTheReadersAtItsPlaceOnly) {
  const CompletionRef writer = writes(a, whole);
  const CompletionRef reader = reads(a, Box::linear(0, 10));
  EXPECT_THAT(edges.needs, ElementsAre(writer));
  writes(b, whole);
  EXPECT_TRUE(edges.empty());
  copies(a, Box::linear(5, 10));
  EXPECT_THAT(edges.needs, IsEmpty());
  EXPECT_THAT(std::set(edges.after.begin(), edges.after.end()),
              UnorderedElementsAre(writer, reader));
}

TEST_F(Planning, DisjointRangesDoNotWaitForEachOther) {
  writes(a, Box::linear(0, 128));
  writes(a, Box::linear(128, 128));
  EXPECT_TRUE(edges.empty());
}

TEST_F(Planning, TheLastReaderOfALaneStandsForTheOthers) {
  executor.lane = Lane{1};
  CompletionRef last;
  for (int i = 0; i < 1000; ++i) last = reads(a, whole);
  writes(a, whole);
  EXPECT_THAT(edges.after, ElementsAre(last));
}

TEST_F(Planning, PoisonStaysUntilItIsOverwritten) {
  const CompletionRef failed = writes(a, whole);
  failed->status = -5;
  writes(a, Box::linear(0, 64))->status = 0;
  reads(a, Box::linear(0, 64));
  EXPECT_TRUE(edges.empty());
  reads(a, Box::linear(0, 65));
  EXPECT_THAT(edges.needs, ElementsAre(failed));
}

TEST_F(Planning, AFailedOrLostReplicaIsPassedOver) {
  writes(a, whole);
  copies(b, whole)->status = -5;
  EXPECT_THAT(fetch(b, whole), ElementsAre(from(a, whole)));
  copies(c, whole);
  c->lost = true;
  EXPECT_THAT(fetch(b, whole), ElementsAre(from(a, whole)));
  EXPECT_THAT(evicts(a), ElementsAre(whole));
}

TEST_F(Planning, OnlyWhatIsNowhereElseMustBeSaved) {
  writes(a, whole);
  copies(b, Box::linear(0, 1000));
  EXPECT_TRUE(Planner::is_clean(memory(b)));
  EXPECT_THAT(evicts(a), ElementsAre(Box::of({1000, size})));
}

TEST_F(Planning, WhatAReaderMayHaveWrittenIsSavedAfterIt) {
  buffer->claim_for_host(whole);
  const CompletionRef suspect = reads(a, whole);
  memory(a).unverified = {10, 20};
  EXPECT_THAT(evicts(a), ElementsAre(Box::linear(10, 10)));
  EXPECT_THAT(operations.front().source.dependencies.after, testing::Contains(suspect));
}

TEST_F(Planning, RunsJoinAgainOnceTheirOperationsHaveEnded) {
  std::vector<CompletionRef> all;
  all.reserve(10'000);
  for (std::uint64_t i = 0; i < 10'000; ++i) all.push_back(writes(a, Box::linear(8 * i, 8)));
  for (const CompletionRef& write : all) write->status = 0;
  residency.trim();
  EXPECT_EQ(memory(a).hazards.cells(), 1U);
  EXPECT_LT(buffer->directory.cells(), 100U);
  EXPECT_THAT(all, testing::Each(testing::Property(&CompletionRef::use_count, 1)));
}

TEST_F(Planning, APipelineCoversItsMoveInOrder) {
  residency.policy.direct = {1152U << 10, 48};
  residency.policy.relayed = {192U << 10, 48};
  writes(a, whole);
  copies(b, whole);
  EXPECT_EQ(transfers().size(), 4U);
  copies(c, whole);
  std::uint64_t covered = 0;
  for (const Transfer& chunk : transfers()) {
    EXPECT_EQ(chunk.from.device, b.get());
    EXPECT_EQ(chunk.from.box, chunk.to.box);
    EXPECT_EQ(chunk.to.box.offset, covered);
    covered += chunk.to.box.size();
  }
  EXPECT_EQ(covered, size);
  EXPECT_EQ(transfers().size(), 22U);
}

TEST_F(Planning, ATransferNamesWholeCopiesOnOtherNodesAsItsFallbacks) {
  buffer->claim_for_host(whole);
  copies(beside_a, Box::linear(0, 100));
  copies(a, whole);
  copies(b, whole);
  copies(c, whole);
  ASSERT_EQ(transfers().size(), 1U);
  EXPECT_THAT(transfers().front().fallbacks,
              ElementsAre(testing::Field(&Endpoint::device, nullptr),
                          testing::Field(&Endpoint::device, a.get())));
}

TEST_F(Planning, ADeviceThatIsTooSmallHoldsOnlyWhatItUses) {
  const Place small = std::make_shared<TestDevice>(4, size / 4);
  buffer->claim_for_host(whole);
  writes(small, Box::linear(size / 2, 100));
  EXPECT_EQ(small->used, 64U << 10);
  reads(small, Box::linear((size / 2) + 50, 100));
  ASSERT_EQ(transfers().size(), 1U);
  EXPECT_EQ(transfers().front().from.box, Box::linear((size / 2) + 100, 50));
  EXPECT_EQ(transfers().front().to.box, Box::linear(100, 50));
}

}  // namespace
}  // namespace dataflow
