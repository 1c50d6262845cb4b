#include "shoc-ports/common/harness.hpp"

#include <fmt/core.h>

#include <mgl/context.hpp>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "mgl-programs/common/files.hpp"
#include "shoc-ports/common/files.hpp"

namespace shoc {
namespace {

void print_all(std::FILE* stream, const std::string& text) {
  if (std::fputs(text.c_str(), stream) != EOF && std::fflush(stream) == 0) return;
  app::cannot("write", "the report", errno);
}

std::vector<Precision> precisions_to_run(Precision wanted, const Report& report) {
  if (wanted == Precision::float32) return {wanted};
  const auto lacking = std::ranges::find(report.devices, false, &MGL::DeviceInfo::double_precision);
  if (lacking != report.devices.end()) {
    const std::string why = lacking->name + " has no double precision";
    if (wanted == Precision::float64) throw std::runtime_error(why);
    fmt::print(stderr, "{}: {}, so only single is run\n", report.program, why);
    return {Precision::float32};
  }
  if (wanted == Precision::float64) return {wanted};
  return {Precision::float32, Precision::float64};
}

/// Stops at the first wrong result.
Result measure(Benchmark& benchmark, const std::string& program, const std::string& precision,
               const CommonFlags& flags) {
  for (int pass = 0; pass < flags.warmup_passes; ++pass) {
    app::Progress hidden;
    benchmark.run(std::min(flags.iterations, benchmark.warmup_iterations()), hidden);
  }
  Result result{precision, benchmark.problem(), benchmark.flops_per_iteration() * flags.iterations};
  result.problem.emplace_back("iterations", flags.iterations);
  for (int pass = 1; pass <= flags.passes && result.check != Verdict::failed; ++pass) {
    const std::string label =
        fmt::format("{} precision, pass {}/{}", precision, pass, flags.passes);
    {
      app::Progress progress(label, flags.iterations, !flags.quiet);
      result.passes.push_back(benchmark.run(flags.iterations, progress));
    }
    if (flags.verbose) fmt::print(stderr, "{}: {}", label, describe(result.passes.back()));
    if (!flags.check) continue;
    const Fault fault = benchmark.check();
    if (fault) fmt::print(stderr, "{}: wrong result in {}: {}\n", program, label, *fault);
    result.check = fault ? Verdict::failed : Verdict::passed;
  }
  return result;
}

}  // namespace

int run_benchmarks(const std::string& program, const CommonFlags& flags,
                   const MakeBenchmark& make) {
  if (!flags.output.empty()) app::require_writable(flags.output);
  MGL::Context::CreateContext("OpenCL");
  Report report{program, flags.shoc_kernel.has_value(), MGL::Context::GetDevices()};
  if (flags.list_devices) {
    print_all(stdout, describe(report.devices));
    return 0;
  }
  if (flags.verbose) print_all(stderr, describe(report.devices));

  bool right = true;
  std::unique_ptr<Benchmark> benchmark;
  for (const Precision precision : precisions_to_run(flags.precision, report)) {
    benchmark.reset();  // two may not fit in memory
    benchmark = make(precision);
    const char* name = precision == Precision::float32 ? "single" : "double";
    report.results.push_back(measure(*benchmark, program, name, flags));
    right = right && report.results.back().check != Verdict::failed;
  }
  if (flags.verbose) {
    const MGL::Statistics statistics = MGL::Context::GetStatistics();
    fmt::print(stderr, "{} checkpoints, of {} bytes in all\n", statistics.checkpoints,
               statistics.checkpoint_bytes);
  }
  if (right && !flags.output.empty()) write_floats(flags.output, benchmark->output());
  print_all(flags.output == "/dev/stdout" ? stderr : stdout,
            flags.json ? as_json(report) : as_table(report));
  return right ? 0 : 1;
}

}  // namespace shoc
