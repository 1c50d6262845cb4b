// Between hosts with networks of their own, and with no transport chosen.
#include "tests/safety/network.hpp"

#include "tests/safety/support.hpp"

namespace vcl::test {
namespace {

struct Network : testing::Test {
  void SetUp() override {
    if (!enter_network_of(3)) GTEST_SKIP() << "this machine allows no network namespace";
  }

  /// Builds a kernel, and has a buffer filled on one node, changed on another and read back.
  /// Returns what the switch saw.
  static std::string capture_session(const Environment& changes) {
    Capture capture;
    Rig rig({.nodes = {node_on_host(0), node_on_host(1)}}, changes);
    const Program program = build_program(rig.context, R"(
        kernel void secret_of_the_source(global char* text) { text[get_global_id(0)] ^= 32; })");
    const Kernel turn_case = make_kernel(program, "secret_of_the_source");
    std::vector<char> text;
    for (int i = 0; i < 8192; ++i) text.insert(text.end(), word.begin(), word.end());
    const Memory buffer = make_buffer(rig.context, text);
    set_args(turn_case, buffer);
    const Event upper = launch(rig.queues[0], turn_case, {text.size()});
    launch(rig.queues[1], turn_case, {text.size()}, {upper});
    EXPECT_TRUE(read<char>(rig.queues[1], buffer) == text);
    EXPECT_LT(rig.traffic(0).bytes_received, text.size()) << "the client has relayed";
    return capture.stop();
  }

  static constexpr std::string_view word = "confidentiality";  // in capitals only between nodes
  static constexpr std::array secrets{"secret_of_the_source", "confidentiality", "CONFIDENTIALITY"};
};

TEST_F(Network, ACaptureShowsNoSourceAndNoDataOnAnyLink) {
  const std::string seen = capture_session({});
  EXPECT_GT(seen.size(), 8192 * word.size());
  for (const char* secret : secrets) EXPECT_EQ(seen.find(secret), std::string::npos) << secret;
}

TEST_F(Network, TheSameCaptureShowsThemAllUnderTcp) {
  const std::string seen = capture_session({{"VCL_TRANSPORT", "tcp"}});
  for (const char* secret : secrets) EXPECT_NE(seen.find(secret), std::string::npos) << secret;
}

TEST_F(Network, ANodeWhosePacketsAreDroppedIsLostAndTheOthersGoOn) {
  Rig rig({.nodes = {node_on_host(0), node_on_host(1), node_on_host(2)}}, patience_for_nodes);
  expect_others_to_outlive(rig, [] { drop_packets_of(0); });
}

const Environment soon_tired{{"VCL_NODE_TIMEOUT", "2s"}};

// A larger buffer could take all that is in flight, so the worker would not see its client stop.
constexpr int less_than_a_window = 64 << 10;

TEST_F(Network, AWorkerEndsWhenItsClientsMachineVanishesWhileItSends) {
  Cluster cluster({.nodes = {node_on_host(0, soon_tired)}});
  const pid_t worker = cluster.node(0).workers().at(0);
  set_receive_buffers(1, less_than_a_window);
  Working program(cluster, "download", {}, on_host(1));
  // Only a stopped program is sure to have bytes waiting for it, which keep-alives do not cover.
  const auto unsent = [&] {
    Command sockets{on_host(0)};
    sockets.argv.insert(sockets.argv.end(), {"ss", "-Htn", "state", "established"});
    long total = 0;
    for (const std::string& line : lines_of(run(sockets).out)) {
      long received = 0;
      long waiting = 0;
      std::istringstream(line) >> received >> waiting;
      total += waiting;
    }
    return total;
  };
  ASSERT_TRUE(eventually([&] {
    program.signal(SIGCONT);
    std::this_thread::sleep_for(5ms);
    program.signal(SIGSTOP);
    return eventually([&] { return unsent() > 0; }, 200ms) &&
           !eventually([&] { return unsent() == 0; }, 200ms);
  }));
  drop_packets_of(1);
  EXPECT_TRUE(eventually([&] { return !is_alive(worker); }, 60s));
}

TEST_F(Network, AProgramThatIsOnlyStoppedInADownloadKeepsItsWorker) {
  Cluster cluster({.nodes = {node_on_host(0, soon_tired)}});
  const pid_t worker = cluster.node(0).workers().at(0);
  set_receive_buffers(1, less_than_a_window);
  Working program(cluster, "download", {}, on_host(1));
  program.signal(SIGSTOP);
  EXPECT_FALSE(eventually([&] { return !is_alive(worker); }, 6s));
  program.signal(SIGCONT);
  expect_unharmed(program);
}

}  // namespace
}  // namespace vcl::test
