#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "vcl-icd/plan/moves.hpp"

namespace vcl::plan {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

constexpr Place a{SiteId{1}};
constexpr Place beside_a{SiteId{1}, DeviceId{1}};
constexpr Place b{SiteId{2}};
constexpr Place c{SiteId{3}};

struct Planning : testing::Test {
  static constexpr std::uint64_t size = 4 << 20;
  static constexpr Box whole = Box::linear(0, size);

  using Record = void (Directory::*)(Place, const Box&, const OpRef&, Edges&);

  OpRef does(Record record, Place place, const Box& box, QueueId lane = {}) {
    auto op = std::make_shared<Op>(Op{place.site, lane});
    edges = {};
    (directory.*record)(place, box, op, edges);
    return op;
  }
  OpRef writes(Place place, const Box& box) { return does(&Directory::write, place, box); }
  OpRef reads(Place place, const Box& box) { return does(&Directory::read, place, box); }
  OpRef copies(Place place, const Box& box) { return does(&Directory::replicate, place, box); }

  /// The transfers that would make `box` valid at `place`.
  std::vector<Move> fetch(Place place, const Box& box) const {
    auto parts = directory.locate(box, {place, place, lost});
    std::erase_if(parts, [&](const Part& part) { return part.place.value_or(place) == place; });
    return plan_moves(parts, box, box);
  }

  static Move from(Place place, const Box& box) { return {place, box, box}; }

  Directory directory{size, false};
  Edges edges;
  std::set<SiteId> lost;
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
  writes(host, whole);
  copies(a, whole);
  copies(b, whole);
  EXPECT_THAT(fetch(c, whole), ElementsAre(from(b, whole)));
  EXPECT_THAT(fetch(c, Box::linear(0, 64)), ElementsAre(from(host, Box::linear(0, 64))));
}

TEST_F(Planning, AColumnMovesAsOneBox) {
  const Box column{8, 4, 1000, 1, 256, 256000};
  writes(a, whole);
  writes(b, column);
  EXPECT_THAT(fetch(a, whole), ElementsAre(from(b, column)));
}

TEST_F(Planning, AColumnOfItsOwnBufferCostsAPlaceNoRuns) {
  writes(a, whole)->status = CL_COMPLETE;
  writes(a, {8, 4, 8000, 1, 256, 256 * 8000});
  EXPECT_LE(directory.runs(), 4U);
}

TEST_F(Planning, AReadNeedsTheWriterAndAWriteFollowsTheReadersAtItsPlaceOnly) {
  const OpRef writer = writes(a, whole);
  const OpRef reader = reads(a, Box::linear(0, 10));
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
  OpRef last;
  for (int i = 0; i < 1000; ++i) last = does(&Directory::read, a, whole, QueueId{1});
  writes(a, whole);
  EXPECT_THAT(edges.after, ElementsAre(last));
}

TEST_F(Planning, PoisonStaysUntilItIsOverwritten) {
  const OpRef failed = writes(a, whole);
  failed->status = CL_OUT_OF_RESOURCES;
  writes(a, Box::linear(0, 64))->status = CL_COMPLETE;
  reads(a, Box::linear(0, 64));
  EXPECT_TRUE(edges.empty());
  reads(a, Box::linear(0, 65));
  EXPECT_THAT(edges.needs, ElementsAre(failed));
}

TEST_F(Planning, AFailedOrLostReplicaIsPassedOver) {
  writes(a, whole);
  copies(b, whole)->status = CL_OUT_OF_RESOURCES;
  EXPECT_THAT(fetch(b, whole), ElementsAre(from(a, whole)));
  copies(c, whole);
  lost.insert(c.site);
  EXPECT_THAT(fetch(b, whole), ElementsAre(from(a, whole)));
  EXPECT_THAT(directory.only_at(a, lost), ElementsAre(Range{0, size}));
}

TEST_F(Planning, OnlyWhatIsNowhereElseMustBeSaved) {
  writes(a, whole);
  copies(b, Box::linear(0, 1000));
  EXPECT_THAT(directory.only_at(a, lost), ElementsAre(Range{1000, size}));
  EXPECT_THAT(directory.only_at(b, lost), IsEmpty());
}

TEST_F(Planning, RunsJoinAgainOnceTheirOperationsHaveEnded) {
  for (std::uint64_t i = 0; i < 100; ++i) writes(a, Box::linear(8 * i, 8))->status = CL_COMPLETE;
  writes(a, whole);
  EXPECT_EQ(directory.runs(), 2U);
}

TEST_F(Planning, APipelineCoversItsMoveInOrder) {
  const Move move{a, Box::linear(7, 100 << 20), Box::linear(0, 100 << 20)};
  std::uint64_t covered = 0;
  for (const Move& piece : pipeline(move)) {
    EXPECT_EQ(piece.source, piece.target.moved(7));
    EXPECT_EQ(piece.target.offset, covered);
    covered += piece.target.size();
  }
  EXPECT_EQ(covered, move.source.size());
  EXPECT_GE(pipeline(move).size(), 24U);
  const Box few = Box::linear(0, 8 << 20);
  EXPECT_GE(pipeline({move.from, few, few}, true).size(), 40U);
}

}  // namespace
}  // namespace vcl::plan
