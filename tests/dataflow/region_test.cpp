// Regions, against arrays that have an element for each byte.
#include <deque>
#include <set>
#include "dataflow/address_hazards.hpp"

#include "tests/dataflow/support.hpp"

namespace dataflow {
namespace {

void expect_same(const RegionMap<int>& map, const std::vector<int>& model, const Box& box) {
  std::vector<std::uint64_t> seen;
  map.for_each(box, [&](const Box& cell, int value) {
    for (const std::uint64_t offset : offsets_of(cell)) {
      EXPECT_EQ(value, model.at(offset));
      seen.push_back(offset);
    }
  });
  std::ranges::sort(seen);
  EXPECT_EQ(seen, offsets_of(box));
}

TEST(Regions, HoldWhatAnArrayWouldThroughChangesOfPitch) {
  constexpr std::uint64_t size = 250;
  for (unsigned seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    RegionMap<int> map(size);
    std::vector<int> model(size);
    for (int round = 0; round < 100; ++round) {
      const Box box = dice.one_in(30) ? map.whole() : dice.box(size);
      const int value = static_cast<int>(dice.between(0, 2));
      const bool adds = dice.one_in(3);
      const auto change = [&](int& old) { old = adds ? (old + 1) % 3 : value; };
      adds ? map.update(box, change) : map.overwrite(box, change);
      for (const std::uint64_t offset : offsets_of(box)) change(model[offset]);
      if (dice.one_in(5)) map.compact([](int) {});
      expect_same(map, model, dice.box(size));
    }
    expect_same(map, model, map.whole());
  }
}

TEST(AddressHazards, OrderJustTheAccessesThatShareAByte) {
  struct Access {
    CompletionRef operation;
    std::vector<std::uint64_t> bytes;
    bool writes;
    std::set<const Completion*> ancestors;
  };
  for (unsigned seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    AddressHazards hazards;
    std::deque<Access> pending;
    for (int round = 0; round < 100; ++round) {
      const Box tall =
          Box::strided(dice.between(0, 99), dice.between(1, 2), 70, dice.between(3, 7));
      const Box box = dice.one_in(3) ? tall : dice.box(600);
      Access access{std::make_shared<Completion>(), offsets_of(box), dice.one_in(2)};
      const Dependencies found = access.writes ? hazards.write(box, access.operation)
                                               : hazards.read(box, access.operation);
      for (const Access& earlier : std::views::reverse(pending)) {
        const bool conflicts =
            (access.writes || earlier.writes) &&
            std::ranges::find_first_of(access.bytes, earlier.bytes) != access.bytes.end();
        if (std::ranges::count(found.after, earlier.operation) > 0) {
          EXPECT_TRUE(conflicts);
          access.ancestors.insert(earlier.operation.get());
          access.ancestors.insert(earlier.ancestors.begin(), earlier.ancestors.end());
        }
        EXPECT_TRUE(!conflicts || access.ancestors.contains(earlier.operation.get()));
      }
      pending.push_back(std::move(access));
      for (; !pending.empty() && dice.one_in(3); pending.pop_front()) {
        pending.front().operation->status = dice.one_in(5) ? -1 : 0;
      }
    }
  }
}

TEST(Regions, KeepAColumnOfAMillionRowsInAFewCells) {
  RegionMap<int> map(16 << 20);
  map.overwrite(Box::linear(100, 1000), [](int& value) { value = 1; });
  map.overwrite(Box::strided(3, 1, 1 << 20, 16), [](int& value) { value = 2; });
  EXPECT_LT(map.cells(), 30U);
  map.overwrite(Box::linear(0, 1 << 20), [](int& value) { value = 3; });
  map.update(Box::linear(1 << 20, 15 << 20), [](int& value) { value = 3; });
  map.compact([](int) {});
  EXPECT_THAT(map.uniform(), testing::Pointee(3));
}

TEST(Counterparts, PairTheBytesThatHaveOnePositionInTheirStreams) {
  Dice dice(1);
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    const Box whole = dice.box(200);
    const Box other = dice.like(whole, 300);
    std::map<std::uint64_t, std::uint64_t> expected;
    for (const auto offset : offsets_of(whole)) {
      expected[offset] = other.piece(expected.size(), 1).offset;
    }
    std::map<std::uint64_t, std::uint64_t> paired;
    const auto pair = [&](const Box& piece, const Box& counterpart) {
      EXPECT_EQ(piece.packed(), counterpart.packed());
      const auto theirs = offsets_of(counterpart);
      for (std::size_t at = 0; const auto offset : offsets_of(piece)) paired[offset] = theirs[at++];
    };
    const std::uint64_t pitch =
        std::array<std::uint64_t, 4>{flat, 5, 12, 16}.at(dice.between(0, 3));
    for_each_rectangle(whole, pitch, [&](const Rectangle& part) {
      for_each_counterpart(part.box(pitch), whole, other, pair);
    });
    EXPECT_EQ(paired, expected) << testing::PrintToString(whole);
  }
}

TEST(History, ForgetsWhatIsOverHoweverManyRangesThereWere) {
  const auto ended = [](int status) { return std::make_shared<Completion>(Completion{status}); };
  History<Completion> history;
  const auto failed = ended(-1);
  const auto reader = ended(0);
  history.add_writer(Box::linear(0, 1), failed);
  for (std::size_t at = 2; at < 20'000; ++at) {
    history.add_writer(Box::linear(at, 1), ended(0));
    history.add_reader(Box::linear(1, 1), reader);
  }
  EXPECT_LT(history.cells(), 1100U);
  EXPECT_LT(reader.use_count(), 10);
  EXPECT_EQ(failed.use_count(), 2);
}

}  // namespace
}  // namespace dataflow
