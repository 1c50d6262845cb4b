#include <filesystem>
#include <regex>
#include <set>

#include "tests/nodes/support.hpp"
#include "tests/support/socket.hpp"

namespace vcl::test {
namespace {

/// A node that serves metrics, and a client with a hostile name.
struct Metrics : testing::Test {
  void SetUp() override {
    const std::string log = cluster.node(0).log();
    std::smatch found;
    ASSERT_TRUE(std::regex_search(log, found, std::regex("http://(127.0.0.1:[0-9]+)/metrics")))
        << log;
    address = parse_endpoint(found.str(1));
    named.wait_for_output("holding");
    ASSERT_TRUE(eventually([&] { return page().find("} 1048576\n") != std::string::npos; }));
  }

  std::string answer_to(const std::string& request) const {
    const Descriptor socket = dial(address);
    send_all(socket, request);
    return receive(socket, 1 << 20);
  }

  std::string page() const {
    const std::string answer = answer_to("GET /metrics?x=1 HTTP/1.1\r\nHost: node\r\n\r\n");
    return answer.substr(answer.find("\r\n\r\n") + 4);
  }

  const Sensors sensors;
  Cluster cluster{{.nodes = {{.arguments = sensors.arguments({"--metrics", "0"})}}}};
  Process named{client(cluster, "stay", {{"VCL_CLIENT_NAME", hostile_name}, {"USER", "\"}\\"}})};
  Endpoint address;
};

TEST_F(Metrics, FollowTheTextFormatWhateverAClientIsCalled) {
  EXPECT_EQ(run(kernels(cluster, 1, 1, 5)).status, 0);
  run(vcl_command(cluster, {"drain", name_of(cluster, 0)}));
  ASSERT_TRUE(eventually([&] { return page().find("type=\"cpu\"} 5\n") != std::string::npos; }))
      << page();

  const std::string text = page();
  const std::regex sample(R"(([a-z_]+)(\{([a-z]+="([^"\\\x00-\x1f]|\\["\\])*",?)+\})? [-0-9.e+]+)");
  std::string family;
  std::set<std::string> series;
  for (const std::string& line : lines_of(text)) {
    std::smatch parts;
    if (std::regex_match(line, parts, std::regex("# TYPE (vcl_[a-z_]+) (gauge|counter)"))) {
      family = parts[1];
      EXPECT_THAT(text, HasSubstr("# HELP " + family + " "));
    } else if (!line.starts_with("# HELP ")) {
      ASSERT_TRUE(std::regex_match(line, parts, sample)) << line;
      EXPECT_EQ(parts.str(1), family);
      EXPECT_TRUE(series.insert(parts.str(1) + parts.str(2)).second) << line;
    }
  }
  EXPECT_THAT(text,
              HasSubstr(R"(name="a\"b'c\\d\\ne\\x1b[31mf\\x07g\\u009bh\\u202ei\\xffj{}$(k))"));
  EXPECT_THAT(lines_of(text),
              testing::IsSupersetOf({"vcl_sessions_total 2", "vcl_node_temperature_celsius 40",
                                     "vcl_node_condition{condition=\"drained\"} 1"}));

  const std::string manual = read_file(source_path("docs/cli.md"));
  for (const std::string& name : series)
    EXPECT_THAT(manual, HasSubstr("`" + name.substr(0, name.find('{')) + "`"));
}

TEST_F(Metrics, PassPromtool) {
  const std::string promtool = source_path(".cache/servers/usr/bin/promtool");
  if (!std::filesystem::exists(promtool)) GTEST_SKIP() << "./dev test unpacks promtool, as root";
  const Outcome checked = run({.argv = {promtool, "check", "metrics"}, .input = page()});
  EXPECT_EQ(checked.status, 0) << checked;
}

TEST_F(Metrics, AreServedWhateverOtherVisitorsDo) {
  std::vector<Descriptor> idle(200);
  for (Descriptor& visitor : idle) visitor = dial(address);
  EXPECT_THAT(answer_to("GET / HTTP/1.0\r\n\r\n"), testing::StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(answer_to("DELETE /metrics HTTP/1.1\r\n\r\n"), testing::StartsWith("HTTP/1.1 405"));
  EXPECT_THAT(answer_to("\x16\x03\x01 hello\r\n\r\n"), testing::StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(answer_to("GET /" + std::string(8187, 'a')), testing::StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(answer_to("HEAD /metrics HTTP/1.1\r\n\r\n"), testing::EndsWith("\r\n\r\n"));

  const Descriptor slow = dial(address);
  send_all(slow, "GET /met");
  EXPECT_THAT(page(), HasSubstr("vcl_clients 1\n"));
  send_all(slow, "rics HTTP/1.1\r\n\r\n");
  EXPECT_THAT(receive(slow, 1 << 20), HasSubstr("vcl_clients 1\n"));
}

TEST(MetricsFlag, NamesWhatIsWrongWithItsAddress) {
  const Cluster cluster(0);
  const Descriptor taken = listen_on_loopback();
  const auto complaint = [&](const std::string& address) {
    return run({{build_path("bin/vcld"), "--listen", "127.0.0.1:0", "--metrics", address},
                cluster.client_environment()})
        .err;
  };
  EXPECT_THAT(complaint(to_string(endpoint_of(taken))), HasSubstr("Address already in use"));
  EXPECT_THAT(complaint("localhost"), HasSubstr("--metrics needs a port"));
}

}  // namespace
}  // namespace vcl::test
