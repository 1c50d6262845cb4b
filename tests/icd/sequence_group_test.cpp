#include <csignal>
#include <filesystem>
#include <numeric>

#include "tests/icd/rig.hpp"
#include "tests/icd/sequences.hpp"
#include "tests/support/wait.hpp"

namespace vcl::test {
namespace {

using Words = std::vector<cl_uint>;

const NodeSpec two_devices{.environment = {{"POCL_DEVICES", "pthread pthread"}}};

/// A stencil on a ring of words. Each member has a stripe of it, between two words of halo.
class Ring {
 public:
  static constexpr std::size_t stripe = 16;

  /// `queues` are of the first devices.
  Ring(const Bench& bench, const std::vector<Queue>& queues, std::size_t steps)
      : group(queues), queues_(queues), steps_(steps), serial_(queues.size() * stripe) {
    const Program program = make_program(bench.context, R"(
        kernel void relax(global uint* to, global const uint* from) {
          size_t i = get_global_id(0);
          to[i] = 3 * from[i - 1] + 5 * from[i] + 7 * from[i + 1] + 1;
        })");
    ok(clBuildProgram(program, queues.size(), bench.all.data(), "", nullptr, nullptr));
    relax_ = make_kernel(program, "relax");
    std::iota(serial_.begin(), serial_.end(), 1);
    for (cl_uint member = 0; member < group.size(); ++member) {
      Words own(stripe + 2);
      for (std::size_t i = 0; i < own.size(); ++i) own[i] = at(member * stripe + i, -1);
      now_.push_back(make_buffer(bench.context, own));
      record(member, now_.back(), make_buffer(bench.context, own));
    }
  }

  /// After a run. The count of steps must be even.
  void expect_serial_result() {
    for (std::size_t step = 0; step < steps_; ++step) {
      Words next(serial_.size());
      for (std::size_t i = 0; i < next.size(); ++i) {
        next[i] = 3 * at(i, -1) + 5 * at(i, 0) + 7 * at(i, 1) + 1;
      }
      serial_ = next;
    }
    Words found;
    for (cl_uint member = 0; member < group.size(); ++member) {
      const Words own = read<cl_uint>(queues_[member], now_[member]);
      found.insert(found.end(), own.begin() + 1, own.end() - 1);
    }
    EXPECT_EQ(found, serial_);
  }

  Group group;

 private:
  [[nodiscard]] cl_uint at(std::size_t index, int shift) const {
    return serial_[(index + serial_.size() + shift) % serial_.size()];
  }

  void record(cl_uint member, const Memory& now, const Memory& next) {
    const cl_uint left = (member + group.size() - 1) % group.size();
    const cl_uint right = (member + 1) % group.size();
    const auto word = [](std::size_t index) { return bytes_at(4 * index, 4); };
    set_args(relax_, next, now);
    group.begin(member, steps_);
    group.kernel(member, relax_, 1, 1);
    group.kernel(member, relax_, 1, stripe);
    group.send(member, left, next, word(1));
    group.send(member, right, next, word(stripe));
    group.kernel(member, relax_, stripe - 2, 2);
    group.receive(member, right, next, word(stripe + 1));
    group.receive(member, left, next, word(0));
    ok(VCL(clSequenceSwapVCL)(group[member], now, next));
    group.end(member);
  }

  const std::vector<Queue>& queues_;
  std::size_t steps_;
  Words serial_;
  Kernel relax_;
  std::vector<Memory> now_;
};

struct SequenceGroups : testing::Test {
  static constexpr std::size_t endless = CL_ULONG_MAX - 1;

  void start(const ClusterSpec& spec, Environment changes = {},
             cl_command_queue_properties properties = 0) {
    changes.insert({"VCL_MOVE", "false"});
    rig.emplace(spec, changes, properties);
  }

  void expect_right_ring(std::size_t steps = 100) {
    Ring ring(*rig, rig->queues, steps);
    ring.group.run();
    ring.expect_serial_result();
  }

  [[nodiscard]] std::vector<Queue> more_queues() const {
    std::vector<Queue> queues;
    queues.reserve(rig->all.size());
    for (cl_device_id device : rig->all) queues.push_back(make_queue(rig->context, device));
    return queues;
  }

  /// Until the ring's messages have been passing for a while.
  void await_traffic() {
    Link& link = rig->cluster.node(0).peer_link();
    const Traffic before = link.traffic();
    ok(clFlush(rig->queues[0]));
    ASSERT_TRUE(eventually([&] { return (link.traffic() - before).bytes() > 4000; }));
  }

  std::optional<Rig> rig;
};

struct Layout {
  std::string name;
  std::function<ClusterSpec()> cluster;
  Environment changes;
  friend void PrintTo(const Layout& layout, std::ostream* out) { *out << layout.name; }
};

struct SequenceGroupsOn : SequenceGroups, testing::WithParamInterface<Layout> {};

INSTANTIATE_TEST_SUITE_P(Each, SequenceGroupsOn,
                         testing::Values(Layout{"OneDevice", [] { return plain(1); }},
                                         Layout{"TwoDevicesOfANode",
                                                [] { return plain(1, two_devices); }},
                                         Layout{"TwoGpusUnderTls",
                                                [] { return plain(2, gpu_node()); },
                                                {{"VCL_TRANSPORT", "tls"}}},
                                         Layout{"ThreeNodes", [] { return plain(3); }}));

TEST_P(SequenceGroupsOn, AStencilAndBoxesOfAnyShapeComeOutExactly) {
  start(GetParam().cluster(), GetParam().changes);
  expect_right_ring();

  // Each is longer than a frame, and the second has slices that no driver takes as one rectangle.
  constexpr std::size_t size = 2 * mebibyte;
  const cl_box_vcl from{13, 500, 30, 40, 600, 24'000};
  const cl_box_vcl to{mebibyte + 7, 1000, 200, 3, 1003, 250'001};
  const auto offsets = [](const cl_box_vcl& box) {
    std::vector<std::size_t> all(box.width * box.rows * box.slices);
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = box.offset + i % box.width + i / box.width % box.rows * box.row_pitch +
               i / box.width / box.rows * box.slice_pitch;
    }
    return all;
  };
  Group group(rig->queues);
  std::vector<Memory> buffers;
  for (cl_uint member = 0; member < group.size(); ++member) {
    buffers.push_back(make_buffer(rig->context, random_bytes(size, member + 1)));
    group.send(member, (member + group.size() - 1) % group.size(), buffers.back(), from);
    group.receive(member, (member + 1) % group.size(), buffers.back(), to);
  }
  group.run();
  const auto sources = offsets(from);
  const auto targets = offsets(to);
  for (cl_uint member = 0; member < group.size(); ++member) {
    auto expected = random_bytes(size, member + 1);
    const auto sent = random_bytes(size, (member + 1) % group.size() + 1);
    for (std::size_t i = 0; i < sources.size(); ++i) expected[targets[i]] = sent[sources[i]];
    EXPECT_TRUE(read<std::uint8_t>(rig->queues[member], buffers[member]) == expected) << member;
  }
}

TEST_F(SequenceGroups, TheClientsBytesDoNotGrowWithTheSteps) {
  start(counted(3), no_heartbeats);
  const auto bytes_for = [&](std::size_t steps) {
    Ring ring(*rig, rig->queues, steps);
    const Rig::Bytes moved = rig->bytes_moved([&] { ring.group.run(); });
    ring.expect_serial_result();
    return moved;
  };
  bytes_for(2);
  const Rig::Bytes few = bytes_for(10);
  const Rig::Bytes many = bytes_for(1000);
  EXPECT_LT(many.client, few.client + 1000);  // a node's state may come at any time
  EXPECT_GT(many.peers, 1000 * 6 * 4U);
  EXPECT_LT(many.peers, 1000 * 6 * 48U);
}

TEST_F(SequenceGroups, MembersThatSendMoreThanTheWindowBeforeTheyReceiveDoNotDeadlock) {
  start(plain(2));
  constexpr std::size_t size = 12 * mebibyte;
  Group group(rig->queues);
  std::vector<Memory> buffers;
  for (const cl_uint member : {0, 1}) {
    cl_mem buffer =
        buffers.emplace_back(make_buffer(rig->context, random_bytes(2 * size, member + 1)));
    group.begin(member, 3);
    for (const std::size_t at : {0UL, size})
      group.send(member, 1 - member, buffer, bytes_at(at, size));
    for (const std::size_t at : {0UL, size})
      group.receive(member, 1 - member, buffer, bytes_at(at, size));
    group.end(member);
  }
  group.run();
  EXPECT_TRUE(read<std::uint8_t>(rig->queues[0], buffers[0]) == random_bytes(2 * size, 2));
  EXPECT_TRUE(read<std::uint8_t>(rig->queues[1], buffers[1]) == random_bytes(2 * size, 1));
}

TEST_F(SequenceGroups, LoopsOfSendsGetTheRoomThatTheyNeedAndACircleOfReceivesFails) {
  start(plain(3));
  Group loops(rig->queues);
  Group circle(rig->queues);
  std::vector<Memory> targets;
  for (const cl_uint member : {0, 1, 2}) {
    const Memory from = make_buffer(rig->context, Words(mebibyte / 4, member));
    cl_mem to = targets.emplace_back(rig->counter(mebibyte));
    loops.begin(member, 20);
    loops.send(member, (member + 2) % 3, from, bytes_at(0, mebibyte));
    loops.end(member);
    loops.begin(member, 20);
    loops.receive(member, (member + 1) % 3, to, bytes_at(0, mebibyte));
    loops.end(member);
    circle.receive(member, (member + 1) % 3, to, bytes_at(0, 4));
    circle.send(member, (member + 2) % 3, from, bytes_at(0, 4));
  }
  loops.run();
  for (const cl_uint member : {0, 1, 2}) {
    EXPECT_EQ(rig->first_word(member, targets[member]), (member + 1) % 3);
  }
  ok(circle.enqueue());
  EXPECT_EQ(circle.failures(), 3U);
  EXPECT_TRUE(eventually([&] { return rig->faults().find("a deadlock") != std::string::npos; }));
}

TEST_F(SequenceGroups, ASenderWaitsForASlowReceiverAndWhatIsNeverReceivedIsDropped) {
  start(counted(2));
  const Memory from = rig->counter(mebibyte);
  const Memory to = rig->counter(mebibyte);
  Group group(rig->queues);
  group.begin(0, 200);
  group.send(0, 1, from, bytes_at(0, mebibyte));
  group.end(0);
  group.begin(1, 20);
  group.receive(1, 0, to, bytes_at(0, mebibyte));
  group.end(1);
  const Rig::Bytes moved = rig->bytes_moved([&] { group.run(); });
  EXPECT_GT(moved.peers, 20 * mebibyte);
  EXPECT_LT(moved.peers, 30 * mebibyte);
}

TEST_F(SequenceGroups, AllLeaveALoopOnASumThatEachHasWorkedOut) {
  start(plain(3));
  const Program program = build_program(rig->context, R"(
      kernel void total(global uint* p, uint own) { p[0] = p[1] + p[2] + p[3]; p[4] += own; })");
  const Kernel total = make_kernel(program, "total");
  Group group(rig->queues);
  std::vector<Memory> counts;
  const cl_uint limit = 600;
  for (const cl_uint member : {0, 1, 2}) {
    const Memory words = rig->counter(20);
    set_args(total, words, member + 1);
    group.begin(member, endless);
    for (const cl_uint peer : {0, 1, 2}) group.send(member, peer, words, bytes_at(16, 4));
    for (const cl_uint peer : {0, 1, 2})
      group.receive(member, peer, words, bytes_at(4 + 4UL * peer, 4));
    group.kernel(member, total);
    ok(VCL(clSequenceExitIfVCL)(group[member], words, 0, CL_NUMBER_UINT_VCL,
                                CL_COMPARE_GREATER_EQUAL_VCL, &limit));
    group.end(member, counts.emplace_back(rig->counter(8)));
  }
  group.run();
  for (const Memory& count : counts) EXPECT_EQ(rig->first_word(0, count), 101U);
}

TEST_F(SequenceGroups, EveryMessageArrivesOnceThroughCutLinksAndThroughTheClient) {
  start(counted(2), {{"VCL_CONNECT_TIMEOUT", "1s"}, {"VCL_NODE_TIMEOUT", "2s"}});
  Link& link = rig->cluster.node(1).peer_link();
  for (const std::uint64_t bytes : {3001, 777}) {
    link.cut_after(bytes);
    expect_right_ring(200);
  }
  EXPECT_EQ(link.traffic().cuts, 2U);

  link.refuse();
  link.cut_after(2000);
  const Rig::Bytes moved = rig->bytes_moved([&] { expect_right_ring(400); });
  EXPECT_GT(moved.client, 2 * 350 * 2 * 44U);
}

TEST_F(SequenceGroups, AUserEventHoldsAllMembersAndItsFailureFailsAll) {
  start(plain(2));
  Ring ring(*rig, rig->queues, 10);
  for (const cl_int status : {-1, CL_COMPLETE}) {
    const Event gate = make_user_event(rig->context);
    ok(ring.group.enqueue(gate));
    const Memory behind = rig->counter();
    rig->add(1, behind);
    ok(clSetUserEventStatus(gate, status));
    EXPECT_EQ(ring.group.failures(), status < 0 ? 2U : 0U);
    EXPECT_EQ(rig->first_word(1, behind), 1U);
  }
  ring.expect_serial_result();
}

TEST_F(SequenceGroups, AMessageOfTheWrongSizeOrFromAPeerThatHasEndedFailsAllWithItsCause) {
  start(plain(3));
  const std::array buffers{rig->counter(), rig->counter(), rig->counter()};
  for (const std::size_t size : {8, 12}) {
    Group group(rig->queues);
    group.send(0, 1, buffers[0], bytes_at(0, 8));
    group.begin(1, 2);
    group.receive(1, 0, rig->counter(), bytes_at(0, size));
    group.end(1);
    // This one has nothing to do with the others.
    group.begin(2, endless);
    ok(VCL(clSequenceCopyBufferVCL)(group[2], buffers[2], rig->counter(), 0, 0, 4));
    group.end(2);
    ok(group.enqueue());
    EXPECT_EQ(group.failures(), 3U);
  }
  EXPECT_TRUE(eventually([&] { return lines_of(rig->faults()).size() == 2; })) << rig->faults();
  EXPECT_THAT(rig->faults(), HasSubstr("waits for a message from sequence 0, which has ended"));
  EXPECT_THAT(rig->faults(), HasSubstr("sequence 1 receives 12 bytes where sequence 0 has sent 8"));
}

TEST_F(SequenceGroups, AFailedKernelTransferOrWaitListFailsAll) {
  const Scratch control;
  start({{gpu_node({{"PACED_CONTROL", control.path()}}), {}, {}}, LinkShape{}, LinkShape{}});
  for (const char* fault : {"fail-kernel", "fail-read", "fail-write"}) {
    Ring ring(*rig, rig->queues, endless);
    ok(ring.group.enqueue());
    await_traffic();
    control.write(fault, "");
    EXPECT_EQ(ring.group.failures(), 3U) << fault;
  }

  Ring ring(*rig, rig->queues, endless);
  const Memory word = rig->counter();
  control.write("fail-kernel", "");
  Event failed;
  rig->add(0, word, {}, failed.out());
  ok(ring.group.enqueue(failed));
  EXPECT_EQ(ring.group.failures(), 3U);
}

TEST_F(SequenceGroups, ALostNodeOrWorkerFailsAllAndTheOthersGoOnWorking) {
  start(counted(3));
  Ring ring(*rig, rig->queues, endless);
  ok(ring.group.enqueue());
  await_traffic();
  rig->cluster.node(2).kill();
  EXPECT_EQ(ring.group.failures(), 3U);

  std::vector<Queue> rest;
  for (const std::size_t node : {0, 1}) rest.push_back(make_queue(rig->context, rig->all[node]));
  Ring smaller(*rig, rest, 10);
  smaller.group.run();
  smaller.expect_serial_result();

  Ring last(*rig, rest, endless);
  ok(last.group.enqueue());
  await_traffic();
  rig->cluster.allow_in_log("worker");
  ASSERT_EQ(::kill(std::ranges::min(rig->cluster.node(1).workers()), SIGKILL), 0);
  EXPECT_EQ(last.group.failures(), 2U);
}

TEST_F(SequenceGroups, AMemberThatWaitsLeavesItsDeviceToOthers) {
  start(counted(2));
  Ring ring(*rig, rig->queues, 2000);
  ok(ring.group.enqueue());
  await_traffic();
  rig->cluster.node(0).peer_link().go_silent();
  EXPECT_TRUE(eventually([&] {
    return std::ranges::all_of(rig->cluster.node(0).status().clients.at(0).devices,
                               [](const auto& use) { return use.busy == 0 && use.kernels > 0; });
  }));
  const Queue other = make_queue(rig->context, rig->all[0]);
  const Memory words = rig->counter(8);
  write(other, words, Words{4, 5});
  EXPECT_EQ(read<cl_uint>(other, words), (Words{4, 5}));
  rig->cluster.node(0).peer_link().restore();
  EXPECT_EQ(ring.group.failures(), 0U);
  ring.expect_serial_result();
}

TEST_F(SequenceGroups, TwoProgramsGroupsShareTheDevicesAndAnEndlessOneEndsWithItsProgram) {
  start(plain(2));
  const auto slices_of_other = [&](std::size_t node) {
    const NodeStatus status = rig->cluster.node(node).status();
    return status.clients.size() == 2 ? status.clients[1].devices.at(0).kernels : 0;
  };
  std::optional<Process> other(client(rig->cluster, "exchange", {{"VCL_MOVE", "false"}}));
  ASSERT_TRUE(eventually([&] { return slices_of_other(0) > 10; }));
  expect_right_ring(200);
  const std::uint64_t before = slices_of_other(1);
  EXPECT_TRUE(eventually([&] { return slices_of_other(1) > before + 10; }));
  other.reset();
  for (const std::size_t node : {0, 1}) {
    EXPECT_TRUE(eventually([&] { return rig->cluster.node(node).status().clients.size() == 1; }));
  }
}

TEST_F(SequenceGroups, GroupsThatStartInOppositeOrdersOnOutOfOrderQueuesAllEnd) {
  start(plain(2), {}, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const std::vector<Queue> others = more_queues();
  Ring beside(*rig, others, 100);
  Ring first(*rig, rig->queues, 100);
  Ring second(*rig, rig->queues, 100);
  ok(beside.group.enqueue());
  Event gate;
  ok(clEnqueueMarkerWithWaitList(others[0], 0, nullptr, gate.out()));
  ok(first.group.enqueue(gate));
  ok(second.group.enqueue());
  for (Ring* ring : {&beside, &first, &second}) {
    EXPECT_EQ(ring->group.failures(), 0U);
    ring->expect_serial_result();
  }
}

TEST_F(SequenceGroups, AreRefusedOnTheMergedDevice) {
  if (!std::filesystem::exists(build_path("lib/vcl/vcl-analyser"))) GTEST_SKIP() << "no analyser";
  start(plain(2), {{"VCL_MERGE", "auto"}});
  EXPECT_CL(Group(rig->queues).enqueue(), CL_INVALID_OPERATION);
}

TEST_F(SequenceGroups, AreRefusedInAContextThatIsToSurviveItsNodes) {
  start(plain(2), {{"VCL_SURVIVE", "true"}});
  EXPECT_CL(Group(rig->queues).enqueue(), CL_INVALID_OPERATION);
}

TEST_F(SequenceGroups, MistakesGiveTheirCodesAndEnqueueNothing) {
  rig.emplace(plain(2));
  EXPECT_CL(Group(rig->queues).enqueue(), CL_INVALID_OPERATION);

  const Context context = make_pinned_context({rig->all[0], rig->all[1]});
  const auto queues_on = [&](std::size_t a, std::size_t b, cl_context second) {
    std::vector<Queue> queues;
    queues.push_back(make_queue(context, rig->all[a]));
    queues.push_back(make_queue(second, rig->all[b]));
    return queues;
  };
  EXPECT_CL(Group(queues_on(0, 0, context)).enqueue(), CL_INVALID_DEVICE);
  EXPECT_CL(Group(queues_on(0, 1, rig->context)).enqueue(), CL_INVALID_CONTEXT);

  const std::vector<Queue> queues = queues_on(0, 1, context);
  const Memory words = make_buffer(context, Words{1, 2, 3, 4});
  Group stranger(queues);
  stranger.send(0, 2, words, bytes_at(0, 4));
  EXPECT_CL(stranger.enqueue(), CL_INVALID_VALUE);

  Group group(queues);
  for (const cl_box_vcl& box : {bytes_at(0, 0), bytes_at(13, 4), cl_box_vcl{0, 4, 2, 1, 3}}) {
    EXPECT_CL(VCL(clSequenceSendVCL)(group[0], 1, words, &box), CL_INVALID_VALUE);
  }
  EXPECT_CL(VCL(clSequenceReceiveVCL)(group[0], 1, words, nullptr), CL_INVALID_VALUE);
  group.send(0, 1, words, bytes_at(0, 8));
  group.receive(1, 0, words, bytes_at(8, 8));
  EXPECT_CL(VCL(clEnqueueSequenceVCL)(queues[0], group[0], 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  EXPECT_CL(group.enqueue(reinterpret_cast<cl_event>(words.get())), CL_INVALID_EVENT_WAIT_LIST);
  group.run();
  group.receive(1, 0, words, bytes_at(4, 4));
  EXPECT_CL(group.enqueue(), CL_INVALID_VALUE);
  EXPECT_EQ(read<cl_uint>(queues[0], words), (Words{1, 2, 1, 2}));
}

}  // namespace
}  // namespace vcl::test
