// The merged device as a program sees it, and the analysis in ordinary contexts.
#include <filesystem>

#include "tests/merge/support.hpp"

namespace vcl::test {
namespace {

constexpr const char* increment =
    "kernel void increment(global uint* a) { a[get_global_id(0)] += STEP; }";

void expect_increment(OneDevice& on, cl_uint step) {
  const Memory a = make_buffer(on.context, Words(64, 1));
  on.run("increment", {64}, {4}, a);
  EXPECT_EQ(on.contents(a), Words(64, 1 + step));
}

TEST(MergedDevice, HasTheLeastLimitsAndTheSumOfTheMemory) {
  const Cluster cluster(
      {.nodes = {{.environment = {{"POCL_MAX_PTHREAD_COUNT", "2"}},
                  .arguments = {"--max-memory", "64MiB"}},
                 {.drivers = {oclgrind()}, .arguments = {"--max-memory", "32MiB"}}}});
  profile_of(cluster, [] {
    ASSERT_EQ(devices().size(), 1U);
    OneDevice on(increment, "-DSTEP=2");
    EXPECT_THAT(info<std::string>(clGetDeviceInfo, on.device, CL_DEVICE_NAME),
                testing::StartsWith("merged: 1 x "));
    EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, on.device, CL_DEVICE_MAX_COMPUTE_UNITS), 3U);
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, on.device, CL_DEVICE_GLOBAL_MEM_SIZE), 96 * mebibyte);
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, on.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
              96 * mebibyte);
    EXPECT_EQ(info<std::size_t>(clGetDeviceInfo, on.device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
              1024U);  // Oclgrind's
    EXPECT_EQ(info<cl_ulong>(clGetDeviceInfo, on.device, CL_DEVICE_LOCAL_MEM_SIZE), 32768U);
    EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, on.device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES), 0U);
    const auto extensions = info<std::string>(clGetDeviceInfo, on.device, CL_DEVICE_EXTENSIONS);
    EXPECT_THAT(extensions,
                testing::AllOf(HasSubstr("cl_khr_fp64"), testing::Not(HasSubstr("cl_khr_fp16"))));
    expect_increment(on, 2);
  });
}

TEST(MergedDevice, StandsForTheGpusAloneIfThereAreAny) {
  const Cluster cluster({.nodes = {{}, gpu_node(), gpu_node()}});
  profile_of(cluster, [] {
    ASSERT_EQ(devices().size(), 1U);
    EXPECT_EQ(info<std::string>(clGetDeviceInfo, devices()[0], CL_DEVICE_NAME),
              "merged: 2 x paced GPU (0 ns)");
  });
}

TEST(MergedDevice, GivesBinariesThatAreSplitTooAndLoadWithoutIt) {
  const Cluster cluster(plain(2, interpreted));
  const Scratch scratch;
  const auto save = [&](const char* name) {
    const OneDevice on(increment, "-DSTEP=3");
    std::string bytes(info<std::size_t>(clGetProgramInfo, on.program, CL_PROGRAM_BINARY_SIZES),
                      '\0');
    char* address = bytes.data();
    ok(clGetProgramInfo(on.program, CL_PROGRAM_BINARIES, sizeof address, &address, nullptr));
    scratch.write(name, bytes);
  };
  const auto load = [&](const char* name) {
    OneDevice on("");
    const std::string bytes = read_file(scratch / name);
    const auto* address = reinterpret_cast<const unsigned char*>(bytes.data());
    const std::size_t size = bytes.size();
    on.program = own(
        clCreateProgramWithBinary(on.context, 1, &on.device, &size, &address, nullptr, Checked()));
    ok(clBuildProgram(on.program, 0, nullptr, "", nullptr, nullptr));
    expect_increment(on, 3);
  };
  const Environment unmerged{{"VCL_MERGE", "off"}};
  profile_of(cluster, [&] { save("merged"); });
  profile_of(
      cluster,
      [&] {
        save("native");
        load("merged");
      },
      unmerged);
  EXPECT_THAT(profile_of(cluster, [&] { load("merged"); }), HasSubstr("increment: 1 launch split"));
  EXPECT_THAT(profile_of(cluster, [&] { load("native"); }),
              HasSubstr("whole, as its program was not built from source"));
}

TEST(MergedDevice, RunsASourceThatIsTooLongWhole) {
  const Cluster cluster(plain(2, interpreted));
  const std::string profile = profile_of(cluster, [] {
    OneDevice on(increment + std::string(analysis::max_source_bytes, '\n'), "-DSTEP=1");
    expect_increment(on, 1);
  });
  EXPECT_THAT(profile, HasSubstr("whole, as the source and its headers are over 4 MiB"));
}

TEST(MergedDevice, ShowsItsPartsInATrace) {
  const Cluster cluster(plain(2, interpreted));
  const Scratch scratch;
  profile_of(cluster,
             [] {
               OneDevice on(increment, "-DSTEP=1");
               expect_increment(on, 1);
             },
             {{"VCL_TRACE", scratch / "trace.json"}});
  EXPECT_THAT(read_file(scratch / "trace.json"),
              testing::AllOf(HasSubstr("increment [groups 0-7 of 16 in dimension 0]"),
                             HasSubstr("increment [groups 8-15 of 16 in dimension 0]")));
}

TEST(MergedDevice, FailsWhatALostNodeHeldAndGoesOnWithoutIt) {
  Rig rig(plain(3, interpreted), {{"VCL_MERGE", "always"}, {"VCL_LOG", "off"}});
  rig.cluster.allow_in_log("");
  OneDevice on(increment, "-DSTEP=1");
  const Memory a = make_buffer(on.context, Words(64, 1));
  on.run("increment", {64}, {4}, a);
  ok(clFinish(on.queue));
  rig.cluster.node(2).kill();
  EXPECT_TRUE(eventually([&] { return !rig.faults().empty(); }));
  EXPECT_ANY_THROW(on.contents(a));
  expect_increment(on, 1);
}

TEST(MergedDevice, SaysWhatToInstallWithoutTheAnalyser) {
  const Scratch scratch;
  for (const std::string file : {"bin/vcl", "bin/vcld", "lib/libvcl.so.1"}) {
    scratch.folder(file.substr(0, 3));
    std::filesystem::copy_file(build_path(file), scratch / file);
  }
  const Outcome outcome =
      run({{scratch / "bin/vcl", "run", "--local", "2", "--merge", "--", "true"}});
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.err, HasSubstr("install the package vcl-analyser"));
}

TEST(OrdinaryContexts, KeepTheReplicasOfAnArgumentThatAKernelNeverWrites) {
  Rig rig(counted(2, interpreted));
  const Program program = build_program(rig.context, R"(
      kernel void peek(global uint* from, global uint* to) { *to = from[5]; }
      kernel void poke(global const uint* from, global uint* to) { *to = ++((global uint*)from)[5]; })");
  const Memory input = make_buffer(rig.context, Words(mebibyte / 4, 7));
  const auto seen = [&](const char* name, std::size_t queue) {
    const Kernel kernel = make_kernel(program, name);
    const Memory out = rig.counter();
    set_args(kernel, input, out);
    launch(rig.queues[queue], kernel, {1});
    return rig.first_word(queue, out);
  };
  const auto peek_everywhere = [&] {
    for (const std::size_t queue : {0, 1, 0, 1}) EXPECT_EQ(seen("peek", queue), 7U);
  };
  peek_everywhere();
  const Rig::Bytes moved = rig.bytes_moved(peek_everywhere);
  EXPECT_LT(moved.client + moved.peers, mebibyte / 10);
  EXPECT_EQ(seen("poke", 0), 8U);
  EXPECT_EQ(seen("peek", 1), 8U);
  EXPECT_THAT(read_file("/proc/self/maps"), testing::Not(HasSubstr("LLVM")));
}

}  // namespace
}  // namespace vcl::test
