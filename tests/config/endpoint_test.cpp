#include "vcl-wire/config/endpoint.hpp"

#include <gmock/gmock.h>

#include "common/error.hpp"

namespace vcl {
namespace {

TEST(Endpoints, AreReadInEveryFormAndPrintedInOne) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gpu-3.lab", "gpu-3.lab:7433"},
      {" node_1:80\r", "node_1:80"},
      {"10.0.0.2:65535", "10.0.0.2:65535"},
      {"localhost:0", "localhost:0"},
      {"::1", "[::1]:7433"},
      {"[::1]", "[::1]:7433"},
      {"[2001:db8::5]:9", "[2001:db8::5]:9"},
      {"[fe80::1%eth0]:9", "[fe80::1%eth0]:9"}};
  for (const auto& [typed, printed] : cases) {
    EXPECT_EQ(to_string(parse_endpoint(typed)), printed);
    EXPECT_EQ(parse_endpoint(printed), parse_endpoint(typed));
  }
}

TEST(Endpoints, ThatAreWrongAreRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{{"", "host is missing"},
                                                               {":80", "host is missing"},
                                                               {"a:", "port"},
                                                               {"a:65536", "port"},
                                                               {"a:-1", "port"},
                                                               {"a:http", "port"},
                                                               {"[::1]80", "port"},
                                                               {"[::1", "']'"},
                                                               {"[node]:80", "IPv6"},
                                                               {{"[::1\0x]", 7}, "IPv6"},
                                                               {"a:1:2", "[ADDRESS]:PORT"},
                                                               {"7433", "IPv4"},
                                                               {"10.0.0.256", "IPv4"},
                                                               {"tcp://a:1", "leave out"},
                                                               {"a b", "letters"},
                                                               {std::string(300, 'a'), "letters"}};
  for (const auto& example : cases) {
    EXPECT_THAT([&] { parse_endpoint(example.first); },
                testing::ThrowsMessage<ConfigError>(testing::HasSubstr(example.second)))
        << example.first;
  }
}

}  // namespace
}  // namespace vcl
