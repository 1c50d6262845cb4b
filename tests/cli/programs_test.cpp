// Other people's programs, unmodified, under `vcl run`.
#include "tests/cli/fixture.hpp"

namespace vcl::test {
namespace {

class DebiansPrograms : public User {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a program without the sanitizer cannot load an ICD that has it";
#endif
  }
};

TEST_F(DebiansPrograms, ClinfoFindsNoError) {
  const Outcome outcome = run(vcl({"run", "--local", "2", "--", "clinfo"}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Number of platforms +1\n"));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("Number of devices +2\n"));
  EXPECT_THAT(outcome.out, testing::Not(testing::ContainsRegex("error|size mismatch")));
}

TEST_F(DebiansPrograms, PyOpenClComputesWithArrays) {
  const Outcome outcome = run(
      vcl({"run", "--local", "2", "--", "/usr/bin/python3", source_path("tests/cli/arrays.py")}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("right on 2 devices of VCL"));
}

TEST_F(DebiansPrograms, PyOpenClComputesOnTwoGpusUnderTls) {
  const Cluster cluster({.nodes = {gpu_node(), gpu_node()}});
  const Outcome outcome =
      run({{"/usr/bin/python3", source_path("tests/cli/arrays.py")},
           cluster.client_environment({{"VCL_TRANSPORT", "tls"}, {"XDG_CACHE_HOME", home}})});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("right on 2 devices of VCL (NVIDIA CUDA)"));
}

}  // namespace
}  // namespace vcl::test
