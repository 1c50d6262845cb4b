// The record of sessions, through real daemons and `vcl usage`.
#include "tests/lab/support.hpp"
#include "tests/support/socket.hpp"
#include "vcl-daemon/usage/usage_files.hpp"

namespace vcl::test {
namespace {

json usage_rows(const Cluster& cluster, std::vector<std::string> flags,
                const Environment& who = {}) {
  flags.insert(flags.begin(), {"usage", "--json"});
  const Outcome outcome = run(vcl_command(cluster, flags, who));
  EXPECT_EQ(outcome.status, 0) << outcome;
  return json::parse(outcome.out).at("rows");
}

double sum_of(const json& rows, const char* member) {
  double sum = 0;
  for (const json& row : rows) sum += row.at(member).get<double>();
  return sum;
}

/// Of the node's first device, as its latest daemon serves it.
double metric(Node& node, const std::string& name) {
  const std::string log = node.log();
  const std::size_t address = log.rfind("http://") + 7;
  const Descriptor socket =
      dial(parse_endpoint(log.substr(address, log.find('/', address) - address)));
  send_all(socket, "GET /metrics HTTP/1.1\r\n\r\n");
  const std::string page = receive(socket, 1 << 20);
  return std::stod(page.substr(page.find("} ", page.find('\n' + name)) + 2));
}

TEST(Usage, AgreesWithTheMetricsAlsoAfterTheDaemonIsKilled) {
  Lab lab;
  Node& node = lab.cluster.node(0);
  EXPECT_EQ(run(kernels(lab.cluster, 4, 10, 50, lab.as("alice"))).status, 0);
  Process running(kernels(lab.cluster, 4, 10, 100'000, lab.as("bob")));
  running.wait_for_output(std::string(120, '.'));
  // Stopped, it soon has no kernels left, so that both sides can be read at one moment.
  running.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return node_status(lab.cluster)["devices"][0]["busy"] == 0; }));
  const double before = metric(node, "vcl_device_busy_seconds_total");
  const double kernels_before = metric(node, "vcl_device_kernels_total");
  EXPECT_GT(before, 1.6);
  EXPECT_NEAR(sum_of(usage_rows(lab.cluster, {}), "device_seconds"), before, 0.02 * before);

  node.kill();
  node.restart();
  EXPECT_EQ(run(kernels(lab.cluster, 4, 10, 30, lab.as("alice"))).status, 0);
  ASSERT_TRUE(node.becomes_empty());
  const double all = before + metric(node, "vcl_device_busy_seconds_total");
  for (const char* by : {"key", "user", "device", "session"}) {
    const json rows = usage_rows(lab.cluster, {"--by", by});
    EXPECT_NEAR(sum_of(rows, "device_seconds"), all, 0.02 * all) << by;
    EXPECT_EQ(sum_of(rows, "kernels"), kernels_before + 30) << by;
  }
  const json sessions = usage_rows(lab.cluster, {"--by", "session"});
  ASSERT_EQ(sessions.size(), 3U);
  EXPECT_EQ(sessions[1]["ending"], "interrupted");
  EXPECT_EQ(usage_rows(lab.cluster, {})[0]["kernels"], 80);
  EXPECT_THAT(node.log(), HasSubstr("with 50 kernels in 0."));
}

TEST(Usage, TellsHowEachSessionEndedAndWhatItTook) {
  // A sanitizer would take the crash for a fault of the daemon's.
  const std::string ordinary = "handle_segv=0";
  Cluster cluster(
      plain(2, {.environment = {{"ASAN_OPTIONS", ordinary}, {"TSAN_OPTIONS", ordinary}}}));
  cluster.allow_in_log("signal 11");
  Node& node = cluster.node(0);
  const auto stay = [&](const std::function<void(Process&)>& end) {
    Process program(client(cluster, "stay", {{"VCL_MOVE", "false"}}));
    program.wait_for_output("holding");
    end(program);
  };
  run(client(cluster, "visit", {{"USER", "carol"}}));
  stay([](Process& program) { program.signal(SIGKILL); });
  stay([&](Process&) {
    run(vcl_command(cluster, {"kill", name_of(cluster, 0), "3", "--reason", "why"}));
  });
  run(client(cluster, "crash"));
  stay([&](Process&) { node.shut_down(); });
  node.restart();

  const json rows = usage_rows(cluster, {"--by", "session", name_of(cluster, 0)});
  std::vector<std::string> endings;
  for (const json& row : rows) endings.push_back(row["ending"]);
  ASSERT_THAT(endings,
              testing::ElementsAre("finished", "disconnected", "killed", "crashed", "stopped"));
  EXPECT_EQ(rows[0]["user"], "carol");
  EXPECT_EQ(rows[0]["program"], "icd-client");
  EXPECT_EQ(rows[0]["peak_memory"], mebibyte);
  EXPECT_NEAR(rows[0]["bytes_received"].get<double>(), mebibyte + 2048, 2048);
  EXPECT_THAT(rows[2]["detail"].get<std::string>(), testing::EndsWith(": why"));

  // A node counts once, however often it is named, and one that is down is not passed over.
  const std::string alias = "localhost:" + std::to_string(node.endpoint().port);
  EXPECT_EQ(usage_rows(cluster, {name_of(cluster, 0), alias})[0]["sessions"], 5);
  EXPECT_EQ(usage_rows(cluster, {})[0]["sessions"], 6);
  cluster.node(1).kill();
  const Outcome partial = run(vcl_command(cluster, {"usage"}));
  EXPECT_EQ(partial.status, 1);
  EXPECT_THAT(partial.err, HasSubstr(name_of(cluster, 1)));
  EXPECT_THAT(partial.out, testing::ContainsRegex("main +5 "));
}

TEST(Usage, AUsersKeySeesOnlyItsOwnEvenIfItInheritsAName) {
  Lab lab;
  for (const char* key : {"alice", "bob", "bob"}) run(client(lab.cluster, "visit", lab.as(key)));
  const json own = usage_rows(lab.cluster, {}, lab.as("bob"));
  ASSERT_EQ(own.size(), 1U);
  EXPECT_EQ(own[0]["sessions"], 2);
  EXPECT_EQ(usage_rows(lab.cluster, {}).size(), 2U);

  keygen(lab.cluster, {"--withdraw", "bob"});
  add_key(lab.cluster, "bob");
  EXPECT_EQ(usage_rows(lab.cluster, {}, lab.as("bob")).size(), 0U);
}

TEST(Usage, NamesStayTextInEveryForm) {
  const Cluster cluster(1);
  run(client(cluster, "visit", {{"VCL_CLIENT_NAME", hostile_name}, {"USER", "=SUM(A1),\"x\""}}));
  const auto shown = [&](const char* flag) {
    return run(vcl_command(cluster, {"usage", "--by=session", flag})).out;
  };
  const std::vector<std::string> lines = lines_of(shown("--csv"));
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_THAT(lines[0],
              testing::StartsWith("node,client,key,user,host,program,pid,start,end,ending,"));
  EXPECT_THAT(lines[1], HasSubstr(R"x(,"main","'=SUM(A1),""x""",)x"));
  EXPECT_THAT(lines[1], HasSubstr(R"(,"a""b'c\d\ne\x1b[31mf)"));
  EXPECT_EQ(json::parse(shown("--json"))["rows"][0]["user"], "=SUM(A1),\"x\"");
  EXPECT_THAT(shown("--json") + shown("--since=1h"), Not(HasSubstr("\x1b")));
}

TEST(Usage, ALongRecordIsReadWholeAndSinceCountsOnlyWhatCameAfter) {
  Cluster cluster(1);
  Node& node = cluster.node(0);
  node.shut_down();
  constexpr WallTime new_year = 1'767'225'600'000;  // 2026, UTC
  {
    daemon::UsageFiles files(node.usage_folder(), 64 << 20);
    for (WallTime minute = -1500; minute < 1500; ++minute) {
      const WallTime start = new_year + 60'000 * minute - 15'000;
      files.append({.key = "main",
                    .start = start,
                    .end = start + 60'000,
                    .devices = {{0, "d", 4'000'000'000}}});
    }
  }
  node.restart();
  EXPECT_EQ(usage_rows(cluster, {})[0]["sessions"], 3000);
  const json since = usage_rows(cluster, {"--since", "2026-01-01 01:00"}, {{"TZ", "CET-1"}})[0];
  EXPECT_EQ(since["sessions"], 1500);
  EXPECT_EQ(since["device_seconds"], 4 * 1499 + 3);
}

TEST(Usage, ADaemonWhoseFolderIsUnfitServesAndSaysSo) {
  Cluster cluster({.nodes = {{.environment = {{"VCL_USAGE_FOLDER", "/dev/null/usage"}}}}});
  cluster.allow_in_log("the usage record cannot be kept in /dev/null/usage");
  EXPECT_EQ(run(client(cluster, "visit")).out, "0\n");
  const Outcome outcome = run(vcl_command(cluster, {"usage"}));
  EXPECT_THAT(outcome.out, testing::ContainsRegex("main +1 "));
  EXPECT_THAT(outcome.err, HasSubstr("it ends with the daemon"));
}

}  // namespace
}  // namespace vcl::test
