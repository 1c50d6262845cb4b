// Imaginary buffers and devices, and random boxes.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "dataflow/planner.hpp"

namespace dataflow {

inline void PrintTo(const Box& box, std::ostream* out) {  // NOLINT(*-identifier-naming)
  *out << box.width << "x" << box.rows << "x" << box.slices << " at " << box.offset << " by "
       << box.row_pitch << ", " << box.slice_pitch;
}

struct TestBuffer : Buffer {
  using Buffer::Buffer;
  std::byte* host_memory() override {
    bytes.resize(size());
    return bytes.data();
  }

  std::vector<std::byte> bytes;
};

struct TestDevice : Device {
  explicit TestDevice(std::uint32_t at, std::uint64_t memory = Range::unbounded)
      : Device(NodeId{at}, memory, memory) {}
  [[nodiscard]] bool is_lost() const override { return lost; }

  bool lost = false;
};

/// Gives the two sides of a transfer one completion.
struct TestExecutor : Executor {
  virtual ~TestExecutor() = default;
  void prepare(Operation& operation) override {
    if (std::holds_alternative<Allocate>(operation.action)) return;
    if (std::holds_alternative<Free>(operation.action)) return;
    operation.source.completion = std::make_shared<Completion>();
    operation.target.completion = operation.source.completion;
    if (std::holds_alternative<Launch>(operation.action)) operation.target.completion->lane = lane;
  }

  Lane lane = Lane::none;
};

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + (random_() % (most - least + 1));
  }
  bool one_in(std::uint64_t count) { return between(1, count) == 1; }

  /// A box of the shape of `shape`, somewhere below `limit`, which must have room for it.
  Box like(const Box& shape, std::uint64_t limit) {
    Box box = shape.packed();
    const std::uint64_t pitch = std::array<std::uint64_t, 4>{0, 12, 16, 16}.at(between(0, 3));
    box.row_pitch = std::max(box.width, pitch);
    box.slice_pitch = box.row_pitch * (box.rows + between(0, 1));
    if (!box.fits(limit)) box = shape.packed();
    return box.moved(between(0, limit - box.end()));
  }

  /// Of one to three dimensions. `limit` must be 120 or more.
  Box box(std::uint64_t limit) {
    if (one_in(3)) return like(Box::linear(0, between(1, one_in(4) ? limit : 40)), limit);
    const std::uint64_t slices = one_in(3) ? 2 : 1;
    return like({0, between(1, 12), between(1, 5), slices}, limit);
  }

 private:
  std::mt19937 random_;
};

/// The offsets of its bytes, in the order of its stream.
inline std::vector<std::uint64_t> offsets_of(const Box& box) {
  std::vector<std::uint64_t> offsets;
  box.for_each_row([&](std::uint64_t start) {
    for (std::uint64_t column = 0; column < box.width; ++column) offsets.push_back(start + column);
  });
  return offsets;
}

}  // namespace dataflow
