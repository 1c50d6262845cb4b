// What VCL does not forward is absent in the way that OpenCL 3.0 prescribes. The calls' error codes
// are in error_test.cpp.
#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

class OptionalFeatures : public Conformance {
 protected:
  void SetUp() override {
    if (native()) GTEST_SKIP() << "a driver may have them";
  }
};

ON_EACH_DRIVER(OptionalFeatures);

TEST_P(OptionalFeatures, AreNotClaimedByADevice) {
  SKIP_ON("oclgrind", "is OpenCL 1.2");
  for (const cl_device_info name :
       {CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES}) {
    EXPECT_EQ(info<cl_bitfield>(clGetDeviceInfo, device, name), 0) << std::hex << name;
  }
  for (const cl_device_info name :
       {CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS, CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
        CL_DEVICE_PIPE_MAX_PACKET_SIZE, CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, CL_DEVICE_MAX_ON_DEVICE_QUEUES,
        CL_DEVICE_MAX_ON_DEVICE_EVENTS}) {
    EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, device, name), 0) << std::hex << name;
  }
  EXPECT_EQ(info<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_EXECUTION_CAPABILITIES),
            CL_EXEC_KERNEL);
}

TEST_P(OptionalFeatures, AreInNeitherListOfExtensions) {
  const auto names = info<std::string>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS) + " ";
  EXPECT_THAT(names, HasSubstr("cl_khr_fp64 "));
  EXPECT_THAT(names, testing::Not(testing::ContainsRegex("command_buffer_|_gl_|_egl_")));
  EXPECT_EQ(clGetExtensionFunctionAddressForPlatform(platform(), "clUpdateMutableCommandsKHR"),
            nullptr);
  if (GetParam() == "oclgrind") return;  // which is of OpenCL 1.2
  for (const auto& extension :
       info_list<cl_name_version>(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS_WITH_VERSION)) {
    EXPECT_THAT(names, HasSubstr(extension.name + std::string(" ")));
  }
}

TEST_P(OptionalFeatures, ShowAsAbsentOnOtherObjects) {
  EXPECT_EQ(clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 64, 0), nullptr);
  if (GetParam() == "oclgrind") {
    EXPECT_EQ(clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0), nullptr);
  }
  clSVMFree(context, nullptr);
  EXPECT_EQ(info<cl_bool>(clGetMemObjectInfo, make_buffer(context, 4), CL_MEM_USES_SVM_POINTER),
            CL_FALSE);
  EXPECT_EQ(info<cl_command_queue>(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE_DEFAULT), nullptr);
  cl_uint size = 0;
  EXPECT_CL(clGetCommandQueueInfo(queue, CL_QUEUE_SIZE, sizeof size, &size, nullptr),
            CL_INVALID_COMMAND_QUEUE);

  const Program program = build_program(context, "kernel void k() {}");
  EXPECT_THAT(info_list<char>(clGetProgramInfo, program, CL_PROGRAM_IL), ElementsAre());
  EXPECT_EQ(info<cl_bool>(clGetProgramInfo, program, CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT),
            CL_FALSE);
  EXPECT_EQ(info<cl_bool>(clGetProgramInfo, program, CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT),
            CL_FALSE);

  const Queue profiled = make_queue(context, device, CL_QUEUE_PROFILING_ENABLE);
  const Event event = launch(profiled, make_kernel(program, "k"), {1});
  ok(clFinish(profiled));
  EXPECT_EQ(info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_COMPLETE),
            info<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
}

}  // namespace
}  // namespace vcl::test
