#pragma once

#include <filesystem>

#include "common/text.hpp"
#include "tests/icd/pointers.hpp"

namespace vcl::test {

using testing::Each;
using testing::ElementsAre;

/// A file of the driver "pocl" or "intel", or of the tools that come with it.
inline std::string installed(const std::string& driver, const std::string& relative) {
  return source_path(".cache/drivers/" + driver + "/" + relative);
}

inline NodeSpec node_with(const std::string& driver) {
  const std::string file = driver == "intel" ? "intel-ocl-cpu.icd" : "pocl.icd";
  const std::string library = read_file(installed(driver, "etc/OpenCL/vendors/" + file));
  return {.drivers = {std::string(text::trim(library))}};
}

/// For a program that is to use the driver itself.
inline Environment natively(const std::string& driver, const Scratch& scratch) {
  return merged(driver_environment(node_with(driver).drivers, scratch),
                {{"LD_LIBRARY_PATH", installed(driver, "lib")}});
}

struct NewerDrivers : testing::Test {
  void SetUp() override {
    if (std::filesystem::exists(source_path(".cache/drivers/installed"))) return;
    ASSERT_EQ(std::getenv("VCL_TEST_NEEDS_DRIVERS"), nullptr) << "run ./dev drivers";
    GTEST_SKIP() << "no driver here has SPIR-V and sub-groups; ./dev drivers installs two";
  }

  /// Runs a tool, and throws if it fails.
  static void make(std::vector<std::string> argv) {
    const Outcome outcome = run({std::move(argv)});
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
  }

  /// The SPIR-V of some OpenCL C.
  std::string compiled(const std::string& source, const std::string& optimisation = "-O2") const {
    make({"clang-19", "-c", "-target", "spir64", "-emit-llvm", "-cl-std=CL2.0", optimisation, "-o",
          scratch / "k.bc", scratch.write("k.cl", source)});
    make({installed("pocl", "bin/llvm-spirv-19"), "--spirv-max-version=1.2", scratch / "k.bc", "-o",
          scratch / "k.spv"});
    return read_file(scratch / "k.spv");
  }

  Scratch scratch;
};

struct OnEachNewerDriver : NewerDrivers, testing::WithParamInterface<std::string> {};
inline const auto newer_drivers = testing::Values("pocl", "intel");
inline const auto by_driver = [](const auto& test) { return test.param; };

}  // namespace vcl::test
