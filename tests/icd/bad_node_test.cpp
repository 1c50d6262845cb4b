#include "common/descriptor.hpp"
#include "tests/icd/rig.hpp"
#include "tests/support/socket.hpp"
#include "vcl-wire/auth/handshake.hpp"

namespace vcl::test {
namespace {

/// A good node, and a bad one before it in the list.
struct BadNode : testing::Test {
  Process start(const std::string& bad) {
    return Process(client(cluster, "count",
                          {{"VCL_NODES", bad + "," + to_string(cluster.node(0).endpoint())}}));
  }

  static void expect_one_line(Process&& program, const std::string& node,
                              const std::string& cause) {
    const Outcome outcome = program.wait();
    EXPECT_THAT(outcome.out, testing::StartsWith("1 devices\n")) << outcome;
    EXPECT_THAT(lines_of(outcome.err),
                testing::ElementsAre(testing::AllOf(HasSubstr(node), HasSubstr(cause))));
  }

  void expect_after_greeting(std::string_view greeting, const std::string& cause) {
    const Descriptor listener = listen_on_loopback();
    const std::string node = to_string(endpoint_of(listener));
    Process program = start(node);
    const Descriptor connection = accept_from(listener);
    send_all(connection, greeting);
    expect_one_line(std::move(program), node, cause);
  }

  Cluster cluster{1};
};

TEST_F(BadNode, ThatIsDownIsNamed) {
  const Descriptor closed = bind_loopback();
  const std::string node = to_string(endpoint_of(closed));
  expect_one_line(start(node), node, "nothing listens there");
}

TEST_F(BadNode, ThatIsMisnamedIsNamed) {
  // A label this long is refused by the resolver itself, so no name server is asked.
  const std::string node = std::string(70, 'x') + ".invalid";
  expect_one_line(start(node), node, "name");
}

TEST_F(BadNode, ThatIsSilentIsNamed) {
  expect_after_greeting("", "sent no vcld greeting within 3 s");
}

TEST_F(BadNode, ThatIsNoVcldIsNamed) { expect_after_greeting("SSH-2.0-OpenSSH\r\n", "not a vcld"); }

TEST_F(BadNode, OfAnotherProtocolVersionIsNamed) {
  Challenge challenge = Challenge::fresh();
  challenge.preamble.version = {0, 99};
  expect_after_greeting(bytes_of(challenge), "protocol version 99, and this end version 2");
}

TEST_F(BadNode, WithAnotherKeyIsNamed) {
  Cluster other(1);
  const std::string node = to_string(other.node(0).endpoint());
  expect_one_line(start(node), node, "wrong key");
}

TEST_F(BadNode, AMistypedSettingIsNamedOnceAndTheRestApply) {
  expect_one_line(Process(client(cluster, "count", {{"VCL_TRANSPORT", "tpc"}})), "VCL_TRANSPORT",
                  "tpc");
}

TEST_F(BadNode, IdleStrangersDoNotKeepAClientOut) {
  std::vector<Descriptor> strangers;
  strangers.reserve(600);
  for (int i = 0; i < 600; ++i) strangers.push_back(dial(cluster.node(0).endpoint()));
  EXPECT_THAT(run(client(cluster, "count")).out, testing::StartsWith("1 devices\n"));
}

TEST(Listening, TakesIpv6AndHostNames) {
  const bool has_ipv6 = read_file("/proc/net/if_inet6").find(" lo") != std::string::npos;
  const Cluster cluster(
      {.nodes = {{.host = has_ipv6 ? "::1" : "127.0.0.2"}, {.host = "localhost"}}});
  const Outcome outcome = run(client(cluster, "count", {{"VCL_TRANSPORT", "tcp"}}));
  EXPECT_THAT(outcome.out, testing::StartsWith("2 devices\n"));
  EXPECT_EQ(outcome.err, "");
}

TEST(Listening, AClientBeyondTheLimitIsToldWhy) {
  const Cluster cluster({.nodes = {{.arguments = {"--max-clients", "1"}}}});
  Process first(client(cluster, "stay"));
  first.wait_for_output("holding");
  const Outcome second = run(client(cluster, "visit"));
  EXPECT_THAT(second.err, HasSubstr("limit of 1 programs"));
  EXPECT_THAT(second.out, HasSubstr("CL_DEVICE_NOT_AVAILABLE"));
}

}  // namespace
}  // namespace vcl::test
