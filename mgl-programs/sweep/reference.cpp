#include "mgl-programs/sweep/reference.hpp"

#include <fmt/core.h>
#include <mgl/sweep.hpp>

#include <cmath>

#include "mgl-programs/common/check.hpp"
#include "mgl-programs/common/devices.hpp"
#include "mgl-programs/common/progress.hpp"

namespace app {
namespace {

// The steps of Collatz's sequence, and a sum of money at compound interest for as many periods.
constexpr const char* collatz_source = R"(
kernel void collatz(ulong start, float rate, global uint* steps, global float* grown) {
  *grown = 1;
  for (; start != 1; start = start % 2 ? 3 * start + 1 : start / 2) {
    *steps += 1;
    *grown += *grown * rate;
  }
}
)";

std::uint64_t collatz_steps(std::uint64_t number) {
  std::uint64_t steps = 0;
  for (; number != 1; ++steps) number = number % 2 == 1 ? (3 * number) + 1 : number / 2;
  return steps;
}

}  // namespace

int check_sweep(const char* program, const CommonFlags& common) {
  using MGL::Sweep;
  constexpr std::size_t starts = 20'011;
  constexpr std::size_t rates = 5;
  open_devices(common.devices);
  const Sweep sweep({Sweep::Range("start", 1, starts), Sweep::Range("rate", 0, 0.04, 0.01)});
  std::size_t rows = 0;
  std::optional<std::string> fault;
  {
    Progress progress(program, starts * rates, !common.quiet);
    sweep.Run({.source = collatz_source, .task = {.device_type = common.devices}},
              [&](const Sweep::Row& row) {
                if (row.error) throw MGL::Error(*row.error);
                const std::uint64_t start = (rows / rates) + 1;
                const double rate = 0.01 * static_cast<double>(rows++ % rates);
                const std::uint64_t steps = collatz_steps(start);
                const double grown = std::pow(1 + rate, static_cast<double>(steps));
                const bool right = std::get<std::uint64_t>(row.values[0]) == start &&
                                   std::get<std::uint64_t>(row.values[2]) == steps &&
                                   std::abs((std::get<float>(row.values[3]) / grown) - 1) < 1e-4;
                if (!right && !fault) {
                  fault = fmt::format("start {} and rate {} differ from the host", start, rate);
                }
                progress.advance();
              });
  }
  if (!fault && rows != starts * rates) fault = fmt::format("there were {} rows", rows);
  return report_check(program, fmt::format("{} points", rows), fault);
}

}  // namespace app
