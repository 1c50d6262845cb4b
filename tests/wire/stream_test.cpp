#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "vcl-wire/flow/inbox.hpp"
#include "vcl-wire/flow/outbox.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// An outbox and an inbox, with the stream frames between them in the test's hands.
struct Streams : testing::Test, FrameSink {
  static constexpr SiteId sender{1};
  static constexpr SiteId receiver{2};

  struct Transfer {
    OpId id;
    std::vector<std::uint32_t> source;
    std::vector<std::uint32_t> target;
    std::optional<cl_int> sent;
    std::optional<cl_int> received;
  };

  static std::shared_ptr<Region> region(std::vector<std::uint32_t>& words) {
    return std::make_shared<MemoryRegion>(reinterpret_cast<std::byte*>(words.data()),
                                          Box::linear(0, 4 * words.size()), nullptr);
  }

  Transfer& start(std::size_t bytes) {
    Transfer& made = transfers.emplace_back();
    made.id = OpId{transfers.size()};
    made.source.resize(bytes / 4);
    made.target.resize(bytes / 4);
    std::iota(made.source.begin(), made.source.end(), 1);
    outbox.send(receiver, made.id, region(made.source),
                [&made](const Outcome& outcome) { made.sent = outcome.status; });
    inbox.expect(made.id, sender, bytes);
    return made;
  }

  void open(Transfer& transfer) {
    inbox.open(transfer.id, region(transfer.target),
               [&transfer](const Outcome& outcome) { transfer.received = outcome.status; });
  }

  void send(Frame frame) override {
    frame.header.size = frame.payload.bytes.size();
    carried += frame.header.size;
    in_flight.push_back(std::move(frame));
  }

  void deliver(int copies = 1) {
    while (!in_flight.empty()) deliver_first(copies);
  }

  void deliver_first(int copies = 1) {
    const Frame frame = in_flight.front();
    in_flight.pop_front();
    for (int copy = 0; copy < copies; ++copy) {
      if (outbox.accept(frame.header)) continue;
      const Payload destination = inbox.receive_buffer(frame.header);
      std::ranges::copy(frame.payload.bytes, destination.bytes.begin());
      inbox.accept({frame.header, destination});
    }
  }

  std::deque<Frame> in_flight;
  std::size_t carried = 0;
  std::deque<Transfer> transfers;
  Outbox outbox{sender, *this};
  Inbox inbox{receiver, *this};
};

TEST_F(Streams, OnlyTheStandingWindowIsSentUntilTheReceiverIsReady) {
  Transfer& transfer = start(20 << 20);
  deliver();
  EXPECT_LE(carried, Outbox::standing_window + chunk_size);
  EXPECT_FALSE(transfer.sent);

  open(transfer);
  deliver();
  EXPECT_EQ(transfer.sent, CL_SUCCESS);
  EXPECT_EQ(transfer.received, CL_SUCCESS);
  EXPECT_TRUE(transfer.source == transfer.target);
}

TEST_F(Streams, AStreamThatIsReadyPassesOneThatFillsTheStandingWindow) {
  const Transfer& stuck = start(8 << 20);
  Transfer& ready = start(9 << 20);
  open(ready);
  deliver();
  EXPECT_EQ(ready.received, CL_SUCCESS);
  EXPECT_FALSE(stuck.received);
}

TEST_F(Streams, FramesThatComeTwiceCountOnce) {
  for (const std::size_t size : {64, 2 << 20}) {
    Transfer& transfer = start(size);
    open(transfer);
    deliver(2);
    EXPECT_EQ(transfer.received, CL_SUCCESS);
    EXPECT_TRUE(transfer.source == transfer.target);
  }
}

TEST_F(Streams, ChunksMayComeInAnyOrderAndTwice) {
  std::mt19937 random(1);
  for (const bool opens_first : {false, true}) {
    Transfer& transfer = start((9 << 20) + 4);
    if (opens_first) open(transfer);
    for (int round = 0; !in_flight.empty(); ++round) {
      std::ranges::shuffle(in_flight, random);
      deliver_first(2);
      if (!opens_first && round == 3) open(transfer);
    }
    EXPECT_EQ(transfer.sent, CL_SUCCESS);
    EXPECT_EQ(transfer.received, CL_SUCCESS);
    EXPECT_TRUE(transfer.source == transfer.target);
  }
}

TEST_F(Streams, AnAbortWaitsForTheChunksThatItHasOvertaken) {
  Transfer& transfer = start(2 << 20);
  open(transfer);
  const FrameHeader last = in_flight.back().header;
  inbox.accept(
      {{.kind = FrameKind::abort, .stream = transfer.id, .position = last.position + last.size}});
  for (std::size_t left = in_flight.size(); left > 0; --left) {
    EXPECT_FALSE(transfer.received);
    deliver_first();
  }
  EXPECT_EQ(transfer.received, prerequisite_failed);
}

TEST_F(Streams, AChunkBeyondTheTargetIsRefusedThoughItCameBeforeTheStreamWasExpected) {
  inbox.accept({{.kind = FrameKind::chunk, .size = 8, .stream = OpId{1}, .position = 96},
                Payload::allocate(8)});
  EXPECT_THROW(inbox.expect(OpId{1}, sender, 100), ProtocolError);
}

TEST_F(Streams, LosingASiteFailsBothEnds) {
  Transfer& transfer = start(20 << 20);
  open(transfer);
  inbox.lose(sender);
  outbox.lose(receiver);
  EXPECT_EQ(transfer.sent, site_lost);
  EXPECT_EQ(transfer.received, site_lost);
}

}  // namespace
}  // namespace vcl
