#include <CL/cl_icd.h>

#include "tests/icd/rig.hpp"

namespace vcl::test {
namespace {

TEST(Library, FillsEveryDispatchSlot) {
  const ExportedCluster exported(plain(1), {});
  const auto* slots = *reinterpret_cast<void* const* const*>(platform());
  for (std::size_t i = 0; i < sizeof(cl_icd_dispatch) / sizeof(void*); ++i) {
    EXPECT_NE(slots[i], nullptr) << "slot " << i;
  }
}

TEST(Library, ExportsOnlyWhatTheLoaderLooksFor) {
  const Outcome symbols =
      run({{"nm", "--dynamic", "--defined-only", "--just-symbols", build_path("lib/libvcl.so")}});
  EXPECT_THAT(lines_of(symbols.out),
              testing::UnorderedElementsAre("clGetExtensionFunctionAddress", "clGetPlatformInfo",
                                            "clIcdGetPlatformIDsKHR"));
}

}  // namespace
}  // namespace vcl::test
