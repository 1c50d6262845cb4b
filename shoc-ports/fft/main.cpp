// shoc-fft: gives the algorithms of fft.hpp their data, and checks what comes back.
#include <fmt/core.h>

#include <limits>
#include <stdexcept>

#include "shoc-ports/common/files.hpp"
#include "shoc-ports/common/harness.hpp"
#include "shoc-ports/fft/fft.hpp"
#include "shoc-ports/fft/reference.hpp"

namespace shoc {
namespace {

constexpr const char* program = "shoc-fft";
constexpr double flops_per_row = 5 * row_points * 9;  // 5 N log2 N, by convention

std::vector<float> read_rows(const FftFlags& flags) {
  return read_floats(flags.input, std::numeric_limits<std::size_t>::max(), [&](std::size_t bytes) {
    constexpr std::size_t row_bytes = row_values * sizeof(float);
    if (bytes > 0 && bytes % row_bytes == 0) return;
    throw std::runtime_error(
        fmt::format("{} has {} bytes, but must be rows of {} (512 pairs of float32); the next such "
                    "length is {}",
                    flags.input.string(), bytes, row_bytes, (bytes / row_bytes + 1) * row_bytes));
  });
}

/// What the two uses of the program share: a signal, and its spectrum according to the host.
template <class T>
class SignalBenchmark : public Benchmark {
 public:
  SignalBenchmark(const FftFlags& flags, std::vector<T> signal)
      : kernels_(fft_kernels<T>(flags)), signal_(std::move(signal)), quiet_(flags.quiet) {}

  [[nodiscard]] std::vector<Fact> problem() const override { return {{"rows", rows()}}; }

 protected:
  [[nodiscard]] const FftKernels& kernels() const { return kernels_; }
  [[nodiscard]] const std::vector<T>& signal() const { return signal_; }
  [[nodiscard]] std::size_t rows() const { return signal_.size() / row_values; }

  Fault compare(const std::vector<T>& spectrum, double transforms) {
    if (expected_.empty()) expected_ = fft_on_host<T>(signal_, !quiet_);
    return compare_spectra<T>(spectrum, expected_, transforms);
  }

 private:
  FftKernels kernels_;
  std::vector<T> signal_;
  std::vector<T> expected_;
  bool quiet_;
};

/// Forward, inverse and check, over and over, on generated data.
template <class T>
class RoundTrips final : public SignalBenchmark<T> {
 public:
  explicit RoundTrips(const FftFlags& flags) : SignalBenchmark<T>(flags, equal_halves(flags)) {}

  [[nodiscard]] double flops_per_iteration() const override {
    return 2 * flops_per_row * this->rows();
  }

  [[nodiscard]] int warmup_iterations() const override {
    return static_cast<int>(MGL::Context::GetDevices().size());
  }

  Timing run(int iterations, app::Progress& progress) override {
    last_ = {};  // frees the devices' memory
    last_ = run_fft(this->kernels(), this->signal(), iterations, progress);
    return last_.timing;
  }

  // A copy that still has the right spectrum has come through all its round trips.
  [[nodiscard]] Fault check() override {
    if (last_.failed) return "a device found that the signal's two halves differ";
    for (int number = 0; const FftSet<T>& set : last_.sets) {
      const Fault fault = this->compare(set.spectrum(), 2.0 * set.iterations() + 1);
      if (fault) return fmt::format("on device {}, {}", number, *fault);
      ++number;
    }
    return {};
  }

  [[nodiscard]] std::vector<float> output() const override { return {}; }  // it needs --input

 private:
  static std::vector<T> equal_halves(const FftFlags& flags) {
    app::require_host_memory(3.0 * static_cast<double>(flags.bytes));
    std::vector<T> values = random_values<T>(flags.bytes / sizeof(T), flags.seed);
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::copy(values.begin(), middle, middle);
    return values;
  }

  FftRun<T> last_;
};

/// One forward transform of a file's rows.
template <class T>
class FileTransform final : public SignalBenchmark<T> {
 public:
  FileTransform(const FftFlags& flags, const std::vector<float>& input)
      : SignalBenchmark<T>(flags, {input.begin(), input.end()}) {}

  [[nodiscard]] double flops_per_iteration() const override { return flops_per_row * this->rows(); }

  Timing run(int /*iterations*/, app::Progress& progress) override {
    spectrum_ = this->signal();
    const Timing timing = transform_rows(this->kernels(), spectrum_);
    progress.advance();
    return timing;
  }

  [[nodiscard]] Fault check() override { return this->compare(spectrum_, 1); }

  [[nodiscard]] std::vector<float> output() const override {
    return {spectrum_.begin(), spectrum_.end()};
  }

 private:
  std::vector<T> spectrum_;
};

int run_program(const FftFlags& flags) {
  if (flags.input.empty()) return run_benchmarks(program, flags, make_benchmark<RoundTrips>(flags));
  const std::vector<float> input = read_rows(flags);
  return run_benchmarks(program, flags, make_benchmark<FileTransform>(flags, input));
}

}  // namespace
}  // namespace shoc

int main(int argc, char** argv) {
  return app::guarded(shoc::program,
                      [&] { return shoc::run_program(shoc::parse_fft_flags(argc, argv)); });
}
