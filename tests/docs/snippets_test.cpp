// Code from the manual that is in no example and no other test.
#include <algorithm>
#include <iostream>
#include <mgl/mgl.hpp>

#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using Snippets = OnTwoDevices;

TEST_F(Snippets, TheReadmesTask) {
  const MGL::Kernel saxpy(R"(
    kernel void saxpy(float a, global const float* x, global float* y) {
      y[get_global_id(0)] += a * x[get_global_id(0)];
    })",
                          "saxpy");

  std::vector<float> xs(1000, 1), ys(1000, 2);
  MGL::Array x(xs), y(ys);
  MGL::Run(saxpy, y.size(), 3.0f, in(x), inout(y));
  y.Sync();
  EXPECT_THAT(ys, testing::Each(5));
}

struct Ring : MGL::ScatterHandler {
  Ring(int parts, std::size_t bytes) : ScatterHandler(parts), run(bytes) {}
  std::size_t GetSubTaskSize(int) const override { return 4 + run; }
  MGL::Grid GetSubTaskGlobalDim(int) const override { return run / 4; }
  MGL::Segment GetReadSegment(int part) const override { return {part * run, 4, run}; }
  MGL::Segment GetWriteSegment(int part) const override { return GetReadSegment(part); }
  int GetNumBoundaries(int) const override { return 1; }
  MGL::Boundary GetBoundary(int part, int) const override {
    const int left = (part + GetNumSubTasks() - 1) % GetNumSubTasks();
    return {{(left + 1) * run - 4, 0, 4}, left};
  }
  std::size_t run;
};

TEST_F(Snippets, TheRing) {
  const Kernel turn(
      "kernel void turn(global uint* from, global uint* to) {"
      "  to[get_global_id(0) + 1] = from[get_global_id(0)];"
      "}",
      "turn");
  const Array from(count_to(6));
  const Array<unsigned> to(6);
  Scatter(turn, in(from, Ring(3, 8)), out(to, Ring(3, 8)));
  EXPECT_THAT(to.Read(), ElementsAre(5, 0, 1, 2, 3, 4));
}

TEST(Tutorial, ATaskWithOptions) {
  using namespace vcl::test;
  const Scratch scratch;
  export_environment(merged(driver_environment({PACED_DRIVER}, scratch),
                            {{"PACED_NS_PER_ITEM", "0,0"}, {"PACED_TYPE", "cpu,gpu"}}));
  const Kernel kernel(
      "kernel void f(global float* image, global float* result, local float* tile) {"
      "  result[get_global_id(0)] = image[0] + get_local_size(1);"
      "}",
      "f");
  const int width = 32;
  const int height = 16;
  const Array image(std::vector{1.0F});
  const Array<float> result(width);
  const Task load = RunOnHost([] {});

  MGL::Task blur = MGL::Run({.name = "blur", .after = {load}, .device_type = MGL::DEVICE_GPU},
                            kernel, MGL::Grid(width, height).Local(16, 16), in(image), out(result),
                            MGL::LocalMemory<float>(18 * 18));
  blur.Finish();
  EXPECT_EQ(blur.GetProfile().executions.at(0).device, 1);
  EXPECT_THAT(result.Read(), testing::Each(17));
  Context::Destroy();
}

TEST(Scheduling, WishesEstimatesAndAPolicy) {
  using namespace vcl::test;
  const Scratch scratch;
  export_environment(merged(driver_environment({PACED_DRIVER}, scratch),
                            {{"PACED_NS_PER_ITEM", "0,0"}, {"PACED_TYPE", "cpu,gpu"}}));
  struct LeastTraffic : MGL::Policy {
    std::optional<std::size_t> Choose(const MGL::ReadyTask&,
                                      std::span<const MGL::Candidate> all) override {
      return std::ranges::min_element(all, {}, &MGL::Candidate::transfer) - all.begin();
    }
  };
  MGL::Context::CreateContext({.policy = std::make_shared<LeastTraffic>()});

  const char* source =
      "kernel void solve(global float* x) { x[get_global_id(0)] += 1; }"
      "kernel void scale(global float* x, float by) { x[get_global_id(0)] *= by; }"
      "kernel void blur(global float* a, global float* b) { b[0] = a[0]; }";
  const Kernel solve(source, "solve");
  const Kernel scale(source, "scale");
  const Kernel blur(source, "blur");
  const std::size_t n = 8;
  const Array x(std::vector(n, 1.0F));
  const Array a(std::vector(n, 1.0F));
  const Array<float> b(n);
  const LinearScatter tiles(n, sizeof(float));

  testing::internal::CaptureStdout();
  MGL::Run({.priority = 1, .require = {.type = MGL::DEVICE_GPU}}, solve, n, inout(x));

  MGL::ScatterTask step(blur, {in(a, tiles), out(b, tiles)});
  std::cout << MGL::Context::GetEstimate(step).reason << '\n';
  EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr("device"));

  MGL::RunEither(
      scale, x.size(),
      [](std::span<float> xs, float by) {
        for (float& v : xs) v *= by;
      },
      inout(x), 2.0f);
  EXPECT_THAT(x.Read(), testing::Each(4));
  Context::Destroy();
}

TEST(Manual, ProgramsPrintTheirResults) {
  using namespace vcl::test;
  const Scratch scratch;
  const auto output_of = [&](const char* program) {
    const Outcome outcome = run({{build_path(program)}, driver_environment({pocl()}, scratch)});
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  };
  EXPECT_EQ(output_of("tests/bin/docs-directives"),
            "pull 4.0e-10\nwarped 2.25 1.5 0 1\ntwice 7\nsaved 4\nrelaxed 4.0\n");
  EXPECT_EQ(output_of("examples/words"), "more 2\nnodes 1\nspeed 1\nthe 4\n");
  EXPECT_EQ(output_of("examples/many"),
            "after 10 years: 162.89\n0 failed; the last gives 180.61\n101 122 102 149 103 181 \n");
}

}  // namespace
}  // namespace MGL::test
