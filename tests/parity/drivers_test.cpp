// Drivers that do not load or that crash, and each vendor's peculiarities.
#include <CL/cl_ext.h>

#include "tests/parity/support.hpp"

namespace vcl::test {
namespace {

TEST(ADriver, ThatCannotBeLoadedIsNamedWithTheLoadersError) {
  Cluster cluster(plain(1, {.drivers = {"libmissing-driver.so"}}));
  cluster.allow_in_log("cannot be loaded");
  const Outcome doctor = run({{build_path("bin/vcl"), "doctor"}, cluster.client_environment()});
  for (const std::string& text : {cluster.node(0).log(), doctor.out}) {
    EXPECT_THAT(text,
                HasSubstr("0.icd cannot be loaded: libmissing-driver.so: cannot open shared"));
    EXPECT_THAT(text, Not(HasSubstr("is a driver installed")));
  }
}

TEST(ADriver, ThatBringsANewerRuntimeLoads) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's library loads the system's runtime";
#endif
  Cluster cluster(plain(1, {.drivers = {build_path("tests/lib/newer/libnewer-driver.so")}}));
  cluster.allow_in_log("finds no device");
  EXPECT_THAT(cluster.node(0).log(), HasSubstr("0.icd finds no device"));
}

TEST(ACrash, NamesItsKernelToTheClientAndItsProgramInTheLog) {
  // A sanitizer would take the crash for a fault of the daemon's.
  const std::string ordinary = "handle_segv=0";
  Cluster cluster(
      plain(1, {.environment = {{"ASAN_OPTIONS", ordinary}, {"TSAN_OPTIONS", ordinary}}}));
  cluster.allow_in_log("a worker was ended by signal");
  const Outcome outcome = run(client(cluster, "crash", {{"USER", "alice"}}));
  EXPECT_THAT(outcome.err, HasSubstr("while it ran kernel 'store'"));
  EXPECT_THAT(cluster.node(0).log(), HasSubstr("kernel 'store': program icd-client of alice"));
}

TEST(Nvidia, RunsLargerGroupsThanAKernelReports) {
  Rig rig({.nodes = {gpu_node()}});
  const Kernel kernel = make_kernel(
      build_program(rig.context, "kernel void k(global uint* p) { *p = get_local_size(0); }"), "k");
  ASSERT_EQ(info<std::size_t>(clGetKernelWorkGroupInfo, kernel.get(), rig.all[0],
                              CL_KERNEL_WORK_GROUP_SIZE),
            256U);
  const Memory out = rig.counter();
  set_args(kernel, out);
  const std::size_t size = 1024;
  ok(clEnqueueNDRangeKernel(rig.queues[0], kernel, 1, nullptr, &size, &size, 0, nullptr, nullptr));
  EXPECT_EQ(rig.first_word(0, out), size);
}

TEST(Rocm, HasSubGroupsAndUnevenGroupsThoughNoQuerySaysSo) {
  ParityRig rig({.nodes = {gpu_node({{"PACED_GPU", "amd"}})}});
  const Kernel kernel =
      make_kernel(build_program(rig.context, parity_kernels, "-cl-std=CL2.0"), "add");
  const Memory words = rig.counter(40);
  set_args(kernel, words, 1U);
  const std::size_t global = 10;
  const std::size_t local = 4;
  ok(clEnqueueNDRangeKernel(rig.queues[0], kernel, 1, nullptr, &global, &local, 0, nullptr,
                            nullptr));
  EXPECT_THAT(read<cl_uint>(rig.queues[0], words), Each(1));
  EXPECT_EQ(info<std::size_t>(clGetKernelSubGroupInfo, kernel.get(), rig.all[0],
                              CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof local, &local),
            64U);
}

TEST(Rocm, IsShownAsVersion3WithTheFeaturesThatAreForwarded) {
  Rig rig({.nodes = {gpu_node({{"PACED_GPU", "amd"}})}});
  EXPECT_THAT(info<std::string>(clGetDeviceInfo, rig.all[0], CL_DEVICE_VERSION),
              testing::StartsWith("OpenCL 3.0 "));
  EXPECT_EQ(info<cl_bool>(clGetDeviceInfo, rig.all[0], CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
  EXPECT_EQ(info<cl_bool>(clGetDeviceInfo, rig.all[0], CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT),
            CL_TRUE);
  const char* source = R"(
      #ifndef __opencl_c_work_group_collective_functions
      #error a feature of OpenCL C 2.0 has no macro
      #endif
      kernel void k(global uint* p) { *p = __OPENCL_C_VERSION__; })";
  const Kernel kernel = make_kernel(build_program(rig.context, source, "-cl-std=CL3.0"), "k");
  const Memory out = rig.counter();
  set_args(kernel, out);
  launch(rig.queues[0], kernel, {1});
  EXPECT_EQ(rig.first_word(0, out), 200U);
}

TEST(Rocm, TellsItsAttributesAndItsFreeMemoryAsItIsNow) {
  Rig rig({.nodes = {
               gpu_node({{"PACED_GPU", "amd"}, {"PACED_MEMORY", std::to_string(64 * mebibyte)}})}});
  EXPECT_EQ(info<std::size_t>(clGetDeviceInfo, rig.all[0], 0x4030), 256U);
  const auto free_kibibytes = [&] {
    return info_list<std::size_t>(clGetDeviceInfo, rig.all[0], CL_DEVICE_GLOBAL_FREE_MEMORY_AMD)
        .at(0);
  };
  const std::size_t before = free_kibibytes();
  const Memory buffer = make_buffer(rig.context, mebibyte);
  rig.add(0, buffer);
  rig.finish();
  EXPECT_EQ(before - free_kibibytes(), 1024U);
}

TEST(Rusticl, BuildsAProgramWithNoKernel) {
  const Rig rig({.nodes = {gpu_node()}});
  const Program program = build_program(rig.context, "int helper(void) { return 1; }");
  EXPECT_EQ(info<std::size_t>(clGetProgramInfo, program.get(), CL_PROGRAM_NUM_KERNELS), 0U);
}

TEST(Intel, TakesBuffersForTheOpaquePointersOfABinary) {
  const Scratch scratch;
  const Cluster cluster({.nodes = {gpu_node({{"PACED_GPU", "intel"}})}});
  const Environment cache{{"BINARY_CACHE", scratch / "binary"}};
  const NodeSpec native = gpu_node({{"PACED_QUIRKS", ""}});
  const Environment natively =
      merged(driver_environment(native.drivers, scratch), native.environment);
  ASSERT_EQ(run(client(cluster, "cached", merged(cache, natively))).out, "built 7\n");
  EXPECT_EQ(run(client(cluster, "cached", cache)).out, "loaded 7\n");
}

TEST(Intel, ListsOnlyImageFormatsThatCanBeMade) {
  const Rig rig({.nodes = {gpu_node({{"PACED_GPU", "intel"}})}});
  std::vector<cl_image_format> formats(256);
  cl_uint count = 0;
  ok(clGetSupportedImageFormats(rig.context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D,
                                formats.size(), formats.data(), &count));
  ASSERT_GT(count, 10U);
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 4, 4};
  for (const cl_image_format& format : std::span(formats).first(count)) {
    EXPECT_NO_THROW(own(clCreateImage(rig.context, 0, &format, &shape, nullptr, Checked())));
  }
}

}  // namespace
}  // namespace vcl::test
