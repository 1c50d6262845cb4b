#include <cstring>
#include <filesystem>
#include <future>
#include <set>

#include "tests/icd/rig.hpp"
#include "tests/support/wait.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/io/guarded.hpp"

namespace vcl::test {
namespace {

struct Subflows : testing::TestWithParam<const char*> {
  void start(const ClusterSpec& spec, const Environment& changes = {}) {
    rig.emplace(spec, merged({{"VCL_TRANSPORT", GetParam()}, {"VCL_COMPRESSION", "off"}}, changes));
    buffer = make_buffer(rig->context, size);
  }

  /// Up to the first node, across to the last, and down again, with other bytes each time.
  void circle() {
    std::vector<std::uint8_t> bytes = random_bytes(size, ++circles);
    bytes[0] = 0;
    write(rig->queues.front(), buffer, bytes);
    rig->finish();
    rig->add(rig->queues.size() - 1, buffer);
    bytes[0] = 1;
    ASSERT_TRUE(read<std::uint8_t>(rig->queues.back(), buffer) == bytes);
  }

  Link& link(std::size_t node = 0) { return rig->cluster.node(node).client_link(); }

  static constexpr std::size_t size = 12 * mebibyte;
  std::optional<Rig> rig;
  Memory buffer;
  unsigned circles = 0;
};

INSTANTIATE_TEST_SUITE_P(Over, Subflows, testing::Values("tcp", "tls"));

TEST_P(Subflows, OpenOnlyForBulkAndServeItOnThreadsOfTheirOwn) {
  start(counted(1));
  const std::uint64_t before = link().traffic().connections;
  const Memory small = rig->counter(256 << 10);
  rig->add(0, small);
  EXPECT_EQ(read<cl_uint>(rig->queues[0], small).front(), 1U);
  EXPECT_EQ(link().traffic().connections, before);

  circle();
  EXPECT_TRUE(eventually([&] { return link().traffic().connections >= before + 2; }));
  unsigned threads = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    threads += read_file(task.path() / "comm") == "vcl-bulk\n" ? 1 : 0;
  }
  EXPECT_GE(threads, std::min(2U, std::thread::hardware_concurrency()));
  EXPECT_LE(threads, std::thread::hardware_concurrency());
  EXPECT_GT(rig->traffic(0).bytes_sent, size);
  EXPECT_GT(rig->traffic(0).bytes_received, size);
}

TEST_P(Subflows, MultiplyOnEveryRouteWhereOneConnectionIsTheLimit) {
  const LinkShape narrow{.bytes_per_second = 120e6, .share_of_one = 0.25};
  start({{{}, staged}, narrow, narrow});
  const std::array<Link*, 3> links{&link(0), &rig->cluster.node(1).peer_link(), &link(1)};
  EXPECT_TRUE(eventually([&] {
    circle();
    return std::ranges::all_of(links, [](Link* each) { return each->traffic().busy_at_once >= 4; });
  }));
}

TEST_P(Subflows, ThatAreCutLoseNoByteAndRepeatNone) {
  const LinkShape narrow{.bytes_per_second = 400e6, .share_of_one = 0.25};
  start({{{}, staged}, narrow, narrow});
  for (std::uint64_t round = 1; round <= 4; ++round) {
    link(0).cut_after(round * 2'111'111);
    rig->cluster.node(1).peer_link().cut_after(round * 2'333'333);
    link(1).cut_after(round * 2'555'555, Direction::down);
    circle();
    EXPECT_EQ(link(0).traffic().cuts + link(1).traffic().cuts, 2 * round);
  }
}

// The node reports on the first connection that it has had nothing. With a second of that name, the
// client would send again what has arrived there, or find its own count contradicted.
TEST_P(Subflows, ThatAreCutInTheirHandshakeAreNotDialledAgainUnderTheSameName) {
  start(counted(1));
  Guarded<std::multiset<SubflowId>> dialled;
  link().reshape({.delay = std::chrono::milliseconds(20)});
  link().tap([&](Direction direction, std::span<char> bytes) {
    Proof proof{};
    if (direction != Direction::up || bytes.size() != sizeof proof) return;
    std::memcpy(&proof, bytes.data(), sizeof proof);
    if (proof.preamble.magic != Preamble::ours().magic) return;
    if (proof.subflow != SubflowId::control) dialled.lock()->insert(proof.subflow);
  });
  auto circling = std::async(std::launch::async, [&] { circle(); });
  EXPECT_TRUE(eventually([&] { return !dialled.lock()->empty(); }));
  link().cut();
  link().reshape({});
  circling.get();
  link().tap({});

  const auto names = dialled.lock();
  for (const SubflowId name : *names) EXPECT_EQ(names->count(name), 1U) << raw(name);
  EXPECT_EQ(rig->faults(), "");
}

TEST_P(Subflows, ThatCannotBeOpenedLeaveTheBytesToTheControlChannel) {
  start(counted(1));
  link().refuse();
  circle();
  circle();
  EXPECT_EQ(rig->faults(), "");
}

TEST_P(Subflows, ThatAreStuckHoldUpNoMessageAndAreReplaced) {
  start(counted(1), {{"VCL_NODE_TIMEOUT", "4s"}});
  const std::uint64_t others = link().traffic().connections;
  ASSERT_TRUE(eventually([&] {
    circle();
    return link().traffic().connections >= others + 2;
  }));
  circle();
  link().stall_connections_from(others);

  const auto bytes = random_bytes(size, 99);
  const Queue bulk = make_queue(rig->context, rig->all[0]);
  Event written;
  ok(clEnqueueWriteBuffer(bulk, buffer, CL_FALSE, 0, size, bytes.data(), 0, nullptr,
                          written.out()));
  ok(clFlush(bulk));
  const Memory counter = rig->counter();
  rig->add(0, counter);
  EXPECT_EQ(rig->first_word(0, counter), 1U);
  EXPECT_GT(status_of(written), CL_COMPLETE);
  EXPECT_TRUE(read<std::uint8_t>(bulk, buffer) == bytes);
}

}  // namespace
}  // namespace vcl::test
