#pragma once

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tests/icd/rig.hpp"
#include "vcl-wire/config/keyring.hpp"

namespace vcl::test {

/// Under `./dev endure`, tests run at full length, and hold faults to their stated times.
inline const bool enduring = std::getenv("ENDURE") != nullptr;

/// A safety-client that has finished its first round. client.cpp lists the jobs.
struct Working : Process {
  Working(const Cluster& cluster, const std::string& job, const Environment& changes = {},
          std::vector<std::string> launcher = {})
      : Process([&] {
          launcher.insert(launcher.end(), {build_path("tests/bin/safety-client"), job});
          return Command{launcher, cluster.client_environment(changes)};
        }()) {
    wait_for_output("working");
  }
};

/// Stops a safety-client, expects that nothing has gone wrong for it, and returns its rounds.
inline long expect_unharmed(Process& program, const testing::Matcher<std::string>& errors = "") {
  program.signal(SIGTERM);
  const Outcome outcome = program.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, errors);
  return outcome.status == 0 ? std::stol(lines_of(outcome.out).back()) : 0;
}

inline Outcome keygen(const Cluster& cluster, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {build_path("bin/vcl"), "keygen"});
  return run({arguments, cluster.client_environment()});
}

/// Signals the daemon and its workers, as pkill does.
inline void signal_every_process(Node& node, int number) {
  for (const pid_t worker : node.workers()) ::kill(worker, number);
  ::kill(node.pid(), number);
}

inline void reread_keys(Node& node) {
  const std::size_t seen = node.log().size();
  signal_every_process(node, SIGHUP);
  ASSERT_TRUE(eventually([&] { return node.log().find("reread the keys", seen) != ~0UL; }));
}

/// Returns the key's file, once the first node has taken it up.
inline std::string add_key(Cluster& cluster, const std::string& name) {
  EXPECT_EQ(keygen(cluster, {"--add", name}).status, 0);
  reread_keys(cluster.node(0));
  return named_key_file(cluster.key_file(), name);
}

/// Node 0 of three is struck while all work. It must be lost within `node_timeout`.
inline void expect_others_to_outlive(Rig& rig, const std::function<void()>& strike) {
  const Memory only_there = rig.counter();
  const Memory elsewhere = rig.counter();
  ok(clWaitForEvents(1, rig.hop(elsewhere, 3).list()));
  rig.add(0, only_there);
  rig.finish();

  strike();
  rig.add(0, only_there);
  rig.add(1, elsewhere);
  EXPECT_EQ(rig.first_word(1, elsewhere), 4U);
  const double seconds =
      seconds_for([&] { EXPECT_CL(clFinish(rig.queues[0]), CL_OUT_OF_RESOURCES); });
  std::cout << "the error came after " << seconds << " s\n";
  if (enduring) {
    EXPECT_LT(seconds, 10);
  }

  rig.add(2, elsewhere);
  EXPECT_EQ(rig.first_word(2, elsewhere), 5U);
  cl_uint word = 0;
  EXPECT_NE(rig.try_first_word(1, only_there, word), CL_SUCCESS);
  const std::string lost = to_string(rig.cluster.node(0).client_endpoint()) + " is lost";
  EXPECT_TRUE(eventually([&] { return rig.faults().find(lost) != std::string::npos; }));
}

/// The default at full length, and otherwise less.
inline const Environment patience_for_nodes =
    enduring ? Environment{} : Environment{{"VCL_NODE_TIMEOUT", "3s"}};

}  // namespace vcl::test
