// shoc-stencil2d: gives the algorithm of stencil.hpp its data, and checks what comes back.
#include <fmt/core.h>

#include <stdexcept>

#include "shoc-ports/common/compare.hpp"
#include "shoc-ports/common/files.hpp"
#include "shoc-ports/common/harness.hpp"
#include "shoc-ports/stencil2d/reference.hpp"
#include "shoc-ports/stencil2d/stencil.hpp"

namespace shoc {
namespace {

constexpr const char* program = "shoc-stencil2d";
constexpr double flops_per_cell = 11;  // as SHOC counts them

std::size_t cells_of(const StencilFlags& flags) {
  return static_cast<std::size_t>(flags.rows) * flags.cols;
}

std::vector<float> read_matrix(const StencilFlags& flags) {
  if (flags.input.empty()) return {};
  const std::size_t needed = cells_of(flags) * sizeof(float);
  return read_floats(flags.input, needed, [&](std::size_t bytes) {
    if (bytes == needed) return;
    throw std::runtime_error(fmt::format("{} has {} bytes, but {} rows of {} float32 need {}",
                                         flags.input.string(), bytes, flags.rows, flags.cols,
                                         needed));
  });
}

template <class T>
class StencilBenchmark final : public Benchmark {
 public:
  StencilBenchmark(const StencilFlags& flags, const std::vector<float>& input)
      : flags_(flags), initial_(initial_matrix(flags, input)), plan_(plan_stencil<T>(flags)) {}

  [[nodiscard]] std::vector<Fact> problem() const override {
    return {{"rows", flags_.rows},
            {"cols", flags_.cols},
            {"parts", plan_.parts},
            {"halo", flags_.halo}};
  }

  [[nodiscard]] double flops_per_iteration() const override {
    return flops_per_cell * (flags_.rows - 2) * (flags_.cols - 2);
  }

  Timing run(int iterations, app::Progress& progress) override {
    matrix_ = initial_;
    return run_stencil(plan_, matrix_, iterations, progress);
  }

  [[nodiscard]] Fault check() override {
    if (expected_.empty()) expected_ = stencil_on_host(initial_, flags_);
    const double scale = std::max(peak<T>(initial_), peak<T>(expected_));
    // Errors of either sign add up as the square root of their number.
    const auto cell =
        first_difference<T>(matrix_, expected_, scale, 16 * std::sqrt(flags_.iterations));
    if (!cell) return {};
    return fmt::format("row {}, column {} is {}, and should be {}", *cell / flags_.cols,
                       *cell % flags_.cols, matrix_[*cell], expected_[*cell]);
  }

  [[nodiscard]] std::vector<float> output() const override {
    return {matrix_.begin(), matrix_.end()};
  }

 private:
  static std::vector<T> initial_matrix(const StencilFlags& flags, const std::vector<float>& input) {
    const double copies = flags.check ? 4 : 3;  // the first state, two that alternate, the host's
    app::require_host_memory(copies * sizeof(T) * flags.rows * flags.cols);
    if (input.empty()) return random_values<T>(cells_of(flags), flags.seed);
    return {input.begin(), input.end()};
  }

  StencilFlags flags_;
  std::vector<T> initial_;
  StencilPlan plan_;
  std::vector<T> matrix_;
  std::vector<T> expected_;
};

int run_program(const StencilFlags& flags) {
  const std::vector<float> input = read_matrix(flags);
  return run_benchmarks(program, flags, make_benchmark<StencilBenchmark>(flags, input));
}

}  // namespace
}  // namespace shoc

int main(int argc, char** argv) {
  return app::guarded(shoc::program,
                      [&] { return shoc::run_program(shoc::parse_stencil_flags(argc, argv)); });
}
