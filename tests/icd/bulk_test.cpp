#include <unistd.h>

#include <fstream>
#include <thread>

#include "tests/icd/rig.hpp"
#include "tests/support/footprint.hpp"

namespace vcl::test {
namespace {

/// Runs of 32 equal bytes, which LZ4 makes about a fifth as long.
std::vector<std::uint8_t> compressible(std::size_t size) {
  std::vector<std::uint8_t> bytes = random_bytes(size);
  for (std::size_t i = 0; i < size; ++i) bytes[i] = bytes[i / 32 * 32];
  return bytes;
}

/// Up to one node, across to the other, and down again.
Rig::Bytes circle(Rig& rig, std::vector<std::uint8_t> bytes) {
  const Memory buffer = make_buffer(rig.context, bytes.size());
  bytes[0] = 0;
  return rig.bytes_moved([&] {
    write(rig.queues[0], buffer, bytes);
    rig.finish();
    rig.add(1, buffer);
    bytes[0] = 1;
    EXPECT_TRUE(read<std::uint8_t>(rig.queues[1], buffer) == bytes);
  });
}

TEST(Compression, KeepsEveryByteOnEveryPathThoughLinksAreCut) {
  Rig rig({{{}, staged}, LinkShape{}, LinkShape{}}, {{"VCL_COMPRESSION", "always"}});
  const std::size_t size = 8 * mebibyte + 5;
  const Rig::Bytes packed = circle(rig, compressible(size));
  EXPECT_LT(packed.client, size);
  EXPECT_LT(packed.peers, size / 2);
  EXPECT_LT(circle(rig, random_bytes(size)).client, 2 * size * 101 / 100);

  rig.cluster.node(0).client_link().cut_after(300'000);
  rig.cluster.node(1).peer_link().cut_after(400'000);
  rig.cluster.node(1).client_link().cut_after(500'000, Direction::down);
  circle(rig, compressible(size));
}

TEST(Compression, ComesOnByItselfOnASlowLink) {
  const LinkShape slow{.bytes_per_second = 8e6};
  const std::size_t size = 8 * mebibyte;
  Rig rig({{{}, {}}, slow, slow}, {{"VCL_COMPRESSION", "auto"}});
  const Rig::Bytes moved = circle(rig, compressible(size));
  EXPECT_LT(moved.client, 2 * size * 2 / 3);
  EXPECT_LT(moved.peers, size * 2 / 3);
}

TEST(Compression, CanBeSwitchedOff) {
  Rig rig(counted(2, {}, {.bytes_per_second = 30e6}), {{"VCL_COMPRESSION", "off"}});
  EXPECT_GT(circle(rig, compressible(4 * mebibyte)).client, 8 * mebibyte);
}

TEST(Bulk, ALaunchOvertakesALongWriteAfterFewOfItsBytes) {
  Rig rig(counted(1, {}, {.delay = 500us, .bytes_per_second = 20e6}));
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Memory counter = rig.counter();
  rig.add(0, counter);
  rig.finish();
  const auto bytes = random_bytes(24 * mebibyte);
  const Memory buffer = make_buffer(rig.context, bytes.size());
  Event written;
  ok(clEnqueueWriteBuffer(other, buffer, CL_FALSE, 0, bytes.size(), bytes.data(), 0, nullptr,
                          written.out()));
  ok(clFlush(other));
  int launches = 0;
  for (; status_of(written) != CL_COMPLETE; ++launches) {
    rig.add(0, counter);
    rig.finish();
  }
  EXPECT_GT(launches, 12);  // on average within 2 MiB of the write's
}

long peak_kibibytes(pid_t pid) {
  const std::string status = read_file("/proc/" + std::to_string(pid) + "/status");
  return std::stol(status.substr(status.find("VmHWM:") + 6));
}

struct BulkMemory : testing::TestWithParam<std::tuple<std::string, bool>> {};

INSTANTIATE_TEST_SUITE_P(Over, BulkMemory,
                         testing::Values(std::tuple("tcp", false), std::tuple("tls", true),
                                         std::tuple("shm", true)));

/// BULK_MEBIBYTES=2048 makes it a long test.
TEST_P(BulkMemory, ATransferAddsUnder64MiBToEitherSide) {
  const char* wanted = std::getenv("BULK_MEBIBYTES");
  const std::size_t size = (wanted != nullptr ? std::stoul(wanted) : 192) * mebibyte;
  Rig rig(plain(1, std::get<1>(GetParam()) ? staged : NodeSpec{}),
          {{"VCL_TRANSPORT", std::get<0>(GetParam())}});
  std::vector<std::uint8_t> bytes(size, 3);
  const Memory buffer = make_buffer(rig.context, size);
  ok(clEnqueueFillBuffer(rig.queues[0], buffer, bytes.data(), 64, 0, size, 0, nullptr, nullptr));
  rig.finish();
  const pid_t worker = std::ranges::min(rig.cluster.node(0).workers());
  for (const pid_t pid : {::getpid(), worker}) {
    std::ofstream("/proc/" + std::to_string(pid) + "/clear_refs") << "5";  // resets the peak
  }
  const long client_before = peak_kibibytes(::getpid());
  const long worker_before = peak_kibibytes(worker);

  bytes.back() = 4;
  write(rig.queues[0], buffer, bytes);
  bytes.back() = 0;
  ok(clEnqueueReadBuffer(rig.queues[0], buffer, CL_TRUE, 0, size, bytes.data(), 0, nullptr,
                         nullptr));
  EXPECT_EQ(bytes.back(), 4);
  for (const long added :
       {peak_kibibytes(::getpid()) - client_before, peak_kibibytes(worker) - worker_before}) {
    std::cout << added << " KiB were added\n";
    EXPECT_TRUE(!memory_is_telling || added < 64 << 10) << added;
  }
}

TEST(NodeMemory, IsUsedAgainWithNoPageFaultsAndNoOldBytes) {
  Rig rig(plain(1));
  const pid_t worker = std::ranges::min(rig.cluster.node(0).workers());
  const auto faults = [&] {
    std::istringstream fields(read_file("/proc/" + std::to_string(worker) + "/stat"));
    return std::stol(
        std::vector<std::string>(std::istream_iterator<std::string>(fields), {}).at(9));
  };
  const auto use_new_buffer = [&] {
    const Memory buffer = make_buffer(rig.context, 8 * mebibyte);
    rig.add(0, buffer);
    EXPECT_EQ(rig.first_word(0, buffer), 1U);
    const cl_uint16 pattern{{7}};
    ok(clEnqueueFillBuffer(rig.queues[0], buffer, &pattern, sizeof pattern, 0, 8 * mebibyte, 0,
                           nullptr, nullptr));
    rig.finish();
  };
  use_new_buffer();
  const long before = faults();
  for (int i = 0; i < 20; ++i) use_new_buffer();
  EXPECT_TRUE(!memory_is_telling || faults() - before < 5 * 2048) << faults() - before;
}

/// Nanoseconds on a processor, over all its threads.
std::uint64_t processor_time(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  EXPECT_EQ(::clock_getcpuclockid(pid, &clock), 0);
  EXPECT_EQ(::clock_gettime(clock, &time), 0);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

TEST(Idle, AClientAndItsDaemonsUseUnderAHundredthOfAProcessor) {
  Rig rig(plain(2), {{"VCL_TRANSPORT", "tcp"}});
  const Memory counter = rig.counter();
  for (int i = 0; i < 200; ++i) ok(clWaitForEvents(1, rig.hop(counter, 2).list()));
  const std::vector<pid_t> all{::getpid(), rig.cluster.node(0).pid(),
                               std::ranges::min(rig.cluster.node(0).workers())};
  std::this_thread::sleep_for(500ms);  // a spare worker is started meanwhile
  std::vector<std::uint64_t> before;
  std::ranges::transform(all, std::back_inserter(before), processor_time);
  std::this_thread::sleep_for(3s);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::uint64_t used = processor_time(all[i]) - before[i];
    std::cout << used / 1000 << " us in 3 s\n";
    EXPECT_LT(used, 30'000'000U) << i;
  }
}

}  // namespace
}  // namespace vcl::test
