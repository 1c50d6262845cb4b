// vcl status, top, drain and resume.
#include <fcntl.h>
#include <termios.h>

#include <csignal>

#include "tests/nodes/support.hpp"
#include "tests/support/socket.hpp"

namespace vcl::test {
namespace {

using testing::ContainsRegex;

bool has_only_lines_of_text(const std::string& output) {
  return std::ranges::none_of(
             output,
             [](unsigned char c) { return (c < 0x20 && c != '\n') || c == 0x7f || c == 0xff; }) &&
         output.find("\xc2\x9b") == std::string::npos &&
         output.find("\xe2\x80\xae") == std::string::npos;
}

TEST(Status, ShowsNodesDevicesClientsAndLeases) {
  const Sensors sensors;
  sensors.set_load(0.25);
  Cluster cluster({.nodes = {{.arguments = sensors.arguments()}, {.drivers = {oclgrind()}}}});
  EXPECT_EQ(run(kernels(cluster, 1, 1, 3)).status, 0);
  Process holder(
      client(cluster, "stay", {{"VCL_LEASE", "1"}, {"USER", "tester"}, {"VCL_SHARE_WEIGHT", "3"}}));
  holder.wait_for_output("holding");
  json node;
  ASSERT_TRUE(eventually([&] {
    node = node_status(cluster);
    return node["clients"].size() == 1 && node["devices"][0]["memory"]["used"] == mebibyte;
  })) << node;
  EXPECT_EQ(node["state"], "ready");
  EXPECT_EQ(node["load"], 0.25);
  EXPECT_GT(node["round_trip_ms"], 0);
  EXPECT_EQ(node["users"], json{"tester"});
  EXPECT_EQ(node["devices"][0]["kernels"], 3);
  EXPECT_EQ(node["devices"][0]["lease"]["holder"], node["clients"][0]["id"]);
  EXPECT_EQ(node["clients"][0]["pid"], holder.pid());

  const Outcome table = run(vcl_command(cluster, {"status"}));
  EXPECT_EQ(table.status, 0);
  const std::string name = name_of(cluster, 0);
  EXPECT_THAT(table.out,
              ContainsRegex(name + " +ready +[0-9.]+ms +25% +2.0G/8.0G +40C +1 +tester\n"));
  EXPECT_THAT(table.out, ContainsRegex(name + " +0 +cpu +0% +1.0M/[0-9.]+. +client 2 +pthread"));
  EXPECT_THAT(
      table.out,
      ContainsRegex(name + " +2 +tester@[^ ]+ +[0-9]+ +main +3 +- +1.0M +[0-9ms]+ +icd-client\n"));
  EXPECT_THAT(table.out, ContainsRegex(name_of(cluster, 1) + " +0 .*Oclgrind"));
}

TEST(Status, MeasuresTheRoundTripThatProgramsHave) {
  const Cluster cluster(counted(1, {}, {.delay = 20ms}));
  EXPECT_GE(node_status(cluster)["round_trip_ms"], 40);
}

TEST(Status, HasAnEntryForANodeThatIsDown) {
  Cluster cluster(2);
  cluster.node(0).kill();
  const Outcome outcome = run(vcl_command(cluster, {"status", "--json"}));
  EXPECT_EQ(outcome.status, 1);
  const json nodes = json::parse(outcome.out)["nodes"];
  ASSERT_EQ(nodes.size(), 2U);
  EXPECT_EQ(nodes[0]["state"], "down");
  EXPECT_THAT(nodes[0]["error"].get<std::string>(), HasSubstr("nothing listens"));
  EXPECT_EQ(nodes[0].size(), nodes[1].size());
  EXPECT_THAT(run(vcl_command(cluster, {"status"})).out, ContainsRegex("down +nothing listens"));
  EXPECT_EQ(run(vcl_command(cluster, {"status", name_of(cluster, 1)})).status, 0);
}

TEST(Status, KeepsANameFullOfQuotesAndControlCharactersAsText) {
  const Cluster cluster(1);
  Process named(
      client(cluster, "stay",
             {{"VCL_CLIENT_NAME", hostile_name}, {"USER", hostile_name + std::string(5000, 'u')}}));
  named.wait_for_output("holding");
  std::string valid = hostile_name;
  valid.replace(valid.find('\xff'), 1, "\xef\xbf\xbd");
  ASSERT_TRUE(eventually([&] { return node_status(cluster)["clients"][0]["name"] == valid; }));

  const std::string as_json = run(vcl_command(cluster, {"status", "--json"})).out;
  EXPECT_TRUE(has_only_lines_of_text(as_json));
  for (const auto& words : {std::vector<std::string>{"status"}, {"top", "--count", "1"}}) {
    const std::string table = run(vcl_command(cluster, words)).out;
    EXPECT_TRUE(has_only_lines_of_text(table)) << table;
    EXPECT_THAT(table, HasSubstr(R"(  a"b'c\d\ne\x1b[31mf\x07g\u009bh\u202ei\xffj{}$(k))"
                                 "\xe6\x97\xa5\n"));
  }
}

TEST(Top, WritesPagesInTurnToAFile) {
  const Cluster cluster(1);
  const Outcome outcome = run(vcl_command(cluster, {"top", "--count", "3", "--interval", "0.05"}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(run(vcl_command(cluster, {"top", "--interval", "nan"})).status, 2);
  EXPECT_THAT(lines_of(outcome.out), testing::Contains(HasSubstr("nodes up: 1 of 1")).Times(3));
}

TEST(Top, FollowsChangesAndLeavesTheTerminalAsItWas) {
  Cluster cluster(1);
  for (const bool by_key : {true, false}) {
    const Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    ASSERT_EQ(::unlockpt(terminal.get()), 0);
    const std::string path = ::ptsname(terminal.get());
    const Descriptor kept_open(::open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC));
    std::string seen;
    const auto shows = [&](std::string_view text) {
      return eventually([&] {
        std::array<char, 4096> bytes{};
        seen.append(bytes.data(),
                    std::max<ssize_t>(0, ::read(terminal.get(), bytes.data(), bytes.size())));
        return seen.find(text) != std::string::npos;
      });
    };
    const auto echoes = [&] {
      termios modes{};
      return ::tcgetattr(kept_open.get(), &modes) == 0 && (modes.c_lflag & ECHO) != 0;
    };
    Process top(
        {{"sh", "-c", R"(exec "$0" top --interval 0.1 <"$1" >"$1")", build_path("bin/vcl"), path},
         cluster.client_environment({{"TERM", "xterm"}})});
    ASSERT_TRUE(shows(by_key ? "ready" : "drained"));
    EXPECT_FALSE(echoes());
    run(vcl_command(cluster, {by_key ? "drain" : "resume", name_of(cluster, 0)}));
    ASSERT_TRUE(shows(by_key ? "drained" : "ready"));

    if (by_key) {
      ASSERT_EQ(::write(terminal.get(), "q", 1), 1);
    } else {
      top.signal(SIGTERM);
    }
    EXPECT_TRUE(shows("\x1b[?1049l"));
    EXPECT_EQ(top.wait().signal, by_key ? 0 : SIGTERM);
    EXPECT_TRUE(echoes());
  }
}

TEST(Drain, NeedsTheMainKeyAndANodeThatAnswers) {
  Cluster cluster(1);
  const std::string node = name_of(cluster, 0);
  ASSERT_EQ(run(vcl_command(cluster, {"keygen", "--add", "guest", cluster.key_file()})).status, 0);
  ::kill(cluster.node(0).pid(), SIGHUP);
  cluster.allow_in_log("Landlock");
  const Environment guest{{"VCL_KEY_FILE", cluster.key_file() + ".d/guest.key"}};
  ASSERT_TRUE(eventually([&] { return run(vcl_command(cluster, {"status"}, guest)).status == 0; }));
  const Outcome refused = run(vcl_command(cluster, {"drain", node}, guest));
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("only its main key may drain"));
  EXPECT_EQ(node_status(cluster)["state"], "ready");

  const Descriptor closed = bind_loopback();
  const Outcome partly = run(vcl_command(cluster, {"drain", to_string(endpoint_of(closed)), node}));
  EXPECT_EQ(partly.status, 1);
  EXPECT_THAT(partly.err, HasSubstr("nothing listens"));
  EXPECT_EQ(partly.out, node + " is drained; 0 programs are connected\n");
  EXPECT_EQ(run(vcl_command(cluster, {"drain"})).status, 2);
  EXPECT_THAT(run(vcl_command(cluster, {"resume", ""})).err, HasSubstr("name no node"));
}

}  // namespace
}  // namespace vcl::test
