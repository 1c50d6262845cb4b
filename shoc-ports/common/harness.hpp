// What both ports do around their algorithms: passes, checks, the report and the exit status.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/progress.hpp"
#include "shoc-ports/common/flags.hpp"
#include "shoc-ports/common/report.hpp"
#include "shoc-ports/common/timing.hpp"

namespace shoc {

/// What is wrong with a result, if anything is.
using Fault = std::optional<std::string>;

/// One problem in one precision.
class Benchmark {
 public:
  virtual ~Benchmark() = default;

  [[nodiscard]] virtual std::vector<Fact> problem() const = 0;
  [[nodiscard]] virtual double flops_per_iteration() const = 0;

  /// The fewest iterations that make every device run every kernel.
  [[nodiscard]] virtual int warmup_iterations() const { return 1; }

  /// Runs a pass from the initial data.
  virtual Timing run(int iterations, app::Progress& progress) = 0;

  /// Compares the last pass's result with the host's, which is computed at the first call.
  [[nodiscard]] virtual Fault check() = 0;

  /// The last pass's result, for --output.
  [[nodiscard]] virtual std::vector<float> output() const = 0;
};

/// Makes a benchmark in Precision::float32 or Precision::float64.
using MakeBenchmark = std::function<std::unique_ptr<Benchmark>(Precision)>;

template <template <class> class Kind, class... Arguments>
MakeBenchmark make_benchmark(const Arguments&... arguments) {
  return [&](Precision precision) -> std::unique_ptr<Benchmark> {
    if (precision == Precision::float32) return std::make_unique<Kind<float>>(arguments...);
    return std::make_unique<Kind<double>>(arguments...);
  };
}

/// Does all that the common flags ask for. Returns the exit status: 1 if a result was wrong.
int run_benchmarks(const std::string& program, const CommonFlags& flags, const MakeBenchmark& make);

/// Values from -1 to 1, the same everywhere for the same seed.
template <class T>
std::vector<T> random_values(std::size_t count, int seed) {
  std::mt19937 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(static_cast<double>(random()) * 0x1p-31 - 1);
  return values;
}

}  // namespace shoc
