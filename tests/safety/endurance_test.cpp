// Brief here, and at full length under `./dev endure`. ENDURE=N is the seed.
#include <deque>
#include <random>
#include <thread>

#include "tests/safety/support.hpp"
#include "tests/support/footprint.hpp"

namespace vcl::test {
namespace {

struct Cuts : testing::TestWithParam<std::string> {};

TEST_P(Cuts, AtRandomBytesLeaveEveryResultExact) {
  Rig rig(ClusterSpec{{{}, staged, {}}, LinkShape{}, LinkShape{}}, {{"VCL_TRANSPORT", GetParam()}});
  std::vector<Link*> links;
  for (std::size_t i = 0; i < 3; ++i) {
    Node& node = rig.cluster.node(i);
    links.insert(links.end(), {&node.client_link(), &node.peer_link()});
  }
  const auto cuts = [&] {
    std::uint64_t sum = 0;
    for (const Link* link : links) sum += link->traffic().cuts;
    return sum;
  };
  std::mt19937_64 random(enduring ? std::stoull(std::getenv("ENDURE")) : 1);
  const auto up_to_bits = [&](unsigned bits) { return 1 + random() % (2ULL << random() % bits); };

  const std::vector<std::uint8_t> noise = random_bytes(3 * mebibyte);
  std::vector<std::uint8_t> model(2 * mebibyte);
  const Memory buffer = make_buffer(rig.context, model);
  cl_uint launches = 0;
  for (int round = 0; cuts() < (enduring ? 1000 : 40); ++round) {
    ASSERT_LT(round, 10'000) << "the cuts do not happen";
    // Some fall in a handshake that mends the last one, and some deep in a transfer.
    for (int i = 0; i < 3; ++i) {
      Link& link = *links[random() % links.size()];
      const Direction direction = random() % 3 == 0 ? Direction::down : Direction::up;
      link.cut_after(up_to_bits(21), direction);
    }
    const std::size_t size = up_to_bits(20);
    const std::size_t offset = sizeof launches + random() % (mebibyte - sizeof launches);
    const std::uint8_t* fresh = &noise[random() % mebibyte];
    ok(clEnqueueWriteBuffer(rig.queues[random() % 3], buffer, CL_TRUE, offset, size, fresh, 0,
                            nullptr, nullptr));
    rig.finish();
    const std::size_t hops = 1 + random() % 5;
    ok(clWaitForEvents(1, rig.hop(buffer, hops).list()));

    launches += hops;
    std::memcpy(model.data(), &launches, sizeof launches);
    std::memcpy(&model[offset], fresh, size);
    ASSERT_TRUE(read<std::uint8_t>(rig.queues[random() % 3], buffer) == model) << "round " << round;
  }
  std::cout << cuts() << " cuts under " << launches << " counting launches\n";
  EXPECT_EQ(rig.faults(), "");
}

INSTANTIATE_TEST_SUITE_P(Endurance, Cuts, testing::Values("tcp", "tls"),
                         [](const auto& test) { return test.param; });

TEST(Endurance, AKilledNodeIsLostAndTheOthersGoOn) {
  Rig rig(plain(3), merged(patience_for_nodes, {{"VCL_TRANSPORT", "tls"}}));
  expect_others_to_outlive(rig, [&] { rig.cluster.node(0).kill(); });
}

TEST(Endurance, AFrozenNodeIsLostAndTheOthersGoOn) {
  Rig rig(plain(3), merged(patience_for_nodes, {{"VCL_TRANSPORT", "tls"}}));
  expect_others_to_outlive(rig, [&] { rig.cluster.node(0).stop(); });
}

TEST(Endurance, OneClientCrashesItsKernelAgainAndAgainWhileAnotherCounts) {
  // A sanitizer would take the crash for a fault of the daemon's.
  const std::string ordinary = "handle_segv=0";
  Cluster cluster(
      plain(1, {.environment = {{"ASAN_OPTIONS", ordinary}, {"TSAN_OPTIONS", ordinary}}}));
  cluster.allow_in_log("a worker was ended by signal 11");
  Working counting(cluster, "churn");
  export_environment(cluster.client_environment({{"VCL_TRANSPORT", "tls"}, {"VCL_LOG", "off"}}));

  const int crashes = enduring ? 100 : 3;
  double longest = 0;
  for (int i = 0; i < crashes; ++i) {
    Bench bench;
    const Kernel store = make_kernel(bench.program, "store");
    const Memory counter = bench.counter();
    set_args(store, counter, cl_ulong{8});
    const double seconds = seconds_for([&] {
      launch(bench.queues[0], store, {1});
      EXPECT_CL(clFinish(bench.queues[0]), CL_OUT_OF_RESOURCES);
    });
    if (i > 0) longest = std::max(longest, seconds);  // the first launch may compile the kernel
    ASSERT_TRUE(eventually([&] { return !bench.faults().empty(); }));
    EXPECT_THAT(bench.faults(), HasSubstr("its worker was ended by signal 11"));
  }
  std::cout << crashes << " crashes, each known within " << longest << " s, beside "
            << expect_unharmed(counting) << " exact counts\n";
  if (enduring) {
    EXPECT_LT(longest, 1);
  }
}

/// The least that each process holds over a second, so that a buffer in flight does not count.
std::vector<Footprint> resting_footprints(const std::vector<pid_t>& processes) {
  std::vector<Footprint> least(processes.begin(), processes.end());
  for (int look = 0; look < 5; ++look) {
    std::this_thread::sleep_for(200ms);
    for (std::size_t i = 0; i < processes.size(); ++i) {
      const Footprint now(processes[i]);
      least[i].kibibytes = std::min(least[i].kibibytes, now.kibibytes);
      least[i].descriptors = std::min(least[i].descriptors, now.descriptors);
    }
  }
  return least;
}

TEST(Endurance, ManyClientsAtOnceMeetNoErrorAndNothingGrows) {
  Cluster cluster(1);
  Node& node = cluster.node(0);
  const std::size_t count = enduring ? 64 : 6;
  std::deque<Process> programs;
  for (std::size_t i = 0; i < count; ++i) {
    const char* transport = std::array{"tls", "tcp", "shm"}[i % 3];
    programs.emplace_back(Command{{build_path("tests/bin/safety-client"), "amble"},
                                  cluster.client_environment({{"VCL_TRANSPORT", transport}})});
  }
  for (Process& program : programs) program.wait_for_output("working");
  ASSERT_TRUE(eventually([&] { return node.workers().size() == count + 1; }));

  std::vector<pid_t> processes = node.workers();
  processes.push_back(node.pid());
  for (const Process& program : programs) processes.push_back(program.pid());
  std::this_thread::sleep_for(enduring ? 60s : 1s);  // allocators and rings fill at first
  const std::vector<Footprint> before = resting_footprints(processes);
  std::this_thread::sleep_for(enduring ? 600s : 1s);
  const std::vector<Footprint> after = resting_footprints(processes);

  long held = 0;
  long grown = 0;
  long most = 0;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    EXPECT_LE(after[i].descriptors, before[i].descriptors) << "process " << i;
    held += before[i].kibibytes;
    grown += after[i].kibibytes - before[i].kibibytes;
    most = std::max(most, after[i].kibibytes - before[i].kibibytes);
  }
  long rounds = 0;
  for (Process& program : programs) program.signal(SIGTERM);
  for (Process& program : programs) rounds += expect_unharmed(program);
  std::cout << count << " clients, " << rounds << " rounds; " << processes.size()
            << " processes held " << held << " KiB, and grew by " << grown << " in all and " << most
            << " at most\n";
  if (enduring && memory_is_telling) {
    EXPECT_LT(grown, held / 100);
    EXPECT_LT(most, 1024);
  }
  EXPECT_TRUE(eventually([&] { return node.workers().size() == 1; }));
}

}  // namespace
}  // namespace vcl::test
