#include <array>

#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

class SubDevices : public Conformance {
 protected:
  using Partition = std::vector<cl_device_partition_property>;

  void SetUp() override { SKIP_ON("oclgrind", "has no sub-devices"); }
  void TearDown() override {
    for (cl_device_id part : made_) clReleaseDevice(part);
  }

  std::vector<cl_device_id> split(cl_device_id whole, const Partition& how) {
    cl_uint count = 0;
    ok(clCreateSubDevices(whole, how.data(), 0, nullptr, &count));
    std::vector<cl_device_id> parts(count);
    ok(clCreateSubDevices(whole, how.data(), count, parts.data(), nullptr));
    made_.insert(made_.begin(), parts.begin(), parts.end());
    return parts;
  }

  static cl_uint units_of(cl_device_id part) {
    return info<cl_uint>(clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS);
  }

 private:
  std::vector<cl_device_id> made_;
};

ON_EACH_DRIVER(SubDevices);

TEST_P(SubDevices, DescribeThemselves) {
  const Partition counts{CL_DEVICE_PARTITION_BY_COUNTS, 1, 3,
                         CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  const auto parts = split(device, counts);
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(units_of(parts[0]), 1);
  EXPECT_EQ(units_of(parts[1]), 3);
  EXPECT_EQ(info<cl_device_id>(clGetDeviceInfo, parts[1], CL_DEVICE_PARENT_DEVICE), device);
  EXPECT_EQ(info<cl_platform_id>(clGetDeviceInfo, parts[1], CL_DEVICE_PLATFORM), platform());
  auto how =
      info_list<cl_device_partition_property>(clGetDeviceInfo, parts[1], CL_DEVICE_PARTITION_TYPE);
  how.resize(counts.size());  // PoCL leaves out the last 0
  EXPECT_EQ(how, counts);
  ok(clRetainDevice(parts[0]));
  EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, parts[0], CL_DEVICE_REFERENCE_COUNT), 2);
  ok(clReleaseDevice(parts[0]));

  const auto smaller = split(parts[1], {CL_DEVICE_PARTITION_EQUALLY, 1, 0});
  ASSERT_EQ(smaller.size(), 3);
  EXPECT_EQ(info<cl_device_id>(clGetDeviceInfo, smaller[2], CL_DEVICE_PARENT_DEVICE), parts[1]);
}

TEST_P(SubDevices, TakeTurnsOnOneBuffer) {
  const auto halves = split(device, {CL_DEVICE_PARTITION_EQUALLY, 2, 0});
  ASSERT_EQ(halves.size(), 2);
  const Context shared = make_context(halves);
  const Kernel kernel = make_kernel(
      build_program(shared, "kernel void k(global int* a, int digit) { *a = *a * 10 + digit; }"),
      "k");
  const Memory number = make_buffer(shared, Ints{0});
  for (const int digit : {1, 2}) {
    const Queue half = make_queue(shared, halves.at(digit - 1));
    EXPECT_EQ(info<cl_device_id>(clGetCommandQueueInfo, half, CL_QUEUE_DEVICE),
              halves.at(digit - 1));
    set_args(kernel, number, digit);
    launch(half, kernel, {1});
    EXPECT_THAT(read<cl_int>(half, number), ElementsAre(digit == 1 ? 1 : 12));
  }
}

}  // namespace
}  // namespace vcl::test
