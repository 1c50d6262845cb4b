// Programs that move off a node while they run.
#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/migration/support.hpp"
#include "tests/support/sensors.hpp"

namespace vcl::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string name_of(Rig& rig, std::size_t node) {
  return to_string(rig.cluster.node(node).client_endpoint());
}

TEST(Move, LeavesADrainedNodeEmptyAndTheProgramUnaware) {
  const Captured errors(STDERR_FILENO);
  Rig rig(plain(2), one_device, CL_QUEUE_PROFILING_ENABLE);
  InPlace loop(rig, mebibyte);
  loop.step(20);
  Event before;
  const Memory counter = rig.counter();
  rig.add(0, counter, {}, before.out());
  const Memory mapped = rig.counter();
  auto* words = static_cast<cl_uint*>(clEnqueueMapBuffer(
      rig.queues[0], mapped, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, nullptr, nullptr, Checked()));
  *words = 40;
  const Event gate = make_user_event(rig.context);
  const Queue other = make_queue(rig.context, rig.all[0]);
  const Kernel add = make_kernel(rig.program, "add");
  set_args(add, counter, cl_uint{10});
  const Event held = launch(other, add, {1}, {gate, before});

  rig.cluster.node(0).set_drained(true);
  ASSERT_TRUE(loop.step_until([&] { return rig.node_of(0) == 1; }));
  ASSERT_TRUE(rig.cluster.node(0).becomes_empty());
  rig.cluster.node(0).kill();

  ok(clSetUserEventStatus(gate, CL_COMPLETE));
  ok(clEnqueueUnmapMemObject(rig.queues[0], mapped, words, 0, nullptr, nullptr));
  rig.add(0, mapped, {held});
  EXPECT_EQ(rig.first_word(0, mapped), 41U);
  EXPECT_EQ(rig.first_word(0, counter), 11U);
  EXPECT_GT(info<cl_ulong>(clGetEventProfilingInfo, before, CL_PROFILING_COMMAND_END), 0U);
  EXPECT_TRUE(loop.is_exact());
  EXPECT_EQ(info<cl_bool>(clGetDeviceInfo, rig.all[0], CL_DEVICE_AVAILABLE), CL_TRUE);
  const Bench later;
  EXPECT_EQ(later.first_word(0, later.counter()), 0U);
  EXPECT_THAT(errors.lines(), IsEmpty());
}

struct CopyAhead : testing::TestWithParam<std::string> {};

// The analysis tells what the kernel writes, and digests do where it cannot.
INSTANTIATE_TEST_SUITE_P(Move, CopyAhead,
                         testing::Values("get_global_id(0)",
                                         "get_global_id(0) + (p[1 << 23] == 0 ? p[1 << 22] : 0)"),
                         [](const auto& test) {
                           return test.index == 0 ? "Analysed" : "Compared";
                         });

TEST_P(CopyAhead, SendsAgainOnlyWhatHasChangedSince) {
  Rig rig(counted(2), one_device);
  InPlace loop(rig, 16 * mebibyte, mebibyte / 4, GetParam());
  loop.step();
  const Rig::Bytes moved = rig.bytes_moved([&] {
    rig.cluster.node(0).set_drained(true);
    ASSERT_TRUE(loop.step_until([&] { return rig.node_of(0) == 1; }));
    ASSERT_TRUE(rig.cluster.node(0).becomes_empty());
  });
  EXPECT_GT(moved.peers, 64 * mebibyte);
  EXPECT_LT(moved.peers, 66 * mebibyte);
  EXPECT_LT(moved.client, mebibyte);
  EXPECT_TRUE(loop.is_exact());
}

TEST(Move, KeepsADaemonThatIsStoppingUntilTheProgramHasLeft) {
  const NodeSpec brief{.arguments = {"--grace", "1"}};
  const Captured errors(STDERR_FILENO);
  Rig rig({{brief, {}}, LinkShape{}, LinkShape{.bytes_per_second = 4e6}}, one_device);
  InPlace loop(rig, 2 * mebibyte, 1024);
  loop.step();
  rig.finish();
  ::kill(rig.cluster.node(0).pid(), SIGTERM);
  ASSERT_TRUE(loop.step_until([&] { return !is_alive(rig.cluster.node(0).pid()); }));
  EXPECT_TRUE(loop.is_exact());
  EXPECT_THAT(errors.lines(), IsEmpty());
}

TEST(Move, LeavesAHotNodeForAnIdleDeviceOfTheSameModel) {
  const Sensors sensors;
  const NodeSpec fast = gpu_node({{"PACED_NS_PER_ITEM", "0"}});
  NodeSpec hot = fast;
  hot.arguments = sensors.arguments({"--max-temperature", "80"});
  Rig rig({.nodes = {hot, gpu_node({{"PACED_NS_PER_ITEM", "1"}}), fast}}, one_device);
  InPlace loop(rig, 1024);
  sensors.set_temperature(95);
  ASSERT_TRUE(loop.step_until([&] { return rig.node_of(0) != 0; }));
  EXPECT_EQ(rig.node_of(0), 2U);
  EXPECT_TRUE(loop.is_exact());
}

TEST(Move, StaysWithOneLineUntilADeviceThatMeetsWhatWasShownIsThere) {
  const Captured errors(STDERR_FILENO);
  Rig rig({.nodes = {{}, {.drivers = {oclgrind()}}, {}}}, one_device);
  rig.cluster.node(2).kill();
  InPlace loop(rig, 1024);
  rig.cluster.node(0).set_drained(true);
  ASSERT_TRUE(loop.step_until([&] { return !rig.own_facts().departure.obstacle.empty(); }));
  EXPECT_THAT(run_vcl(rig, {"status"}).out, HasSubstr("stays, as Oclgrind Simulator on node"));
  EXPECT_EQ(rig.node_of(0), 0U);

  rig.cluster.node(2).restart();
  ASSERT_TRUE(loop.step_until([&] { return rig.node_of(0) == 2; }));
  EXPECT_TRUE(loop.is_exact());
  EXPECT_THAT(errors.lines(), ElementsAre(AllOf(HasSubstr("is drained, but the program stays"),
                                                HasSubstr("falls short in"))));
}

TEST(Move, StaysIfTheOtherDeviceCannotBuildItsPrograms) {
  const NodeSpec odd{.environment = {{"POCL_EXTRA_BUILD_FLAGS", "-DODD"}, {"VCL_CACHE_SIZE", "0"}}};
  const Captured errors(STDERR_FILENO);
  Rig rig({.nodes = {{}, odd}}, one_device);
  const Program choosy =
      build_program(rig.context, "#ifdef ODD\n#error not here\n#endif\nkernel void k() {}");
  InPlace loop(rig, 1024);
  rig.cluster.node(0).set_drained(true);
  ASSERT_TRUE(loop.step_until([&] { return !errors.text().empty(); }));
  EXPECT_THAT(errors.text(), HasSubstr("cannot build one of its programs"));
  EXPECT_TRUE(rig.cluster.node(1).becomes_empty());
  EXPECT_TRUE(loop.is_exact());
}

TEST(Move, TakesAlongLinkedProgramsBinariesImagesAndWritesToReadOnlyBuffers) {
  Rig rig(plain(2), one_device);
  Program linked;
  {
    const Program library = make_program(rig.context, "uint twice(uint n) { return 2 * n; }");
    const Program user = make_program(rig.context, R"(uint twice(uint n);
        kernel void paint(global const uint* p, write_only image2d_t image) {
          write_imageui(image, (int2)(1, 1), *(global uint*)p = twice(*p));
        })");
    const std::array objects{library.get(), user.get()};
    for (cl_program each : objects)
      ok(clCompileProgram(each, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr));
    linked = own(
        clLinkProgram(rig.context, 0, nullptr, "", 2, objects.data(), nullptr, nullptr, Checked()));
  }
  const auto size = info<std::size_t>(clGetProgramInfo, rig.program, CL_PROGRAM_BINARY_SIZES);
  std::vector<unsigned char> binary(size);
  const unsigned char* bytes = binary.data();
  ok(clGetProgramInfo(rig.program, CL_PROGRAM_BINARIES, sizeof bytes, static_cast<void*>(&bytes),
                      nullptr));
  const Program loaded = own(
      clCreateProgramWithBinary(rig.context, 1, rig.all.data(), &size, &bytes, nullptr, Checked()));
  ok(clBuildProgram(loaded, 0, nullptr, "", nullptr, nullptr));

  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT32};
  const Memory image = own(
      clCreateImage2D(rig.context, CL_MEM_READ_WRITE, &format, 512, 512, 0, nullptr, Checked()));
  const Memory input =
      make_buffer(rig.context, std::vector<cl_uint>(mebibyte, 1), CL_MEM_READ_ONLY);
  const Kernel paint = make_kernel(linked, "paint");
  set_args(paint, input, image);
  launch(rig.queues[0], paint, {1});
  rig.cluster.node(0).set_drained(true);
  ASSERT_TRUE(rig.cluster.node(0).becomes_empty());

  cl_uint4 pixel{};
  const std::array<std::size_t, 3> origin{1, 1, 0};
  const std::array<std::size_t, 3> region{1, 1, 1};
  ok(clEnqueueReadImage(rig.queues[0], image, CL_TRUE, origin.data(), region.data(), 0, 0, &pixel,
                        0, nullptr, nullptr));
  EXPECT_EQ(pixel.s[0], 2U);
  launch(rig.queues[0], paint, {1});
  const Kernel add = make_kernel(loaded, "add");
  set_args(add, input, cl_uint{3});
  launch(rig.queues[0], add, {1});
  EXPECT_EQ(rig.first_word(0, input), 7U);
}

TEST(Move, StartsANewProgramElsewhereUnlessItIsPinned) {
  ExportedCluster exported(plain(2), one_device);
  exported.cluster.node(0).set_drained(true);
  const Bench bench;
  const auto node_of = [](cl_command_queue queue) {
    return info<std::string>(clGetCommandQueueInfo, queue, CL_QUEUE_NODE_NAME_VCL);
  };
  EXPECT_EQ(node_of(bench.queues[0]), to_string(exported.cluster.node(1).endpoint()));
  EXPECT_EQ(exported.cluster.node(0).status().sessions, 0U);

  const Context pinned = make_pinned_context({bench.all[0]});
  EXPECT_EQ(node_of(make_queue(pinned, bench.all[0])),
            to_string(exported.cluster.node(0).endpoint()));
}

TEST(Move, GoesWhereTheCommandSaysAndShowsInTheStatus) {
  Rig rig(plain(3), one_device);
  InPlace loop(rig, 1024);
  loop.step(5);
  const Outcome moved = run_vcl(rig, {"move", name_of(rig, 0), "1", "--to", name_of(rig, 2)});
  EXPECT_EQ(moved.out, "client 1 has left " + name_of(rig, 0) + "\n") << moved;
  EXPECT_EQ(rig.node_of(0), 2U);
  EXPECT_TRUE(loop.is_exact());
  ASSERT_TRUE(eventually([&] { return rig.own_facts().moves == 1; }));
  const auto status = nlohmann::json::parse(run_vcl(rig, {"status", "--json"}).out);
  EXPECT_EQ(status["nodes"][2]["clients"][0]["moves"], 1);

  EXPECT_EQ(run_vcl(rig, {"move", name_of(rig, 2), "1", "--to", name_of(rig, 0)}).status, 0);
  loop.step(5);
  EXPECT_EQ(rig.node_of(0), 0U);
  EXPECT_TRUE(loop.is_exact());
}

TEST(Move, TellsTheCommandWhyItCannot) {
  Rig rig(plain(2), one_device);
  rig.cluster.node(1).set_drained(true);
  const auto refusal = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), "move");
    const Outcome outcome = run_vcl(rig, arguments);
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  EXPECT_THAT(refusal({name_of(rig, 0), "7"}), HasSubstr("it has no client 7"));
  EXPECT_THAT(refusal({name_of(rig, 0), "1", "--to", name_of(rig, 0)}), HasSubstr("is to leave"));
  EXPECT_THAT(refusal({"127.0.0.1", "1"}), HasSubstr("stands for 2 nodes"));
  EXPECT_THAT(refusal({name_of(rig, 0), "1"}), HasSubstr("as no other node is ready"));

  ASSERT_EQ(run_vcl(rig, {"keygen", "--add", "guest", rig.cluster.key_file()}).status, 0);
  rig.cluster.allow_in_log("Landlock");
  ::kill(rig.cluster.node(0).pid(), SIGHUP);
  const Command as_guest{
      {build_path("bin/vcl"), "move", name_of(rig, 0), "1"},
      rig.cluster.client_environment({{"VCL_KEY_FILE", rig.cluster.key_file() + ".d/guest.key"}})};
  EXPECT_TRUE(eventually([&] {
    return run(as_guest).err.find("or the program's own may move it") != std::string::npos;
  }));
  rig.cluster.node(1).set_drained(false);
  EXPECT_EQ(run_vcl(rig, {"move", name_of(rig, 0), "1"}).status, 0);
}

TEST(Move, ShedsAMemberOfTheMergedDeviceAndTakesItInAgain) {
  if (!has_analyser()) GTEST_SKIP() << "no analyser";
  Rig rig(plain(2), {{"VCL_MERGE", "always"}});
  InPlace loop(rig, mebibyte);
  loop.step(5);
  Node& home = rig.cluster.node(0);
  home.set_drained(true);
  ASSERT_TRUE(loop.step_until([&] { return home.status().clients.empty(); }));
  home.kill();
  home.restart();
  ASSERT_TRUE(loop.step_until([&] { return home.status().devices.at(0).kernels > 0; }));
  EXPECT_TRUE(loop.is_exact());
  EXPECT_EQ(rig.faults(), "");
}

}  // namespace
}  // namespace vcl::test
