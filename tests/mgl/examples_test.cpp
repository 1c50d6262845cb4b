#include "tests/mgl/support.hpp"

namespace MGL::test {
namespace {

using vcl::test::build_path;
using vcl::test::Environment;

std::string output_of(const std::vector<std::string>& argv, const Environment& environment = {}) {
  const vcl::test::Outcome outcome = vcl::test::run({.argv = argv, .environment = environment});
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.out;
}

void expect_right_examples(const Environment& environment) {
  const auto output = [&](const std::string& name) {
    return output_of({build_path("examples/" + name)}, environment);
  };
  EXPECT_EQ(output("saxpy"), "3 * 2 + 1 = 7\n");
  EXPECT_EQ(output("histogram"),
            "squares by last digit: 80000 160000 0 0 160000 80000 160000 0 0 160000\n");
  EXPECT_EQ(output("heat"), "the centre is at 25.0 degrees\n");
  EXPECT_EQ(
      output("classic"),
      "twice 21 is 42\n0 numbers changed on the way there and back\ncell 27 has sunk as 27\n");
}

class Examples : public testing::Test {
 protected:
  // The project asks for no standard of its own, so C++20 has to come with the target.
  void expect_working_package(const std::string& prefix) {
    const std::string build = scratch_ / "build";
    output_of({CMAKE_COMMAND, "-S", vcl::test::source_path("share/examples/tasks"), "-B", build,
               "-G", "Ninja", "-DCMAKE_PREFIX_PATH=" + prefix,
               std::string("-DCMAKE_CXX_COMPILER=") + CXX_COMPILER,
               std::string("-DCMAKE_CXX_FLAGS=") + CXX_FLAGS});
    output_of({CMAKE_COMMAND, "--build", build, "--target", "example-saxpy"});
    EXPECT_EQ(output_of({build + "/examples/saxpy"}, native_), "3 * 2 + 1 = 7\n");

    const std::string headers = output_of({"ninja", "-C", build, "-t", "deps"});
    EXPECT_THAT(headers, HasSubstr("mgl/task.hpp"));
    for (const char* foreign : {"/CL/", "/boost/", "/fmt/"}) {
      EXPECT_EQ(headers.find(foreign), std::string::npos) << foreign;
    }
  }

  vcl::test::Scratch scratch_;
  Environment native_ =
      vcl::test::merged(vcl::test::driver_environment({vcl::test::pocl()}, scratch_), quick_pocl);
};

TEST_F(Examples, AreRightOnTheNativeDriver) { expect_right_examples(native_); }

TEST_F(Examples, AreRightOnThreeNodes) {
  const vcl::test::Cluster cluster(
      {.nodes = std::vector(3, vcl::test::NodeSpec{.environment = quick_pocl})});
  expect_right_examples(cluster.client_environment());
}

TEST_F(Examples, BuildAgainstTheBuildTree) { expect_working_package(build_path("")); }

TEST_F(Examples, BuildAgainstAnInstall) {
  output_of({CMAKE_COMMAND, "--install", build_path("mgl"), "--prefix", scratch_ / "prefix"});
  expect_working_package(scratch_ / "prefix");
}

}  // namespace
}  // namespace MGL::test
