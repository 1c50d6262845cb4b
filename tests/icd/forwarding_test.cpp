// The facts here are made up, for kinds of driver that the other tests do not have.
#include "vcl-icd/objects/forwarding.hpp"

#include <gmock/gmock.h>

#include "common/descriptor.hpp"
#include "vcl-icd/objects/extensions.hpp"

namespace vcl::icd {
namespace {

DeviceProperty text_property(cl_device_info name, const std::string& words) {
  return {name, words + '\0'};
}

template <class T>
DeviceProperty property(cl_device_info name, const T& value) {
  return {name, std::string(bytes_of(value))};
}

std::string listed(const DeviceFacts& facts, cl_device_info name) {
  return names_of(facts.list<cl_name_version>(name));
}

TEST(ForwardedFacts, ShowADeviceOfVersion2As3WithTheFeaturesThatAreForwarded) {
  constexpr cl_device_info wavefront_width = 0x4043;
  DeviceFacts given{.platform = {.version = "OpenCL 2.1 maker"}, .addressing = Addressing::driver};
  given.properties = {
      text_property(CL_DEVICE_VERSION, "OpenCL 2.0 maker"),
      text_property(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.0 maker"),
      text_property(CL_DEVICE_EXTENSIONS, "cl_khr_fp64 cl_khr_gl_sharing cl_khr_subgroups"),
      text_property(CL_DEVICE_IL_VERSION, "SPIR-V_1.0 SPIR-V_1.2"),
      property(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{256}),
      property(wavefront_width, cl_uint{64}),
      property(CL_DEVICE_MAX_PIPE_ARGS, cl_uint{16}),
      property(CL_DEVICE_SVM_CAPABILITIES, cl_bitfield{0b1111})};

  const DeviceFacts seen = forwarded_part(given);
  EXPECT_EQ(seen.platform.version, "OpenCL 3.0 maker");
  EXPECT_EQ(seen.text(CL_DEVICE_VERSION), "OpenCL 3.0 maker");
  EXPECT_EQ(seen.value<cl_version>(CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3U, 0U, 0U));
  EXPECT_EQ(seen.text(CL_DEVICE_OPENCL_C_VERSION), "OpenCL C 1.2 maker");
  EXPECT_EQ(seen.list<cl_name_version>(CL_DEVICE_OPENCL_C_ALL_VERSIONS).back().version,
            CL_MAKE_VERSION(3U, 0U, 0U));
  EXPECT_EQ(listed(seen, CL_DEVICE_EXTENSIONS_WITH_VERSION), seen.text(CL_DEVICE_EXTENSIONS));
  EXPECT_EQ(listed(seen, CL_DEVICE_ILS_WITH_VERSION), "SPIR-V SPIR-V");
  EXPECT_EQ(seen.list<cl_name_version>(CL_DEVICE_ILS_WITH_VERSION).back().version,
            CL_MAKE_VERSION(1U, 2U, 0U));
  const std::string features = listed(seen, CL_DEVICE_OPENCL_C_FEATURES);
  EXPECT_THAT(features, testing::ContainsRegex("generic_address_space.*fp64.*subgroups"));
  EXPECT_THAT(features, testing::Not(testing::ContainsRegex("pipes|enqueue|images")));
  EXPECT_EQ(seen.value<cl_uint>(CL_DEVICE_MAX_NUM_SUB_GROUPS), 4U);
  EXPECT_EQ(seen.value<cl_bool>(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT), CL_TRUE);
  EXPECT_EQ(seen.value<cl_uint>(CL_DEVICE_MAX_PIPE_ARGS), 0U);
  EXPECT_NE(seen.find(CL_DEVICE_PIPE_SUPPORT), nullptr);
  EXPECT_EQ(seen.value<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES),
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
}

TEST(ForwardedFacts, ShowNoLaterVersionThanThePlatformsAndOnlyTheExtensionsThatWork) {
  DeviceFacts given;
  given.properties = {
      text_property(CL_DEVICE_VERSION, "OpenCL 3.1 maker"),
      property(CL_DEVICE_SVM_CAPABILITIES, cl_bitfield{1}),
      text_property(
          CL_DEVICE_EXTENSIONS,
          "cl_khr_gl_sharing cl_khr_fp64  cl_khr_spirv_queries cl_khr_semaphore cl_khr_fp "
          "cl_ext_float_atomics cl_intel_unified_shared_memory cl_khr_command_buffer")};

  const DeviceFacts seen = forwarded_part(given);
  EXPECT_EQ(seen.text(CL_DEVICE_VERSION), "OpenCL 3.0 maker");
  EXPECT_EQ(seen.value<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES), 0U);  // it has no addressing
  EXPECT_EQ(seen.text(CL_DEVICE_EXTENSIONS),
            "cl_khr_fp64 cl_khr_spirv_queries cl_ext_float_atomics " +
                names_of(platform_extensions().subspan(1)));
}

}  // namespace
}  // namespace vcl::icd
