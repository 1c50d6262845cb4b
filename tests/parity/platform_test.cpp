// What programs conclude from the platform's name and version, and what they keep of a build.

#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

const ClusterSpec three_vendors{
    .nodes = {gpu_node(), gpu_node({{"PACED_GPU", "amd"}}), gpu_node(), {.drivers = {oclgrind()}}}};

std::string text_of(cl_platform_id platform, cl_platform_info name) {
  return info<std::string>(clGetPlatformInfo, platform, name);
}

TEST(ThePlatform, HasItsNodesVendorsInItsNameAndVendor) {
  const ExportedCluster exported(three_vendors, {});
  EXPECT_EQ(text_of(platform(), CL_PLATFORM_NAME),
            "VCL (AMD Accelerated Parallel Processing, NVIDIA CUDA, Oclgrind)");
  EXPECT_THAT(text_of(platform(), CL_PLATFORM_VENDOR),
              testing::AllOf(HasSubstr("NVIDIA"), HasSubstr("Advanced Micro Devices")));
}

TEST(ThePlatform, CanBeShownAsOneForEachNativeOne) {
  const ExportedCluster exported(three_vendors, {{"VCL_PLATFORMS", "native"}});
  std::array<cl_platform_id, 4> platforms{};
  cl_uint count = 0;
  ok(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  std::map<std::string, cl_uint> sizes;
  for (cl_platform_id each : std::span(platforms).first(count)) {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(each), 0};
    const Context context = own(clCreateContextFromType(properties.data(), CL_DEVICE_TYPE_ALL,
                                                        nullptr, nullptr, Checked()));
    cl_device_id device =
        info_list<cl_device_id>(clGetContextInfo, context.get(), CL_CONTEXT_DEVICES).at(0);
    EXPECT_EQ(info<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM), each);
    // As OpenCV asks for all.
    ok(clGetDeviceIDs(each, ~cl_device_type{0}, 0, nullptr,
                      &sizes[text_of(each, CL_PLATFORM_VENDOR)]));
    if (text_of(each, CL_PLATFORM_NAME) == "Oclgrind") {
      EXPECT_THAT(text_of(each, CL_PLATFORM_VERSION), HasSubstr("(Oclgrind"));
    }
  }
  EXPECT_EQ(sizes,
            (std::map<std::string, cl_uint>{
                {"Advanced Micro Devices, Inc.", 1}, {"NVIDIA Corporation", 2}, {"Oclgrind", 1}}));
}

TEST(ALanguageVersion, ThatIsTakenFromThePlatformBuildsOnOlderDevices) {
  ParityRig rig({.nodes = {{.drivers = {oclgrind()}}, gpu_node({{"PACED_GPU", "amd"}})}});
  const std::string version = text_of(platform(), CL_PLATFORM_VERSION).substr(7, 3);
  rig.own_program = build_program(rig.context, parity_kernels, "-cl-std=CL" + version);
  const Memory buffer = make_buffer(rig.context, counting(4));
  for (const std::size_t queue : {0U, 1U}) EXPECT_EQ(rig.seen_by(queue, buffer, 3), 3U);
}

TEST(AStruct, MayLackItsTailPaddingButNoMember) {
  Rig rig(plain(1));
  const Kernel kernel = make_kernel(build_program(rig.context, R"(
      typedef struct { ulong a; uint b; } Padded;
      kernel void k(global uint* out, Padded p) { *out = p.a + p.b; })"),
                                    "k");
  const Memory out = rig.counter();
  const std::array<cl_uint, 3> packed{5, 0, 6};
  EXPECT_CL(clSetKernelArg(kernel, 1, 8, packed.data()), CL_INVALID_ARG_SIZE);
  set_args(kernel, out, packed);
  launch(rig.queues[0], kernel, {1});
  EXPECT_EQ(rig.first_word(0, out), 11U);
}

TEST(ABinary, ThatAProgramKeepsFromARunThroughVclLoadsNatively) {
  const Scratch scratch;
  for (const std::string& driver : {pocl(), oclgrind()}) {
    const Cluster cluster(plain(1, {.drivers = {driver}}));
    const Environment cache{{"BINARY_CACHE", scratch / std::to_string(driver.size())}};
    EXPECT_EQ(run(client(cluster, "cached", cache)).out, "built 7\n");
    EXPECT_EQ(run(client(cluster, "cached", cache)).out, "loaded 7\n");
    EXPECT_EQ(
        run(client(cluster, "cached", merged(cache, driver_environment({driver}, scratch)))).out,
        "loaded 7\n");
  }
}

}  // namespace
}  // namespace vcl::test
