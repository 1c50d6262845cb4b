#include "common/build_options.hpp"

#include <gmock/gmock.h>

namespace vcl::source {
namespace {

TEST(Options, AreSplitAtWhiteSpaceOutsideQuotes) {
  const std::string text = R"( -w -I "a b"  -Ic\ d "-De f=1" -D G=\"h\" -DC='i')"
                           "\r\n-cl-std=CL1.2";
  std::vector<std::string> seen;
  for (const Option& option : parse_options(text)) {
    seen.push_back(option.flag + "|" + option.value + "|" +
                   text.substr(option.offset, option.size));
  }
  EXPECT_THAT(seen, testing::ElementsAre("-w||-w", R"(-I|a b|-I "a b")", R"(-I|c d|-Ic\ d)",
                                         R"(-D|e f=1|"-De f=1")", R"(-D|G="h"|-D G=\"h\")",
                                         "-D|C='i'|-DC='i'", "-cl-std=CL1.2||-cl-std=CL1.2"));
}

TEST(Options, NeedTheirValues) {
  EXPECT_EQ(fault_in_options("-w -I "), "the option -I has no value");
  EXPECT_EQ(fault_in_options("-D"), "the option -D has no value");
  EXPECT_EQ(fault_in_options("-D A -I. -w"), std::nullopt);
  EXPECT_EQ(fault_in_options(""), std::nullopt);
}

}  // namespace
}  // namespace vcl::source
