#include <numeric>

#include "tests/drivers/support.hpp"

namespace vcl::test {
namespace {

using Extensions = OnEachNewerDriver;
INSTANTIATE_TEST_SUITE_P(On, Extensions, newer_drivers, by_driver);

/// The answers of `clinfo --raw` for the first device, by the names of the queries.
std::map<std::string, std::string> answers(const Environment& environment) {
  std::map<std::string, std::string> found;
  for (const std::string& line : lines_of(run({{"clinfo", "--raw"}, environment}).out)) {
    std::istringstream words(line);
    std::string device;
    std::string name;
    if (words >> device >> name && device.ends_with("/0]"))
      std::getline(words >> std::ws, found[name]);
  }
  return found;
}

TEST_P(Extensions, AreShownWithTheirQueriesOrHaveTheirReasonInTheManual) {
  const Cluster cluster(plain(1, node_with(GetParam())));
  auto native = answers(natively(GetParam(), scratch));
  auto seen = answers(cluster.client_environment());
  const std::string manual = read_file(source_path("docs/compatibility.md"));
  const std::string hidden = manual.substr(manual.find("| extension | why |"));

  const auto names = text::split(native["CL_DEVICE_EXTENSIONS"], " ");
  ASSERT_GT(names.size(), 20U);
  for (const std::string_view name : names) {
    const std::string word(name);
    const bool is_shown =
        (seen["CL_DEVICE_EXTENSIONS"] + ' ').find(word + ' ') != std::string::npos;
    const bool has_reason = hidden.find('`' + word + '`') != std::string::npos;
    EXPECT_NE(is_shown, has_reason) << word;
  }
  for (const char* name : {"CL_DEVICE_IL_VERSION", "CL_DEVICE_MAX_NUM_SUB_GROUPS",
                           "CL_DEVICE_SUB_GROUP_SIZES_INTEL", "CL_DEVICE_IMAGE_PITCH_ALIGNMENT"}) {
    EXPECT_EQ(seen.at(name), native.at(name)) << name;
  }
}

TEST_P(Extensions, SubGroupsAreAsTheirQueriesSay) {
  Rig rig(plain(1, node_with(GetParam())));
  const Program program = build_program(rig.context, R"(
      kernel void total(global ulong* p) {
        p[get_global_id(0)] = sub_group_reduce_add(3) + 1000 * get_num_sub_groups();
      })",
                                        "-cl-std=CL3.0");
  const Kernel total = make_kernel(program, "total");
  const std::size_t group = 64;
  const auto ask = [&](cl_kernel_sub_group_info name) {
    return info<std::size_t>(clGetKernelSubGroupInfo, total, rig.all[0], name, sizeof group,
                             &group);
  };
  const std::size_t size = ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
  const std::size_t count = ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE);
  EXPECT_EQ(size * count, group);

  const Memory buffer = make_buffer(rig.context, 2 * group * sizeof(cl_ulong));
  set_args(total, buffer);
  const std::size_t global = 2 * group;
  ok(clEnqueueNDRangeKernel(rig.queues[0], total, 1, nullptr, &global, &group, 0, nullptr,
                            nullptr));
  EXPECT_THAT(read<cl_ulong>(rig.queues[0], buffer), Each((3 * size) + (1000 * count)));
}

using PoclsExtensions = NewerDrivers;

TEST_F(PoclsExtensions, FloatAtomicsHaveTheirQueryAndAdd) {
  Rig rig(plain(1, node_with("pocl")));
  constexpr cl_device_info single_capabilities = 0x4231;
  constexpr cl_bitfield global_add = 2;
  EXPECT_NE(info<cl_bitfield>(clGetDeviceInfo, rig.all[0], single_capabilities) & global_add, 0U);
  const Program program = build_program(
      rig.context, "kernel void k(global atomic_float* p) { atomic_fetch_add(p, 0.5f); }",
      "-cl-std=CL3.0");
  const Kernel kernel = make_kernel(program, "k");
  const Memory sum = make_buffer<float>(rig.context, {0});
  set_args(kernel, sum);
  launch(rig.queues[0], kernel, {64});
  EXPECT_THAT(read<float>(rig.queues[0], sum), ElementsAre(32));
}

using IntelsExtensions = NewerDrivers;

TEST_F(IntelsExtensions, AKernelTellsTheSizeThatItRequiresOfSubGroups) {
  Rig rig(plain(1, node_with("intel")));
  const Program program = build_program(
      rig.context,
      "kernel __attribute__((intel_reqd_sub_group_size(8))) void k(global int* p) { *p = 1; }");
  const Kernel kernel = make_kernel(program, "k");
  EXPECT_EQ(info<std::size_t>(clGetKernelSubGroupInfo, kernel, rig.all[0],
                              CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, nullptr),
            8U);
  EXPECT_EQ(
      info<cl_ulong>(clGetKernelWorkGroupInfo, kernel, rig.all[0], CL_KERNEL_SPILL_MEM_SIZE_INTEL),
      0U);
}

TEST_F(PoclsExtensions, TheQueriesOfSpirVGiveStrings) {
  Rig rig(plain(1, node_with("pocl")));
  constexpr cl_device_info instruction_sets = 0x12B9;
  EXPECT_THAT(info_list<const char*>(clGetDeviceInfo, rig.all[0], instruction_sets),
              testing::Contains(testing::StrEq("OpenCL.std")));
}

TEST_F(IntelsExtensions, TheSuggestedLocalSizeIsTheOneThatALaunchGets) {
  Rig rig(plain(1, node_with("intel")));
  const Program program = build_program(rig.context, R"(
      kernel void k(global ulong* p, read_only image2d_t unused, local int* spare) {
        if (get_global_id(0) + get_global_id(1) == 0) vstore2((ulong2)(get_local_size(0), get_local_size(1)), 0, p);
      })");
  const Kernel kernel = make_kernel(program, "k");
  const std::vector<std::size_t> global{1200, 30};
  std::vector<std::size_t> local(2);
  const auto suggest = [&] {
    return EXTENSION(clGetKernelSuggestedLocalWorkSizeKHR)(rig.queues[0], kernel, 2, nullptr,
                                                           global.data(), local.data());
  };
  EXPECT_CL(suggest(), CL_INVALID_KERNEL_ARGS);
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const Memory image = own(clCreateImage2D(rig.context, 0, &format, 8, 8, 0, nullptr, Checked()));
  const Memory sizes = make_buffer(rig.context, 2 * sizeof(cl_ulong));
  set_args(kernel, sizes, image, Local{64});
  ok(suggest());
  launch(rig.queues[0], kernel, global);
  EXPECT_EQ(read<std::size_t>(rig.queues[0], sizes), local);
}

TEST_F(IntelsExtensions, AnImageOverABufferSharesItsBytesAcrossNodes) {
  NodeSpec through_driver = node_with("intel");
  through_driver.environment = staged.environment;
  Rig rig({.nodes = {node_with("intel"), through_driver}});
  const std::size_t pitch =
      info<cl_uint>(clGetDeviceInfo, rig.all[0], CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
  std::vector<cl_uint> words(1024 + (3 * pitch));
  std::iota(words.begin(), words.end(), 0U);
  const Memory whole = make_buffer(rig.context, words);
  const Memory buffer = make_sub_buffer(whole, 4096, 12 * pitch);
  const cl_image_format format{CL_R, CL_UNSIGNED_INT32};
  cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 5, 3};
  description.buffer = buffer;
  description.image_row_pitch = (4 * pitch) - 4;
  EXPECT_CL(error_of(clCreateImage, rig.context, 0, &format, &description, nullptr),
            CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  description.image_row_pitch = 4 * pitch;
  const Memory image =
      own(clCreateImage(rig.context, 0, &format, &description, nullptr, Checked()));

  const Program program = build_program(rig.context, R"(
      kernel void k(read_write image2d_t image) {
        const int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(image, at, read_imageui(image, at) + 10000);
      })",
                                        "-cl-std=CL3.0");
  const Kernel kernel = make_kernel(program, "k");
  set_args(kernel, image);
  const Event first = launch(rig.queues[0], kernel, {5, 3});
  launch(rig.queues[1], kernel, {5, 3}, {first});
  const std::array<cl_uint, 4> seven{7};
  const std::array<std::size_t, 3> origin{1, 2, 0};
  const std::array<std::size_t, 3> region{2, 1, 1};
  ok(clEnqueueFillImage(rig.queues[1], image, seven.data(), origin.data(), region.data(), 0,
                        nullptr, nullptr));
  rig.finish();

  for (std::size_t i = 0; i < 15; ++i) words[1024 + (i / 5 * pitch) + (i % 5)] += 20000;
  words[1024 + (2 * pitch) + 1] = words[1024 + (2 * pitch) + 2] = 7;
  EXPECT_EQ(read<cl_uint>(rig.queues[0], whole), words);
}

TEST_F(IntelsExtensions, AnImageOverAnImageReadsItInAnotherOrder) {
  Rig rig(plain(1, node_with("intel")));
  std::vector<std::uint8_t> grey(4 * 4 * 4, 128);
  cl_image_format format{CL_RGBA, CL_UNORM_INT8};
  const Memory linear = own(
      clCreateImage2D(rig.context, CL_MEM_COPY_HOST_PTR, &format, 4, 4, 0, grey.data(), Checked()));
  cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, 4, 4};
  description.mem_object = linear;
  format.image_channel_order = CL_sRGBA;
  const Memory curved =
      own(clCreateImage(rig.context, CL_MEM_READ_ONLY, &format, &description, nullptr, Checked()));
  const Program program = build_program(rig.context, R"(
      kernel void k(read_only image2d_t image, global float* p) { *p = read_imagef(image, (int2)3).x; })");
  const Kernel kernel = make_kernel(program, "k");
  const Memory red = make_buffer(rig.context, sizeof(float));
  set_args(kernel, curved, red);
  launch(rig.queues[0], kernel, {1});
  EXPECT_NEAR(read<float>(rig.queues[0], red)[0], 0.216, 0.002);
}

TEST_F(IntelsExtensions, ADeviceIsPartitionedByTheNamesOfItsUnits) {
  Rig rig(plain(1, node_with("intel")));
  const std::array<cl_device_partition_property, 4> first_unit{
      CL_DEVICE_PARTITION_BY_NAMES_INTEL, 0, CL_PARTITION_BY_NAMES_LIST_END_INTEL, 0};
  cl_device_id part = nullptr;
  ok(clCreateSubDevices(rig.all[0], first_unit.data(), 1, &part, nullptr));
  EXPECT_EQ(info<cl_uint>(clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
  ok(clReleaseDevice(part));
}

}  // namespace
}  // namespace vcl::test
