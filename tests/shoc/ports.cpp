#include "tests/shoc/ports.hpp"

#include <array>
#include <complex>
#include <cstring>
#include <filesystem>
#include <numbers>
#include <random>

namespace vcl::test {
namespace {

Floats fourier_sums(const Floats& signal) {
  std::array<std::complex<double>, 512> turn;
  for (int i = 0; i < 512; ++i) turn[i] = std::polar(1.0, -2 * std::numbers::pi * i / 512);
  Floats spectrum;
  for (std::size_t point = 0; point < signal.size() / 2; ++point) {
    const float* row = &signal[point / 512 * 1024];
    std::complex<double> sum;
    for (std::size_t n = 0; n < 512; ++n) {
      sum += std::complex<double>(row[2 * n], row[2 * n + 1]) * turn[point * n % 512];
    }
    spectrum.insert(spectrum.end(),
                    {static_cast<float>(sum.real()), static_cast<float>(sum.imag())});
  }
  return spectrum;
}

Floats weighted_sums(Floats matrix, const StencilCase& problem) {
  constexpr std::array by_distance{0.5, 0.175, -0.0625};
  for (int step = 0; step < problem.steps; ++step) {
    const Floats before = matrix;
    for (int y = 1; y < problem.rows - 1; ++y) {
      for (int x = 1; x < problem.cols - 1; ++x) {
        double sum = 0;
        for (int i = 0; i < 9; ++i) {
          const auto [dy, dx] = std::pair(i / 3 - 1, i % 3 - 1);
          sum += by_distance[dx * dx + dy * dy] * before[(y + dy) * problem.cols + x + dx];
        }
        matrix[y * problem.cols + x] = static_cast<float>(sum);
      }
    }
  }
  return matrix;
}

void expect_close(const Floats& found, const Floats& expected, double tolerance) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    ASSERT_NEAR(found[i], expected[i], tolerance) << "at " << i;
  }
}

}  // namespace

Floats random_floats(std::size_t count) {
  std::mt19937 random(count);
  Floats values(count);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
  return values;
}

void Ports::expect_right_fft(int rows, Flags flags) const {
  SCOPED_TRACE(testing::Message() << rows << " rows " << testing::PrintToString(flags));
  const Floats signal = random_floats(rows * 1024);
  flags.insert(flags.end(), {"--input", write_input(signal), "--output", output_});
  const Outcome outcome = fft(flags);
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  expect_close(read_output(), fourier_sums(signal), 5e-5);
}

void Ports::expect_right_stencil(const StencilCase& problem) const {
  const Floats matrix = random_floats(problem.rows * problem.cols);
  Flags flags = problem.flags;
  flags.insert(flags.end(),
               {"--rows", std::to_string(problem.rows), "--cols", std::to_string(problem.cols),
                "--iterations", std::to_string(problem.steps), "--weights", "0.5,0.175,-0.0625",
                "--input", write_input(matrix), "--output", output_});
  SCOPED_TRACE(testing::PrintToString(flags));
  const Outcome outcome = stencil(flags);
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  expect_close(read_output(), weighted_sums(matrix, problem), 2e-6);
}

std::string Ports::write_input(const Floats& values) const {
  std::filesystem::remove(output_);
  return scratch_.write(
      "in put.f32", {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
}

Floats Ports::read_output() const {
  const std::string bytes = read_file(output_);
  Floats values(bytes.size() / sizeof(float));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(float));
  return values;
}

Outcome Ports::run_port(const std::string& name, Flags flags) const {
  flags.insert(flags.begin(), build_path("bin/" + name));
  return run({.argv = flags, .environment = environment_});
}

}  // namespace vcl::test
