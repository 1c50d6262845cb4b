// The planner's exact operations, on devices that do not exist.
#include "mgl/plan/planner.hpp"

#include <fmt/core.h>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using namespace detail;
using Lines = std::vector<std::string>;

/// Operations read as "in1.2 copy 4 m1+8 -> m2+0 after run0.1": number 2 in the inbound lane of
/// device 1 copies 4 bytes between two allocations, after number 1 in the compute lane of device 0.
class Planning : public testing::Test {
 protected:
  void use_nodes(int count, std::uint64_t memory = 1 << 30) {
    std::vector<DeviceInfo> devices;
    for (int node = 0; node < count; ++node) {
      devices.push_back({.node = fmt::format("node{}", node), .memory = memory});
      all_.push_back(node);
    }
    planner_.emplace(devices);
  }

  /// A buffer whose data is on the host. The planner never touches that.
  std::shared_ptr<Storage> buffer(std::size_t size) {
    return std::make_shared<Storage>(this, size);
  }

  static Use whole(const std::shared_ptr<Storage>& storage, Access access) {
    return {storage, {0, storage->size()}, access};
  }
  static Use split(const std::shared_ptr<Storage>& storage, Access access,
                   const ScatterHandler& handler) {
    const auto partition = std::make_shared<Partition>(handler, 0);
    return {storage, partition->span, access, partition};
  }

  Work work(std::vector<Operand> uses, std::size_t parts = 1) const {
    return {{{.grid = 1, .operands = std::move(uses)}}, parts, all_};
  }
  Lines run(std::vector<Operand> uses, const DeviceList& devices) {
    return lines_of(planner_->run(work(std::move(uses), devices.size()), devices));
  }
  Lines lend(const Use& use) { return lines_of(planner_->lend_to_host(work({use}))); }

  void complete_all() {
    for (const OperationId operation : std::exchange(pending_, {})) planner_->complete(operation);
  }

  Lines lines_of(const Plan& plan) {
    Lines lines;
    for (const Operation& operation : plan.operations) {
      std::string line =
          std::visit([](const auto& action) { return text(action); }, operation.action);
      if (operation.id.number != 0) {
        line = text(operation.id) + " " + line;
        pending_.push_back(operation.id);
      }
      for (const OperationId earlier : operation.after) line += " after " + text(earlier);
      lines.push_back(line);
    }
    for (const OperationId awaited : plan.awaited) lines.push_back("await " + text(awaited));
    if (!plan.fault.empty()) lines.push_back(plan.fault);
    return lines;
  }

  static std::string text(OperationId id) {
    return fmt::format("{}{}.{}", std::array{"run", "in", "out"}.at(id.lane % lanes_per_device),
                       detail::device_of(id.lane), id.number);
  }
  static std::string text(AllocationId id) {
    return id == AllocationId::host ? "host" : fmt::format("m{}", static_cast<int>(id));
  }
  static std::string text(const Allocate& allocate) {
    return fmt::format("{} = {} on {}", text(allocate.memory.allocation),
                       allocate.memory.box.size(), index_of(allocate.memory.device));
  }
  static std::string text(const Free& free) { return "free " + text(free.allocation); }
  static std::string text(const Clear& clear) { return "zero " + text(clear.target.allocation); }
  static std::string text(const dataflow::Endpoint& end) {
    return fmt::format("{}+{}{}", text(end.allocation), end.box.offset,
                       end.box.rows > 1 ? fmt::format("/{}", end.box.row_pitch) : "");
  }
  static std::string text(const Transfer& transfer) {
    const Box& box = transfer.to.box;
    return fmt::format("copy {}{} {} -> {}", box.width,
                       box.rows > 1 ? fmt::format("x{}", box.rows) : "", text(transfer.from),
                       text(transfer.to));
  }
  static std::string text(const Launch& launch) {
    std::string line = "launch";
    for (const AllocationId allocation : launch.allocations) line += " " + text(allocation);
    return line;
  }

  std::optional<Planner> planner_;
  DeviceList all_;
  std::vector<OperationId> pending_;
};

TEST_F(Planning, DataMovesOnceAndThenStays) {
  use_nodes(2);
  const auto x = buffer(100);
  EXPECT_EQ(run({whole(x, INOUT)}, {0}), (Lines{"m1 = 100 on 0", "in0.1 copy 100 host+0 -> m1+0",
                                                "run0.1 launch m1 after in0.1"}));
  EXPECT_EQ(run({whole(x, INOUT)}, {0}), Lines{"run0.2 launch m1"});
  EXPECT_EQ(run({whole(x, INPUT)}, {1}),
            (Lines{"m2 = 100 on 1", "in1.1 copy 100 m1+0 -> m2+0 after run0.2",
                   "run1.1 launch m2 after in1.1"}));
  EXPECT_EQ(run({whole(x, INPUT)}, {0}), Lines{"run0.3 launch m1"});
  EXPECT_EQ(run({whole(x, INOUT)}, {0}), Lines{"run0.4 launch m1 after in1.1"});
  EXPECT_EQ(run({whole(x, INPUT)}, {1}),
            (Lines{"in1.2 copy 100 m1+0 -> m2+0 after run0.4 after run1.1",
                   "run1.2 launch m2 after in1.2"}));
}

TEST_F(Planning, TheNextTasksUploadDoesNotWaitForThisTasksKernel) {
  use_nodes(1);
  run({whole(buffer(10), INOUT)}, {0});
  EXPECT_EQ(
      run({whole(buffer(20), INOUT)}, {0}),
      (Lines{"m2 = 20 on 0", "in0.2 copy 20 host+0 -> m2+0", "run0.2 launch m2 after in0.2"}));
}

TEST_F(Planning, NothingIsSentForZerosOrForWhatIsOverwritten) {
  use_nodes(1);
  EXPECT_EQ(
      run({whole(std::make_shared<Storage>(nullptr, 8), INPUT), whole(buffer(9), OVERWRITE)}, {0}),
      (Lines{"m1 = 8 on 0", "in0.1 zero m1", "m2 = 9 on 0", "run0.1 launch m1 m2 after in0.1"}));
}

TEST_F(Planning, ARangeIsPiecedTogetherFromItsHolders) {
  use_nodes(2);
  const auto x = buffer(100);
  run({Use{x, {10, 30}, OVERWRITE}}, {0});
  run({Use{x, {40, 60}, OVERWRITE}}, {1});
  complete_all();
  EXPECT_EQ(run({Use{x, {20, 50}, INPUT}}, {1}),
            (Lines{"m3 = 30 on 1", "in1.1 copy 10 m1+10 -> m3+0", "in1.2 copy 10 host+30 -> m3+10",
                   "in1.3 copy 10 m2+0 -> m3+20", "run1.2 launch m3 after in1.3"}));
}

TEST_F(Planning, TheHostWaitsForDownloadsAndToWriteAlsoForUploads) {
  use_nodes(1);
  const auto x = buffer(100);
  run({Use{x, {0, 50}, INPUT}, Use{x, {50, 100}, OVERWRITE}}, {0});
  EXPECT_EQ(lend({x, {40, 60}, INPUT}),
            (Lines{"out0.1 copy 10 m2+0 -> host+50 after run0.1", "await out0.1"}));
  EXPECT_EQ(lend({x, {0, 10}, INPUT}), Lines{});
  EXPECT_EQ(lend({x, {0, 10}, OVERWRITE}), Lines{"await in0.1"});
}

TEST_F(Planning, StripesExchangeOneRowEachWay) {
  use_nodes(2);
  const auto a = buffer(60);
  const auto b = buffer(60);
  const StripeScatter stripes(10, 6, 1, 2, 1, 1);
  const Lines first = run({split(a, INPUT, stripes), split(b, OUTPUT, stripes)}, {0, 1});
  EXPECT_THAT(first, testing::IsSupersetOf({"m1 = 40 on 0", "in0.1 copy 40 host+0 -> m1+0",
                                            "m3 = 40 on 1", "in1.1 copy 40 host+20 -> m3+0"}));
  EXPECT_EQ(lines_of(planner_->exchange(work({split(b, INPUT, stripes)}), {0, 1})),
            (Lines{"in0.3 copy 8 m4+11 -> m2+31 after run0.1 after run1.1",
                   "in1.3 copy 8 m2+21 -> m4+1 after run0.1 after run1.1"}));
  EXPECT_EQ(run({split(b, INPUT, stripes), split(a, OUTPUT, stripes)}, {0, 1}),
            (Lines{"run0.2 launch m2 m1 after in0.3", "run1.2 launch m4 m3 after in1.3"}));
  complete_all();
  EXPECT_EQ(lend(whole(a, INPUT)),
            (Lines{"out0.1 copy 8x2 m1+11/10 -> host+11/10",
                   "out1.1 copy 8x2 m3+11/10 -> host+31/10", "await out0.1", "await out1.1"}));
}

TEST_F(Planning, ABlockGetsAColumnARowAndACorner) {
  use_nodes(4);
  const auto x = buffer(36);
  const ImageScatter blocks(6, 6, 1, 4, 1);
  run({split(x, INOUT, blocks)}, {0, 1, 2, 3});
  complete_all();
  const Lines exchange =
      lines_of(planner_->exchange(work({split(x, INPUT, blocks)}), {0, 1, 2, 3}));
  ASSERT_EQ(exchange.size(), 12U);
  EXPECT_EQ(Lines(exchange.begin(), exchange.begin() + 3),
            (Lines{"in0.2 copy 1x3 m2+1/4 -> m1+3/4", "in0.3 copy 3 m3+4 -> m1+12",
                   "in0.4 copy 1 m4+5 -> m1+15"}));
}

TEST_F(Planning, ALargeInputLeavesTheHostOnceAndFlowsDownAChainInChunks) {
  use_nodes(3);
  const auto x = buffer(512 << 10);
  run({whole(x, INPUT)}, {0});
  run({whole(x, INPUT)}, {1});
  EXPECT_EQ(run({whole(x, INPUT)}, {2}),
            (Lines{"m3 = 524288 on 2", "in2.1 copy 262144 m2+0 -> m3+0 after in1.1",
                   "in2.2 copy 262144 m2+262144 -> m3+262144 after in1.2",
                   "run2.1 launch m3 after in2.2"}));
  EXPECT_EQ(planner_->statistics().bytes_to_devices, x->size());
}

TEST_F(Planning, WhatWasUsedLongestAgoMakesRoomAndIsSavedIfNeedBe) {
  use_nodes(1, 250);
  const auto written = buffer(100);
  const auto read = buffer(100);
  run({whole(read, INPUT), whole(written, OVERWRITE)}, {0});
  run({whole(read, INPUT)}, {0});
  complete_all();
  EXPECT_EQ(run({whole(buffer(100), OVERWRITE)}, {0}),
            (Lines{"out0.1 copy 100 m2+0 -> host+0", "free m2 after out0.1", "m3 = 100 on 0",
                   "run0.3 launch m3"}));
  EXPECT_EQ(run({whole(buffer(100), OVERWRITE)}, {0}),
            (Lines{"free m1", "m4 = 100 on 0", "run0.4 launch m4"}));
}

TEST_F(Planning, ASlidingWindowLeavesABoundedNumberOfCopies) {
  use_nodes(1);
  const auto x = buffer(5000);
  for (std::size_t at = 0; at < 3000; ++at, complete_all()) run({Use{x, {at, at + 2}, INPUT}}, {0});
  EXPECT_THAT(planner_->statistics().peak_memory, ElementsAre(2 * 1024));
}

TEST_F(Planning, AFailedTransferIsMadeAgainAndLostDataIsNamed) {
  use_nodes(1);
  const auto x = buffer(10);
  x->set_name("x");
  run({whole(x, OVERWRITE)}, {0});
  const Plan download = planner_->lend_to_host(work({whole(x, INPUT)}));
  lines_of(download);
  complete_all();
  planner_->undo(download.operations.at(0));
  const Plan again = planner_->lend_to_host(work({whole(x, INPUT)}));
  EXPECT_EQ(lines_of(again), (Lines{"out0.2 copy 10 m1+0 -> host+0", "await out0.2"}));
  complete_all();
  planner_->undo(again.operations.at(0));
  planner_->lose(0);
  EXPECT_EQ(lend(whole(x, INPUT)), Lines{"data of buffer 'x' was lost on a device"});
}

}  // namespace
}  // namespace MGL::test
