#include "tests/support/paths.hpp"

namespace vcl::test {

std::string source_path(const std::string& relative) { return SOURCE_FOLDER "/" + relative; }
std::string build_path(const std::string& relative) { return BUILD_FOLDER "/" + relative; }

std::string pocl() { return "libpocl.so.2"; }
std::string paced_driver() { return build_path("tests/lib/libpaced-icd.so"); }
std::string oclgrind() { return OCLGRIND_ICD; }

}  // namespace vcl::test
