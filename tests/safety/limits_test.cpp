#include <arpa/inet.h>
#include <sys/resource.h>

#include "tests/safety/raw_session.hpp"
#include "tests/safety/support.hpp"
#include "tests/support/footprint.hpp"
#include "tests/support/socket.hpp"
#include "vcl-wire/auth/handshake.hpp"
#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/protocol/quota.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::test {
namespace {

bool is_told(Rig& rig, const std::string& text) {
  return eventually([&] { return rig.faults().find(text) != std::string::npos; });
}

TEST(Limits, AnObjectTooManyIsRefusedUntilAnotherIsReleased) {
  Rig rig(plain(1, {.arguments = {"--max-objects", "4"}}));  // it starts with a queue and a program
  const Memory first = rig.counter();
  const Memory second = rig.counter();
  rig.add(0, first);
  for (int i = 0; i < 2; ++i) {
    EXPECT_CL(clBuildProgram(make_program(rig.context, "?"), 0, nullptr, "", nullptr, nullptr),
              CL_BUILD_PROGRAM_FAILURE);
  }

  Queue last = make_queue(rig.context, rig.all[0]);
  EXPECT_CL(error_of(clCreateCommandQueue, rig.context.get(), rig.all[0], 0), CL_OUT_OF_RESOURCES);
  const Program program = make_program(rig.context, "kernel void k() {}");
  EXPECT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_OUT_OF_RESOURCES);
  EXPECT_THAT(build_log(program, rig.all[0]), HasSubstr("limit of 4 queues"));
  rig.add(0, second);
  EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES);
  EXPECT_TRUE(is_told(rig, "(vcld --max-objects)"));

  last = {};
  rig.add(0, second);
  EXPECT_EQ(rig.first_word(0, second), 1U);
  EXPECT_EQ(rig.first_word(0, first), 1U);
}

TEST(Limits, AProgramsDeviceMemoryIsBoundedAndItsDataIsKept) {
  Rig rig(plain(1, {.arguments = {"--max-memory", "8M"}}));
  for (const cl_device_info name : {CL_DEVICE_GLOBAL_MEM_SIZE, CL_DEVICE_MAX_MEM_ALLOC_SIZE}) {
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, rig.all[0], name), 8 * mebibyte);
  }
  EXPECT_CL(error_of(clCreateBuffer, rig.context.get(), 0, 8 * mebibyte + 1, nullptr),
            CL_INVALID_BUFFER_SIZE);

  const std::array buffers{rig.counter(5 * mebibyte), rig.counter(5 * mebibyte)};
  for (std::size_t turn = 0; turn < 6; ++turn) rig.add(0, buffers[turn % 2]);
  const Kernel sum = make_kernel(rig.program, "sum");
  set_args(sum, buffers[0], buffers[1]);
  launch(rig.queues[0], sum, {1});
  EXPECT_CL(clFinish(rig.queues[0]), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_TRUE(is_told(rig, "limit of 8388608 (vcld --max-memory)"));
  for (const Memory& buffer : buffers) EXPECT_EQ(rig.first_word(0, buffer), 3U);
}

TEST(Limits, SubDevicesShareTheMemoryOfTheirRoot) {
  Quota quota({.device_memory = 100});
  const auto make = [&](std::uint64_t id, std::uint32_t device, std::uint64_t size) {
    return attempt([&] { quota.admit(CreateStorage{StorageId{id}, DeviceId{device}, size}); })
        .status;
  };
  quota.admit(Question{{}, Partition{DeviceId{1}, {}, DeviceId{2}}});
  quota.admit(Question{{}, Partition{DeviceId{3}, {}, DeviceId{4}}});
  EXPECT_CL(make(1, 0, 100), CL_SUCCESS);
  EXPECT_CL(make(2, 1, 60), CL_SUCCESS);
  EXPECT_CL(make(3, 5, 41), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPECT_CL(make(3, 5, UINT64_MAX), CL_MEM_OBJECT_ALLOCATION_FAILURE);
  quota.admit(Release{StorageId{2}});
  EXPECT_CL(make(3, 5, 100), CL_SUCCESS);
}

TEST(Limits, AClientThatIgnoresOneLosesOnlyItsOwnSession) {
  Cluster cluster(plain(1, {.arguments = {"--max-objects", "8", "--max-memory", "1M"}}));
  Node& node = cluster.node(0);
  cluster.allow_in_log("a worker exited with status 1");
  Working bystander(cluster, "churn");
  const auto expect_end = [&](const std::string& cause, const auto& offend) {
    cluster.allow_in_log(cause);
    RawSession session(node, cluster.key_file());
    offend(session);
    EXPECT_TRUE(session.is_ended_by_worker());
    // The connection is ended before the cause is logged.
    EXPECT_TRUE(eventually([&] { return node.log().find(cause) != std::string::npos; })) << cause;
  };
  expect_end("--max-objects", [](RawSession& session) {
    for (std::uint64_t id = 1; id <= 9; ++id) session.send(CreateQueue{QueueId{id}});
  });
  expect_end("--max-memory", [](RawSession& session) {
    session.send(CreateStorage{StorageId{1}, DeviceId{0}, mebibyte + 1});
  });
  expect_end("limit of 65536 files", [](RawSession& session) {
    session.send(Question{{}, Build{.files{Quota::max_build_files + 1, NamedText{"a.h", ""}}}});
  });
  expect_end("a frame is longer than its kind allows", [](RawSession& session) {
    const FrameHeader header{.kind = FrameKind::batch, .size = max_batch_size + 1};
    session.send_bytes(bytes_of(header).substr(0, header.length()));
  });
  expect_unharmed(bystander);
}

TEST(Limits, ASourceTooLongForAFrameFailsItsBuildAndNothingElse) {
  Rig rig(plain(1));
  const Program program = make_program(rig.context, std::string(max_batch_size, ' '));
  EXPECT_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), CL_OUT_OF_RESOURCES);
  EXPECT_THAT(build_log(program, rig.all[0]), HasSubstr("limit of 256 MiB"));
  const Memory counter = rig.counter();
  rig.add(0, counter);
  EXPECT_EQ(rig.first_word(0, counter), 1U);
}

/// What a caller that has said nothing is told before it is dropped.
Verdict::Kind dismissal_of(const Descriptor& caller) {
  Verdict verdict{};
  receive(caller, sizeof verdict + 1).copy(reinterpret_cast<char*>(&verdict), sizeof verdict);
  return verdict.kind;
}

Descriptor greeted(Descriptor caller) {
  EXPECT_EQ(receive(caller, sizeof(Challenge)).size(), sizeof(Challenge));
  return caller;
}

TEST(Limits, AThousandIdleStrangersCostLittleAndKeepNobodyOut) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  Cluster cluster(1);
  Node& node = cluster.node(0);

  const Descriptor neighbour(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in from{AF_INET, 0, {htonl(INADDR_LOOPBACK + 1)}};
  const sockaddr_in to{AF_INET, htons(node.endpoint().port), {htonl(INADDR_LOOPBACK)}};
  checked(::bind(neighbour.get(), reinterpret_cast<const sockaddr*>(&from), sizeof from), "bind");
  checked(::connect(neighbour.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to), "connect");
  receive(neighbour, sizeof(Challenge));
  const Footprint before(node.pid());  // its loop has now run, and opened what it watches
  std::vector<Descriptor> strangers(1000);
  for (Descriptor& stranger : strangers) stranger = greeted(dial(node.endpoint()));

  const Footprint during(node.pid());
  EXPECT_THAT(run(client(cluster, "count", {{"VCL_TRANSPORT", "tls"}})).out,
              testing::StartsWith("1 devices\n"));
  std::cout << "the listener grew by " << during.kibibytes - before.kibibytes << " KiB and "
            << during.descriptors - before.descriptors << " descriptors\n";
  EXPECT_LE(during.descriptors, before.descriptors + std::int64_t{max_pending_handshakes});
  if (memory_is_telling) {
    EXPECT_LE(during.kibibytes, before.kibibytes + 4096);
  }
  EXPECT_EQ(dismissal_of(strangers.front()), Verdict::Kind::crowded);
  EXPECT_EQ(dismissal_of(strangers.back()), Verdict::Kind::late);
  EXPECT_EQ(dismissal_of(neighbour), Verdict::Kind::late) << "another host's flood cost its turn";
}

}  // namespace
}  // namespace vcl::test
