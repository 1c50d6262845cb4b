// Operations on boxes, against sets of bytes.
#include "kernel-analysis/split/boxes.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace vcl::analysis {
namespace {

using ByteSet = std::bitset<2048>;

ByteSet bytes_in(const Boxes& boxes) {
  ByteSet set;
  for (const dataflow::Box& box : boxes) {
    box.for_each_row([&](std::uint64_t row) { set |= ~(~ByteSet() << box.width) << row; });
  }
  return set;
}

Boxes random_boxes(std::mt19937& random, std::size_t count) {
  Boxes boxes(count);
  for (dataflow::Box& box : boxes) {
    const std::uint64_t pitch = random() % 4 == 0 ? 12 : 8;
    box = dataflow::Box::strided(random() % 40, 1 + (random() % pitch), 1 + (random() % 4), pitch);
    if (random() % 4 != 0 || box.rows == 1) continue;
    box.slices = 2 + (random() % 2);
    box.slice_pitch = 48 + (16 * (random() % 2));
  }
  return boxes;
}

TEST(BoxSets, OverlapJoinAndCoarsenAsTheirBytesDo) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    const Boxes a = random_boxes(random, 1 + (random() % 4));
    const Boxes b = random_boxes(random, 1);
    ASSERT_EQ(may_overlap(a, b), (bytes_in(a) & bytes_in(b)).any()) << round;
    ASSERT_EQ(bytes_in(joined(a)), bytes_in(a)) << round;
    ASSERT_TRUE((bytes_in(a) & ~bytes_in(coarsened(a))).none()) << round;
    ASSERT_EQ(hull_of(coarsened(a)), hull_of(a)) << round;
    for (const dataflow::Box& box : coarsened(a)) ASSERT_TRUE(box.fits(2048)) << round;
    for (const dataflow::Box& box : joined(a)) ASSERT_TRUE(box.fits(2048)) << round;
  }
}

}  // namespace
}  // namespace vcl::analysis
