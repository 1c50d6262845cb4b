#include "vcl-wire/protocol/codec.hpp"

#include <gtest/gtest.h>

#include <random>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

std::string sample_batch() {
  Launch launch{ProgramId{7}, 2, {{0, View{StorageId{3}, 128, 64}}, {1, std::string("\0\1", 2)}}};
  launch.global = {10, 20, 1};
  std::string batch;
  append_message(Operation{OpId{5}, QueueId{1}, {OpId{3}}, {OpId{4}}, false, true, launch}, batch);
  append_message(Farewell{}, batch);
  append_message(Question{RequestId{9}, Build{.content = "kernel", .files = {{"a.h", "text"}}}},
                 batch);
  append_message(Progress{{{OpId{1}, 4}}, {{OpId{2}, -5, "cause"}}, {}, 99}, batch);
  return batch;
}

/// Decodes all of it, and encodes that again.
std::string recoded(std::string_view batch) {
  std::string again;
  while (!batch.empty()) append_message(take_message(batch), again);
  return again;
}

TEST(Codec, MessagesComeBackAsTheyWent) {
  const std::string batch = sample_batch();
  std::string_view rest = batch;
  const auto operation = std::get<Operation>(take_message(rest));
  EXPECT_EQ(operation.needs, std::vector{OpId{3}});
  EXPECT_TRUE(operation.timed);
  const auto& launch = std::get<Launch>(operation.action);
  EXPECT_EQ(launch.global[1], 20U);
  EXPECT_EQ(std::get<std::string>(launch.changed[1].value), std::string("\0\1", 2));
  EXPECT_EQ(recoded(batch), batch);
}

TEST(Codec, LengthsOfEverySizeComeBack) {
  for (const std::size_t size : {0, 123, 124, 16379, 16380, 2097147, 2097148}) {
    const std::string text(size, 'x');
    const std::string bytes = encode<Message>(Output{text});
    EXPECT_EQ(std::get<Output>(decode<Message>(bytes)).text, text);
    EXPECT_EQ(bytes.size() - size, 6U + (size >= 124) + (size >= 16380) + (size >= 2097148));
  }
}

TEST(Codec, ACountOrALengthBeyondTheBytesThatAreLeftIsRefused) {
  const std::string whole = encode<Message>(Output{"abc"});
  EXPECT_THROW(recoded(std::string(whole).replace(2, 4, "\xff\xff\xff\x7f")), ProtocolError);
  EXPECT_THROW(recoded(std::string(whole).replace(1, 1, "\x08")), ProtocolError);
  EXPECT_THROW(recoded(whole.substr(0, 1) + std::string(9, '\xff')), ProtocolError);
}

TEST(Codec, AFieldThatIsUnknownIsSkippedAndOneThatIsMissingHasItsDefault) {
  // A Lease is its number, its length, and three fields of four bytes.
  const std::string whole = encode<Message>(Lease{DeviceId{1}, 2, 3});
  const std::string longer = whole.substr(0, 1) + '\x11' + whole.substr(2) + "added";
  EXPECT_EQ(recoded(longer + whole), whole + whole);

  const std::string shorter = whole.substr(0, 1) + '\x08' + whole.substr(2, 8);
  EXPECT_EQ(recoded(shorter + whole),
            encode<Message>(Lease{DeviceId{1}, 2, Lease::for_ever}) + whole);
  EXPECT_THROW(recoded(whole.substr(0, 1) + '\x09' + whole.substr(2, 9)), ProtocolError);
}

TEST(Codec, AKindThatIsUnknownIsSkippedOnlyWhereThatIsSafe) {
  EXPECT_EQ(recoded(std::string("\xf0\x03new") + encode<Message>(Farewell{})),
            encode<Message>(Unknown{}) + encode<Message>(Farewell{}));

  std::string operation = encode<Message>(Operation{.id = OpId{7}, .action = Marker{}});
  operation.end()[-2] = '\xf0';
  EXPECT_EQ(recoded(operation), encode<Message>(Operation{.id = OpId{7}, .action = Unknown{}}));

  std::string release = encode<Message>(Release{QueueId{1}});
  release[2] = '\xf0';
  EXPECT_THROW(recoded(release), ProtocolError);
}

TEST(Codec, DamagedBatchesAreRefusedOrReadStably) {
  const std::string batch = sample_batch();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = batch.substr(0, batch.size() - random() % 2 * (random() % batch.size()));
    damaged[random() % damaged.size()] = static_cast<char>(random());
    std::string read;
    try {
      read = recoded(damaged);
    } catch (const ProtocolError&) {
      ++refused;
    }
    ASSERT_EQ(recoded(read), read);
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace vcl
