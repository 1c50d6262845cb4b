// What a key may take of a node.
#include <list>

#include "tests/lab/support.hpp"

namespace vcl::test {
namespace {

TEST(KeyLimits, ByDefaultAnIdleLeaseAndAGreatWeightDoNotKeepTheAdministratorOut) {
  const Lab lab;
  Process idler(client(lab.cluster, "stay",
                       lab.as("alice", merged(leasing, {{"VCL_SHARE_WEIGHT", "1000"}}))));
  idler.wait_for_output("holding");
  const json before = node_status(lab.cluster);
  EXPECT_EQ(before["devices"][0]["lease"]["holder"], 1);
  EXPECT_EQ(before["clients"][0]["weight"], 1);

  const Outcome job = run(kernels(lab.cluster, 4, 1, 20), 30s);
  EXPECT_EQ(job.out.size(), 20U) << job;
  EXPECT_TRUE(comes_to_say(idler, "others were waiting (the limit idle_lease of key 'alice')"));
  EXPECT_THAT(idler.err(), HasSubstr("a weight of 1000 counts as 1 against other keys"));
  EXPECT_TRUE(idler.running());
}

TEST(KeyLimits, ALeaseLastsWhileItIsUsedOrNobodyWaits) {
  Lab lab("idle_lease = '100ms'");
  {
    Process idler(client(lab.cluster, "stay", lab.as("alice", leasing)));
    idler.wait_for_output("holding");
    ASSERT_TRUE(
        eventually([&] { return node_status(lab.cluster)["clients"][0]["age_seconds"] > 2.5; }));
    EXPECT_EQ(node_status(lab.cluster)["devices"][0]["lease"]["holder"], 1);
  }
  ASSERT_TRUE(lab.cluster.node(0).becomes_empty());
  // One kernel that outlasts the limit many times is no idleness.
  Process busy(kernels(lab.cluster, 1, 3500, 1, lab.as("alice", leasing)));
  ASSERT_TRUE(eventually([&] { return node_status(lab.cluster)["devices"][0]["busy"] > 0; }));
  EXPECT_EQ(run(kernels(lab.cluster, 1, 1, 1, lab.as("bob"))).out, ".");
  const Outcome outcome = busy.wait();
  EXPECT_EQ(outcome.out + outcome.err, ".");
}

TEST(KeyLimits, AKeyMayLeaseOnlyAsLongAsItsLimitSays) {
  const Lab lab("lease = false\n[bob]\nlease = '200ms'");
  const Outcome refused = run(client(lab.cluster, "visit", lab.as("alice", leasing)));
  EXPECT_THAT(refused.out, HasSubstr("CL_DEVICE_NOT_AVAILABLE"));
  EXPECT_THAT(refused.err, HasSubstr("may not lease (the limit lease of key 'alice')"));

  const Process busy(kernels(lab.cluster, 4, 10, 100'000, lab.as("bob", leasing)));
  EXPECT_TRUE(comes_to_say(busy, "it has lasted 0.2 s (the limit lease of key 'bob')"));
  EXPECT_EQ(run(client(lab.cluster, "visit", leasing)).out, "0\n");
}

/// Bob's part of 150 kernels, while Alice has eight programs.
double share_against_eight(const Lab& lab, const Environment& bobs) {
  std::list<Process> alices;
  for (int i = 0; i < 8; ++i) {
    alices.emplace_back(
        kernels(lab.cluster, 2, 20, 5000, lab.as("alice", {{"VCL_SHARE_WEIGHT", "1000"}})));
  }
  const Process bob(kernels(lab.cluster, 2, 20, 5000, lab.as("bob", bobs)));
  EXPECT_TRUE(eventually([&] {
    return bob.out().size() >= 3 &&
           std::ranges::all_of(alices, [](const Process& each) { return each.out().size() >= 3; });
  }));
  const auto all = [&] {
    std::size_t count = bob.out().size();
    for (const Process& each : alices) count += each.out().size();
    return count;
  };
  const std::size_t own = bob.out().size();
  const std::size_t before = all();
  EXPECT_TRUE(eventually([&] { return all() - before >= 150; }));
  return static_cast<double>(bob.out().size() - own) / static_cast<double>(all() - before);
}

TEST(KeyLimits, EightProgramsOfOneKeyGetAsMuchAsOneOfAnother) {
  EXPECT_NEAR(share_against_eight(Lab(), {}), 0.5, 0.05);
}

TEST(KeyLimits, AKeyWeighsUpToItsLimit) {
  EXPECT_NEAR(share_against_eight(Lab("[bob]\nmax_weight = 3"), {{"VCL_SHARE_WEIGHT", "9"}}), 0.75,
              0.05);
}

TEST(KeyLimits, ProgramsAreCountedForEachKeyAndADamagedFileChangesNothing) {
  Lab lab("programs = 1");
  lab.cluster.allow_in_log(".limits:3: programs: 'many' is not");
  Process first(client(lab.cluster, "stay", lab.as("alice")));
  first.wait_for_output("holding");
  const auto visit = [&](const Environment& who) { return run(client(lab.cluster, "visit", who)); };
  const std::string refusal = "may run 1 program there at once (the limit programs of key 'alice')";
  EXPECT_THAT(visit(lab.as("alice")).err, HasSubstr(refusal));
  EXPECT_EQ(visit(lab.as("bob")).out + visit({}).out, "0\n0\n");

  lab.set_limits("programs = 5\n[bob]\nprograms = 'many'\n");
  EXPECT_THAT(lab.cluster.node(0).log(), HasSubstr("(the limits stay as they were)"));
  EXPECT_THAT(visit(lab.as("alice")).err, HasSubstr(refusal));
  lab.set_limits("programs = 2");
  EXPECT_EQ(visit(lab.as("alice")).out, "0\n");
}

TEST(KeyLimits, ADaemonDoesNotStartWithADamagedFile) {
  const Scratch scratch;
  const std::string file = scratch.write("limits", "\nmemmory = '1G'\n");
  const Outcome outcome =
      run({{build_path("bin/vcld"), "--listen", "127.0.0.1:0", "--limits", file},
           merged(driver_environment({}, scratch), {{"VCL_KEY_FILE", scratch / "key"}})});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              HasSubstr(file + ":2: there is no limit 'memmory'; did you mean memory?"));
}

TEST(KeyLimits, MemoryIsSharedByAllOfAKeysPrograms) {
  const Lab lab("memory = '1536K'");
  Process first(client(lab.cluster, "stay", lab.as("alice")));
  first.wait_for_output("holding");
  EXPECT_EQ(run(client(lab.cluster, "visit", lab.as("bob"))).out, "0\n");

  export_environment(lab.cluster.client_environment(lab.as("alice")));
  Bench bench;
  EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, bench.all[0], CL_DEVICE_GLOBAL_MEM_SIZE), 1536U << 10);
  const std::vector<std::uint8_t> bytes = random_bytes(mebibyte);
  const Memory buffer = make_buffer(bench.context, bytes.size());
  clEnqueueWriteBuffer(bench.queues[0], buffer, CL_FALSE, 0, bytes.size(), bytes.data(), 0, nullptr,
                       nullptr);
  EXPECT_NE(clFinish(bench.queues[0]), CL_SUCCESS);
  EXPECT_TRUE(eventually([&] {
    return bench.faults().find("pass 1536K (the limit memory of key 'alice')") != std::string::npos;
  }));

  first.signal(SIGKILL);
  ASSERT_TRUE(eventually([&] { return node_status(lab.cluster)["clients"].size() == 1; }));
  const Queue queue = make_queue(bench.context, bench.all[0]);
  write(queue, buffer, bytes);
  EXPECT_EQ(read<std::uint8_t>(queue, buffer), bytes);

  // Alone, it moves idle buffers out of the way.
  const Memory other = make_buffer(bench.context, bytes.size());
  write(queue, other, bytes);
  EXPECT_EQ(read<std::uint8_t>(queue, other), read<std::uint8_t>(queue, buffer));
}

TEST(KeyLimits, ABufferPastTheLimitIsRefusedByName) {
  const Lab lab("memory = '512K'");
  EXPECT_THAT(run(client(lab.cluster, "visit", lab.as("alice"))).err,
              HasSubstr("(the limit memory of key 'alice')"));
}

TEST(KeyLimits, AKeySeesOnlyItsDevices) {
  Lab lab("devices = []\n[bob]\ndevices = [1, 2]", "1,2,3");
  const auto names = [&](const Environment& who) { return run(client(lab.cluster, "names", who)); };
  const std::vector<std::string> all = lines_of(names({}).out);
  ASSERT_EQ(all.size(), 3U);
  EXPECT_THAT(lines_of(names(lab.as("bob")).out), testing::ElementsAre(all[1], all[2]));
  EXPECT_THAT(names(lab.as("alice")).err, HasSubstr("(the limit devices of key 'alice')"));

  const Outcome doctor = lab.vcl({"doctor"}, lab.as("bob"));
  EXPECT_THAT(doctor.out, testing::ContainsRegex("device 0 .*: the limits of this key hide it"));

  // A program that was shown them before cannot use them either.
  export_environment(lab.cluster.client_environment(lab.as("bob")));
  cl_device_id device = devices().front();
  lab.set_limits("devices = [2]");
  cl_int status = CL_SUCCESS;
  clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
  EXPECT_CL(status, CL_DEVICE_NOT_AVAILABLE);
}

TEST(KeyLimits, AKeysProgramsUseOnlySoManyDevicesAtOnce) {
  Lab lab("", "1,2,3");
  export_environment(lab.cluster.client_environment(lab.as("alice")));
  ASSERT_EQ(devices().size(), 3U);
  lab.set_limits("max_devices = 1");

  Bench bench;
  const Memory counter = bench.counter();
  bench.add(1, counter);
  bench.finish();
  EXPECT_EQ(run(client(lab.cluster, "names", lab.as("alice"))).out,
            info<std::string>(clGetDeviceInfo, bench.all[1], CL_DEVICE_NAME) + '\n');
  bench.add(0, bench.counter());
  EXPECT_NE(clFinish(bench.queues[0]), CL_SUCCESS);
  EXPECT_TRUE(eventually([&] {
    return bench.faults().find("(the limit max_devices of key 'alice')") != std::string::npos;
  }));
}

}  // namespace
}  // namespace vcl::test
