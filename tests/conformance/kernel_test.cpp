#include <array>

#include "tests/conformance/fixture.hpp"

namespace vcl::test {
namespace {

using Kernels = Conformance;
ON_EACH_DRIVER(Kernels);

TEST_P(Kernels, TakeEveryKindOfArgument) {
  struct Mixed {
    cl_char small;
    cl_long large;
    cl_short last;
  };
  const Kernel kernel = kernel_from(R"(
      typedef struct { char small; long large; short last; } Mixed;
      typedef ushort count;
      enum Colour { red, green };
      kernel void k(global long* out, char a, Mixed b, int3 c, count d, enum Colour e, double f,
                    constant int* g, local long* h, global int* none) {
        h[1] = b.large;
        long all[] = {a, b.small, h[1], b.last, c.z, d, e, f, *g, none == 0};
        for (int i = 0; i < 10; ++i) out[i] = all[i];
      })");
  const Memory out = make_buffer(context, 10 * sizeof(cl_long));
  const Memory nine = make_buffer(context, Ints{9}, CL_MEM_READ_ONLY);
  set_args(kernel, out, cl_char{-1}, Mixed{2, 1L << 40, 4}, cl_int3{{0, 0, 5}}, cl_ushort{6}, 1,
           8.0, nine, Local{16}, cl_mem{});
  launch(queue, kernel, {1});
  EXPECT_THAT(read<cl_long>(queue, out), ElementsAre(-1, 2, 1L << 40, 4, 5, 6, 1, 8, 9, 1));
}

TEST_P(Kernels, DescribeTheirArguments) {
  const Kernel kernel = kernel_from(
      "kernel void k(global const float4* restrict in, local volatile uint* shared, write_only "
      "image2d_t picture, unsigned short n) {}",
      "-cl-kernel-arg-info");
  const auto argument = [&](cl_uint index) {
    return std::tuple(
        info<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME),
        info<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME),
        info<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
        info<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER),
        info<cl_bitfield>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER));
  };
  using Facts = decltype(argument(0));
  EXPECT_EQ(argument(0),
            Facts("in", "float4*", CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ACCESS_NONE,
                  CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
  EXPECT_EQ(argument(1), Facts("shared", "uint*", CL_KERNEL_ARG_ADDRESS_LOCAL,
                               CL_KERNEL_ARG_ACCESS_NONE, CL_KERNEL_ARG_TYPE_VOLATILE));
  EXPECT_EQ(argument(2), Facts("picture", "image2d_t", CL_KERNEL_ARG_ADDRESS_GLOBAL,
                               CL_KERNEL_ARG_ACCESS_WRITE_ONLY, 0));
  EXPECT_EQ(argument(3),
            Facts("n", "ushort", CL_KERNEL_ARG_ADDRESS_PRIVATE, CL_KERNEL_ARG_ACCESS_NONE, 0));
}

TEST_P(Kernels, DescribeTheirWorkGroups) {
  const Kernel kernel = kernel_from(
      "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void k(local int* a) { *a = 1; }");
  using Sizes = std::array<std::size_t, 3>;
  EXPECT_EQ(
      info<Sizes>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE),
      (Sizes{4, 2, 1}));
  EXPECT_GE(info<std::size_t>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE),
            8);
  EXPECT_EQ(info<std::string>(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME), "k");
  set_args(kernel, Local{1000});
  EXPECT_GE(info<cl_ulong>(clGetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE),
            1000);
}

TEST_P(Kernels, SeeTheirOffsetsAndSizes) {
  const Kernel kernel = kernel_from(R"(kernel void k(global int* out) {
        if (get_global_id(0) + get_global_id(1) + get_global_id(2) != 7 + 8 + 9) return;
        for (int d = 0; d < 3; ++d) out[d] = get_global_offset(d) * 100 + get_global_size(d) * 10 + get_local_size(d);
      })");
  const Memory out = make_buffer(context, Ints(3));
  set_args(kernel, out);
  const std::array<std::size_t, 3> offset{7, 8, 9};
  const std::array<std::size_t, 3> global{2, 6, 4};
  const std::array<std::size_t, 3> local{1, 3, 2};
  ok(clEnqueueNDRangeKernel(queue, kernel, 3, offset.data(), global.data(), local.data(), 0,
                            nullptr, nullptr));
  EXPECT_THAT(read<cl_int>(queue, out), ElementsAre(721, 863, 942));
}

TEST_P(Kernels, AreClonedWithTheirArguments) {
  SKIP_NATIVE("oclgrind", "is OpenCL 1.2");
  Kernel original =
      kernel_from("kernel void k(global int* a, int digit) { *a = *a * 10 + digit; }");
  const Memory number = make_buffer(context, Ints{0});
  set_args(original, number, 1);
  const Kernel clone = own(clCloneKernel(original, Checked()));
  set_args(original, number, 2);
  launch(queue, original, {1});
  original = {};
  launch(queue, clone, {1});
  EXPECT_THAT(read<cl_int>(queue, number), ElementsAre(21));
}

TEST_P(Kernels, AreAllMadeAtOnce) {
  const Program program =
      build_program(context, "kernel void a() {} void helper() {} kernel void b(int n) {}");
  std::array<cl_kernel, 3> kernels{};
  cl_uint count = 0;
  ok(clCreateKernelsInProgram(program, kernels.size(), kernels.data(), &count));
  std::vector<std::string> names(count);
  for (cl_uint i = 0; i < count; ++i)
    names[i] = info<std::string>(clGetKernelInfo, own(kernels.at(i)), CL_KERNEL_FUNCTION_NAME);
  EXPECT_THAT(names, testing::UnorderedElementsAre("a", "b"));
}

TEST_P(Kernels, OverNothingCompleteAndDoNothing) {
  SKIP_ON("oclgrind", "is OpenCL 1.2");
  const Kernel kernel = kernel_from("kernel void k(global int* a) { *a = 1; }");
  const Memory untouched = make_buffer(context, Ints{0});
  set_args(kernel, untouched);
  const Event event = launch(queue, kernel, {4, 0});
  ok(clWaitForEvents(1, event.list()));
  EXPECT_THAT(read<cl_int>(queue, untouched), ElementsAre(0));
}

}  // namespace
}  // namespace vcl::test
