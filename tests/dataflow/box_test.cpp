#include "dataflow/box.hpp"
#include "tests/dataflow/support.hpp"

#include <gtest/gtest.h>

#include <random>

namespace dataflow {
namespace {

TEST(Box, AnyRunOfItsStreamIsAtMostFivePieces) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    Box box{random() % 9, 1 + random() % 5, 1 + random() % 4, 1 + random() % 4};
    box.row_pitch = box.width + random() % 3;
    box.slice_pitch = box.row_pitch * box.rows + random() % 3;
    const std::uint64_t begin = random() % box.size();
    const std::uint64_t count = 1 + random() % (box.size() - begin);

    std::vector<std::uint64_t> covered;
    int pieces = 0;
    box.for_each_piece(begin, count, [&](const Box& piece, std::uint64_t position) {
      EXPECT_EQ(position, begin + covered.size());
      std::ranges::copy(offsets_of(piece), std::back_inserter(covered));
      ++pieces;
    });
    const auto all = offsets_of(box);
    ASSERT_EQ(covered, std::vector(all.begin() + begin, all.begin() + begin + count));
    ASSERT_LE(pieces, 5);
  }
}

TEST(Box, FitsOnlyIfNoArithmeticOverflows) {
  constexpr std::uint64_t most = ~std::uint64_t{0};
  EXPECT_TRUE((Box{4, 2, 3, 2, 4, 16}).fits(30));
  EXPECT_FALSE((Box{4, 2, 3, 2, 4, 16}).fits(29));
  EXPECT_FALSE(Box::linear(0, 0).fits(8));
  EXPECT_FALSE(Box::linear(most, 2).fits(8));
  EXPECT_FALSE((Box{0, 1, 3, 1, most / 2 + 1, 0}).fits(8));
  EXPECT_FALSE((Box{0, 4, 2, 1, 3, 0}).fits(100)) << "its rows overlap";
}

}  // namespace
}  // namespace dataflow
