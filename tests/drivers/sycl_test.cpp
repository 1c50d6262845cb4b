#include "tests/drivers/support.hpp"

namespace vcl::test {
namespace {

using Sycl = NewerDrivers;

TEST_F(Sycl, AProgramWithUnifiedSharedMemoryAndAReductionGivesItsNativeResult) {
  const std::string program = scratch / "usm";
  make({installed("intel", "bin/icpx"), "-fsycl", "-O2", "-x", "c++",
        source_path("tests/drivers/usm.sycl"), "-o", program,
        "-Wl,-rpath," + installed("intel", "lib")});
  const Outcome native = run({{program}, natively("intel", scratch)});
  ASSERT_EQ(native.out, "6298797 383 55 176 1 12067\n") << native;

  NodeSpec through_driver = node_with("intel");
  through_driver.environment = staged.environment;
  const Cluster cluster({.nodes = {node_with("intel"), node_with("intel"), through_driver}});
  const Outcome remote = run({{program}, cluster.client_environment()});
  EXPECT_EQ(remote.status, 0) << remote;
  EXPECT_EQ(remote.out + remote.err, native.out + native.out + native.out);
}

}  // namespace
}  // namespace vcl::test
