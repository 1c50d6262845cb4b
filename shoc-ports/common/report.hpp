// What was measured, and how it is printed.
#pragma once

#include <mgl/device.hpp>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shoc-ports/common/timing.hpp"

namespace shoc {

enum class Verdict : std::uint8_t { passed, failed, skipped };

/// A name and a number that describe the problem, such as its rows.
using Fact = std::pair<std::string, std::int64_t>;

/// The passes in one precision.
struct Result {
  std::string precision;
  std::vector<Fact> problem;
  double flops = 0;  ///< In each pass.
  std::vector<Timing> passes;
  Verdict check = Verdict::skipped;
};

struct Report {
  std::string program;
  bool shoc_kernel = false;
  std::vector<MGL::DeviceInfo> devices;
  std::vector<Result> results;
};

/// Both give the median pass, by total time. The JSON lists every pass too.
std::string as_table(const Report& report);
std::string as_json(const Report& report);

/// A line for each.
std::string describe(const std::vector<MGL::DeviceInfo>& devices);
std::string describe(const Timing& pass);

}  // namespace shoc
