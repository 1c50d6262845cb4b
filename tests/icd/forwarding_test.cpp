// The facts here are made up, for kinds of driver that the other tests do not have.
#include "vcl-icd/objects/forwarding.hpp"

#include <gmock/gmock.h>

#include "common/descriptor.hpp"

namespace vcl::icd {
namespace {

DeviceProperty text_property(cl_device_info name, const std::string& words) {
  return {name, words + '\0'};
}

TEST(ForwardedFacts, SayVersion1Point2WhereverTheDriverSays2) {
  const cl_version numeric = CL_MAKE_VERSION(2, 1, 0);
  const std::array<cl_name_version, 2> languages{
      {{CL_MAKE_VERSION(1, 2, 0), "OpenCL C"}, {CL_MAKE_VERSION(2, 0, 0), "OpenCL C"}}};
  DeviceFacts given;
  given.properties = {text_property(CL_DEVICE_VERSION, "OpenCL 2.1 maker"),
                      text_property(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 2.0 maker"),
                      {CL_DEVICE_NUMERIC_VERSION, std::string(bytes_of(numeric))},
                      {CL_DEVICE_OPENCL_C_ALL_VERSIONS, std::string(bytes_of(languages))}};

  const DeviceFacts seen = forwarded_part(given);
  const cl_version lowered = CL_MAKE_VERSION(1, 2, 0);
  EXPECT_EQ(seen.text(CL_DEVICE_VERSION), "OpenCL 1.2 maker");
  EXPECT_EQ(seen.text(CL_DEVICE_OPENCL_C_VERSION), "OpenCL C 1.2 maker");
  EXPECT_EQ(seen.value<cl_version>(CL_DEVICE_NUMERIC_VERSION), lowered);
  const auto offered = seen.list<cl_name_version>(CL_DEVICE_OPENCL_C_ALL_VERSIONS);
  ASSERT_EQ(offered.size(), 1U);
  EXPECT_EQ(offered[0].version, lowered);
}

TEST(ForwardedFacts, KeepVersion3AndOnlyTheExtensionsThatWork) {
  DeviceFacts given;
  given.properties = {
      text_property(CL_DEVICE_VERSION, "OpenCL 3.0 maker"),
      text_property(CL_DEVICE_EXTENSIONS,
                    "cl_khr_gl_sharing cl_khr_fp64  cl_khr_spirv_queries cl_khr_spirv_linkonce_odr "
                    "cl_khr_subgroup_named_barrier cl_khr_subgroups cl_khr_command_buffer")};

  const DeviceFacts seen = forwarded_part(given);
  EXPECT_EQ(seen.text(CL_DEVICE_VERSION), "OpenCL 3.0 maker");
  EXPECT_EQ(seen.text(CL_DEVICE_EXTENSIONS),
            "cl_khr_fp64 cl_khr_spirv_linkonce_odr cl_khr_subgroups " +
                names_of(platform_extensions().subspan(1)));
}

}  // namespace
}  // namespace vcl::icd
