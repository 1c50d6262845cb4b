// The ports' kernels, and the user's copies of SHOC's, on native drivers.
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "tests/shoc/ports.hpp"

namespace vcl::test {
namespace {

using testing::HasSubstr;

// Keeps the contract of SHOC's stencil kernel, of which the repository has no copy: the matrix is
// as wide as the launch and its ring, rounded up to `alignment`, and a work-item takes LROWS rows.
constexpr const char* stencil_like_shocs = R"(
kernel void StencilKernel(global float* in, global float* out, int alignment, float center,
                          float cardinal, float diagonal, local float* unused) {
  const int pitch = (get_global_size(1) + 1 + alignment) / alignment * alignment;
  for (int row = 1; row <= LROWS; ++row) {
    const int i = (get_group_id(0) * LROWS + row) * pitch + get_global_id(1) + 1;
    out[i] = FLAW center * in[i] + cardinal * (in[i-1] + in[i+1] + in[i-pitch] + in[i+pitch]) +
             diagonal * (in[i-pitch-1] + in[i-pitch+1] + in[i+pitch-1] + in[i+pitch+1]);
  }
})";

TEST_F(Ports, StencilIsRightForSeededShapesPartsAndHalos) {
  std::mt19937 random(6);
  const auto from = [&](int least, int most) { return least + random() % (most - least + 1); };
  for (int i = 0; i < 16; ++i) {
    expect_right_stencil(
        {static_cast<int>(from(3, 24)),
         static_cast<int>(from(3, 24)),
         static_cast<int>(from(0, 9)),
         {i % 2 == 0 ? "--split=stripes" : "--split=blocks",
          "--parts=" + std::to_string(from(1, 30)), "--halo=" + std::to_string(from(1, 5))}});
  }
}

TEST_F(Ports, BothAreRightInDoublePrecision) {
  expect_right_fft(3, {"--precision=double"});
  expect_right_stencil({9, 1003, 3, {"--precision=double"}});
}

// Oclgrind reports any access out of bounds, and any race, on stderr.
TEST_F(Ports, TheKernelsAreCleanUnderOclgrind) {
  environment_ = merged(driver_environment({oclgrind()}, scratch_), {{"OCLGRIND_DATA_RACES", "1"}});
  expect_right_fft(2);
  expect_right_stencil({7, 33, 3, {"--parts=2"}});
}

TEST_F(Ports, ValuesThatAreNotFiniteSpreadAndAreNoFault) {
  Floats values = random_floats(2048);
  values[100] = NAN;
  values[200] = INFINITY;
  EXPECT_EQ(fft({"--input", write_input(values), "--output", output_}).status, 0);
  EXPECT_FALSE(std::isfinite(read_output().at(0)));
  EXPECT_TRUE(std::isfinite(read_output().at(1024)));

  const Outcome outcome = stencil({"--input", write_input(values), "--output", output_, "--rows=32",
                                   "--cols=64", "--iterations=2"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_TRUE(std::isnan(read_output().at(102)));
  EXPECT_TRUE(std::isfinite(read_output().at(103)));
}

TEST_F(Ports, AKernelFileWithAByteOrderMarkAndCrlfRunsAtAnySize) {
  std::string text = "\xEF\xBB\xBF#define FLAW\r\n";
  for (const char letter : std::string_view(stencil_like_shocs)) {
    text += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  const std::string file = scratch_.write("their kernel.cl", text + "// no newline");
  expect_right_stencil({45, 33, 3, {"--shoc-kernel", file, "--parts=2"}});
  expect_right_stencil({6, 3, 3, {"--shoc-kernel", file}});
}

TEST_F(Ports, AWrongStencilIsNamedAndWritesNoOutput) {
  const std::string file =
      scratch_.write("wrong.cl", std::string("#define FLAW 1.001f *\n") + stencil_like_shocs);
  const Outcome outcome = stencil(
      {"--shoc-kernel", file, "--rows=10", "--cols=10", "--iterations=1", "--output", output_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("wrong result in single precision, pass 1/1: row 1, column"));
  EXPECT_THAT(outcome.out, HasSubstr("failed"));
  EXPECT_FALSE(std::filesystem::exists(output_));
}

TEST_F(Ports, AWrongFftIsCaughtByTheHostOrByTheDevice) {
  const auto run_with = [&](const std::string& check, Flags flags) {
    const std::string text = R"(
      kernel void fft1D_512(global float2* rows) {}
      kernel void ifft1D_512(global float2* rows) {}
      kernel void chk1D_512(global float2* rows, int points, global int* failed) {)" +
                             check + "}";
    flags.insert(flags.end(),
                 {"--precision=single", "--shoc-kernel", scratch_.write("k.cl", text)});
    const Outcome outcome = fft(flags);
    EXPECT_EQ(outcome.status, 1) << outcome;
    return outcome.err;
  };
  EXPECT_THAT(run_with("", {}), HasSubstr("on device 0, the real part of row 0, point 0 is"));
  EXPECT_THAT(run_with("", {"--input", write_input(random_floats(1024))}), HasSubstr("row 0"));
  EXPECT_THAT(run_with("*failed = 1;", {}), HasSubstr("two halves differ"));
}

TEST_F(Ports, ShocsOwnKernelFilesPass) {
  const char* checkout = std::getenv("SHOC_SOURCE");
  if (checkout == nullptr) GTEST_SKIP() << "set SHOC_SOURCE to a checkout of SHOC";
  const std::string flag = std::string("--shoc-kernel=") + checkout + "/src/opencl/level1/";
  const Cluster cluster(3);
  use(cluster);
  expect_right_fft(7, {flag + "fft/fft.cl"});
  EXPECT_EQ(fft({flag + "fft/fft.cl", "--passes=1"}).status, 0);
  const std::string kernel = flag + "stencil2d/stencil2d.cl";
  expect_right_stencil({3, 3, 2, {kernel}});
  expect_right_stencil({61, 1023, 5, {kernel, "--halo=2"}});
  expect_right_stencil({37, 53, 6, {kernel, "--split=blocks", "--parts=6", "--precision=double"}});
}

}  // namespace
}  // namespace vcl::test
