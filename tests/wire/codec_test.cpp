#include "vcl-wire/protocol/codec.hpp"

#include <gtest/gtest.h>

#include <random>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

std::string sample_batch() {
  Launch launch{ProgramId{7}, 2, {{0, View{StorageId{3}, 128, 64}}, {1, std::string("\0\1", 2)}}};
  launch.global = {10, 20, 1};
  Encoder encoder;
  std::string batch;
  encoder.append(Operation{OpId{5}, QueueId{1}, {OpId{3}}, {OpId{4}}, false, true, launch}, batch);
  encoder.append(Farewell{}, batch);
  encoder.append(Question{RequestId{9}, Build{.content = "kernel", .files = {{"a.h", "text"}}}},
                 batch);
  encoder.append(Progress{{{OpId{1}, 4}}, {{OpId{2}, -5, "cause"}}, {}, 99}, batch);
  return batch;
}

/// Decodes all of it, and encodes that again.
std::string recoded(std::string_view batch) {
  Decoder decoder;
  Encoder encoder;
  std::string again;
  while (!batch.empty()) encoder.append(decoder.take(batch), again);
  return again;
}

TEST(Codec, MessagesComeBackAsTheyWent) {
  const std::string batch = sample_batch();
  std::string_view rest = batch;
  const auto operation = std::get<Operation>(Decoder().take(rest));
  EXPECT_EQ(operation.needs, std::vector{OpId{3}});
  EXPECT_TRUE(operation.timed);
  const auto& launch = std::get<Launch>(operation.action);
  EXPECT_EQ(launch.global[1], 20U);
  EXPECT_EQ(std::get<std::string>(launch.changed[1].value), std::string("\0\1", 2));
  EXPECT_EQ(recoded(batch), batch);
}

TEST(Codec, ACountBeyondTheBytesThatAreLeftIsRefused) {
  std::string batch;
  Encoder().append(Output{"abc"}, batch);
  batch.replace(1, 4, "\xff\xff\xff\x7f");
  EXPECT_THROW(recoded(batch), ProtocolError);
}

TEST(Codec, DamagedBatchesAreRefusedOrReadExactly) {
  const std::string batch = sample_batch();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = batch.substr(0, batch.size() - random() % 2 * (random() % batch.size()));
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      ASSERT_EQ(recoded(damaged), damaged);
    } catch (const ProtocolError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace vcl
