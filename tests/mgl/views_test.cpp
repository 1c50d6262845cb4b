// Blocks of a matrix, images, and tasks that call a library.
#include <CL/cl.h>

#include "tests/mgl/placed.hpp"

namespace MGL::test {
namespace {

using Views = Placed;

TEST_P(Views, BlocksAndLibrariesWorkOnDataWhereItLies) {
  const Array<unsigned> matrix(count_to(6 * 4));
  const Block left(matrix, 6, {1, 1, 2, 3});
  const Block right(matrix, 6, {3, 1, 2, 3});
  Gate gate;
  const Task held = RunOnHost(gate.wait(), inout(left));
  EXPECT_EQ(growth(&Statistics::bytes_to_devices,
                   [&] { MGL::Run(kernel("add"), 6, inout(right), 100).Finish(); }),
            24U);
  gate.open();

  const auto copy = [](cl_command_queue queue, cl_mem from, cl_mem to) {
    EXPECT_EQ(clEnqueueCopyBuffer(queue, from, to, 0, 0, 16, 0, nullptr, nullptr), CL_SUCCESS);
  };
  EXPECT_EQ(growth(&Statistics::bytes_to_host,
                   [&] {
                     RunOnDevice({.set = 1}, copy, in(right), inout(left));
                     MGL::Run({.set = 0}, kernel("add"), 6, inout(left), 1000).Finish();
                   }),
            0U);
  EXPECT_THAT(matrix.Slice(6, 18).Read(), ElementsAre(6, 1109, 1110, 109, 110, 11, 12, 1115, 1116,
                                                      115, 116, 17, 18, 1019, 1020, 121, 122, 23));

  const Task failing = RunOnDevice(
      [](cl_command_queue, cl_mem) { throw std::runtime_error("no plan"); }, inout(left));
  expect_error([&] { failing.Finish(); }, ERROR_HOST, {"task 'library'", "no plan"});
  expect_error([&] { Block(matrix, 6, {5, 0, 2, 1}); }, ERROR_RANGE, {"out of bounds"});
  expect_error([&] { Block(matrix, 6, {0, 2, 2, 3}); }, ERROR_RANGE, {"out of bounds"});
}

TEST_P(Views, ImagesAndSamplersAreArguments) {
  const Kernel between(R"(
    kernel void between(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
      int2 at = (int2)(get_global_id(0), get_global_id(1));
      write_imagef(to, at, read_imagef(from, sampler, convert_float2(at) + (float2)(1, 0.5f)));
    })",
                       "between");
  const Array<float> from(std::vector<float>{0, 2, 4, 10, 20, 40});
  const Array<float> to(std::vector<float>(6, -1));
  MGL::Run(between, {3, 1}, in(Image(from, {3, 2})), Sampler({.linear = true}),
           out(Image(to, {3, 2})));
  EXPECT_THAT(to.Read(), ElementsAre(1, 3, 4, -1, -1, -1));

  expect_error([&] { MGL::Run(between, {3, 2}, in(from), Sampler(), out(Image(to, {3, 2}))); },
               ERROR_ARGUMENT, {"argument 0", "needs an Image"});
  expect_error(
      [&] { MGL::Run(between, {3, 2}, in(Image(from, {6})), Sampler(), out(Image(to, {3, 2}))); },
      ERROR_ARGUMENT, {"image1d_t"});
  expect_error([&] { Image(from, {3, 3}); }, ERROR_RANGE, {"6 elements"});
}

INSTANTIATE_TEST_SUITE_P(, Views, testing::Values(Place::two_devices, Place::three_nodes),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace MGL::test
