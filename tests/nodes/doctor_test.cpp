#include <sys/stat.h>

#include "tests/nodes/support.hpp"
#include "tests/support/socket.hpp"
#include "vcl-wire/auth/handshake.hpp"

namespace vcl::test {
namespace {

/// There is exactly one failure.
void expect_failure(const Outcome& outcome, const std::string& cause, const std::string& remedy) {
  EXPECT_EQ(outcome.status, 1);
  const std::vector<std::string> lines = lines_of(outcome.out);
  const auto failed = [](const std::string& line) { return line.starts_with("FAIL"); };
  ASSERT_EQ(std::ranges::count_if(lines, failed), 1) << outcome;
  const auto line = std::ranges::find_if(lines, failed);
  EXPECT_THAT(line[0], HasSubstr(cause));
  EXPECT_THAT(line[1], testing::AllOf(HasSubstr("remedy: "), HasSubstr(remedy)));
}

Outcome doctor(const Cluster& cluster, const Environment& changes = {}) {
  return run(vcl_command(cluster, {"doctor"}, changes));
}

TEST(Doctor, RunsAKernelOnEachDeviceAndTriesEachPath) {
  const NodeSpec two{.environment = {{"POCL_DEVICES", "pthread pthread"}}};
  const Cluster cluster({.nodes = {two, {.drivers = {oclgrind()}}, {}}});
  const Outcome outcome = doctor(cluster, {{"VCL_DEVICE_INDEX", "2"}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), testing::Contains(HasSubstr("a kernel ran")).Times(4));
  EXPECT_THAT(outcome.out, HasSubstr("6 of 6 directions"));
  EXPECT_THAT(outcome.out, testing::EndsWith("All is well.\n"));
}

TEST(Doctor, NamesAMissingIcdFileAndItsRemedyWorks) {
  const Cluster cluster(1);
  const Scratch scratch;
  const Environment elsewhere{{"OCL_ICD_VENDORS", scratch.folder("my vendors")}};
  const Outcome outcome = doctor(cluster, elsewhere);
  expect_failure(outcome, "no ICD file", "my vendors/vcl.icd");
  EXPECT_THAT(outcome.out, HasSubstr("a kernel ran"));

  std::string command = outcome.out.substr(outcome.out.find("echo "));
  command.resize(command.find('\n'));
  command.erase(command.find("sudo "), 5);
  ASSERT_EQ(run({{"sh", "-c", command}}).status, 0);
  EXPECT_EQ(doctor(cluster, elsewhere).status, 0);

  scratch.write("my vendors/vcl.icd", scratch / "gone/libvcl.so.1\n");
  expect_failure(doctor(cluster, elsewhere), "No such file", "vcl.icd");
}

TEST(Doctor, LeavesTheUsersTraceAlone) {
  const Cluster cluster(1);
  const Scratch scratch;
  const std::string trace = scratch.write("run.json", "the last run");
  const std::string file = scratch.write("settings.toml", "trace = 'run.json'");
  const Outcome outcome = doctor(cluster, {{"VCL_TRACE", trace}, {"VCL_SETTINGS_FILE", file}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(trace), "the last run");
}

TEST(Doctor, NamesANodeWithNoDriver) {
  Cluster cluster({.nodes = {{}, {.drivers = {}}}});
  cluster.allow_in_log("no OpenCL device");
  expect_failure(doctor(cluster), name_of(cluster, 1) + ": it has no OpenCL driver",
                 "install a driver");
}

TEST(Doctor, NamesAClosedPort) {
  Cluster cluster(2);
  cluster.node(1).kill();
  expect_failure(doctor(cluster), name_of(cluster, 1) + ": nothing listens",
                 "vcld --listen 0.0.0.0:" + std::to_string(cluster.node(1).endpoint().port));
}

TEST(Doctor, NamesAWrongKeyAndAKeyThatOthersCanRead) {
  const Cluster cluster(1);
  const Cluster other(0);
  const Environment its_key{{"VCL_KEY_FILE", other.key_file()}};
  expect_failure(doctor(cluster, its_key), "wrong key", "copy the key");
  ::chmod(other.key_file().c_str(), 0644);
  expect_failure(doctor(cluster, its_key), "chmod 600", "mode 600");
}

TEST(Doctor, NamesAnotherProtocolVersionAndAnotherProgram) {
  Challenge newer = Challenge::fresh();
  newer.preamble.version = {0, 99};
  const Cluster cluster(0);
  const auto greeted_with = [&](std::string_view greeting) {
    const Descriptor listener = listen_on_loopback();
    Process program(vcl_command(cluster, {"doctor", to_string(endpoint_of(listener))}));
    const Descriptor connection = accept_from(listener);
    send_all(connection, greeting);
    return program.wait();
  };
  expect_failure(greeted_with(bytes_of(newer)), "protocol version 99, and this end version 2",
                 "install the same version");
  expect_failure(greeted_with("SSH-2.0-OpenSSH\r\n"), "not a vcld", "another program");
}

TEST(Doctor, NamesTwoNodesThatCannotReachEachOther) {
  Cluster cluster(counted(2));
  cluster.node(1).peer_link().refuse();
  expect_failure(doctor(cluster),
                 "node " + name_of(cluster, 0) + " cannot reach node " + name_of(cluster, 1),
                 "--peer-address");
}

TEST(Doctor, NamesBadSettings) {
  const Cluster cluster(1);
  expect_failure(doctor(cluster, {{"VCL_TRANSPORT", "udp"}}), "'udp' is not", "vcl config");
  expect_failure(doctor(cluster, {{"VCL_NODES", ""}}), "no nodes are configured", "VCL_NODES");
  expect_failure(doctor(cluster, {{"VCL_DEVICE_TYPE", "gpu"}}), "see none", "device_*");
}

TEST(Doctor, GivesUpOnADeviceThatHangsAndPassesOverALeasedOne) {
  const NodeSpec stuck{.drivers = {PACED_DRIVER},
                       .environment = {{"PACED_NS_PER_ITEM", "1e10"}, {"PACED_SKIP", "1"}}};
  const Cluster cluster({.nodes = {stuck}});
  expect_failure(run(vcl_command(cluster, {"doctor", "--timeout", "4"})), "did not end within 4 s",
                 "daemon's log");

  Process lessee(client(cluster, "stay", {{"VCL_LEASE", "1"}}));
  lessee.wait_for_output("holding");
  const Outcome outcome = doctor(cluster);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("another program has its lease"));
}

}  // namespace
}  // namespace vcl::test
