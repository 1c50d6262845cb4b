// These tests know only the OpenCL API. Each runs through a VCL node, on PoCL, on Oclgrind and on
// two paced GPUs. With VCL_TEST_NATIVE=1 they run on the first two directly, which checks the
// tests. VCL_TEST_NATIVE=all also runs what a driver is known to fail.
#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "tests/support/cluster.hpp"
#include "tests/support/opencl.hpp"

#define ON_EACH_DRIVER(Suite)                                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("pocl", "oclgrind", "nvidia", "amd"), \
                           [](const auto& test) { return test.param; })

/// For what a driver gets wrong or lacks, so that VCL cannot offer it either.
#define SKIP_ON(driver, reason) \
  if (runs_on(driver)) GTEST_SKIP() << (driver) << ": " << (reason)

/// For what a driver gets wrong or lacks, and VCL does by itself.
#define SKIP_NATIVE(driver, reason) \
  if (avoids_faults_of(driver)) GTEST_SKIP() << (driver) << ": " << (reason)

namespace vcl::test {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Bytes = std::vector<std::uint8_t>;
using Ints = std::vector<cl_int>;

/// The platform under test, as the environment of this process and its children.
class Platform : public testing::TestWithParam<std::string> {
 protected:
  Platform();
  static bool native();
  static bool is_gpu() { return GetParam() == "nvidia" || GetParam() == "amd"; }
  /// The paced GPUs run on PoCL.
  static bool runs_on(std::string_view driver) {
    return GetParam() == driver || (is_gpu() && driver == "pocl");
  }
  bool avoids_faults_of(std::string_view driver) const;

  Scratch files;    ///< the node cannot see them
  Scratch control;  ///< the paced GPU's
  std::optional<Cluster> cluster;
};

/// Also a context and an in-order queue on its first device. PoCL has a second device.
class Conformance : public Platform {
 protected:
  Kernel kernel_from(const std::string& source, const std::string& options = "") const;

  /// What the program's kernel `report(global int*)` stores.
  cl_int report_of(cl_program program) const;

  cl_device_id device = devices().at(0);
  Context context = make_context({device});
  Queue queue = make_queue(context, device);
};

}  // namespace vcl::test
