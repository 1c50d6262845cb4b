#pragma once

#include <fstream>

#include "tests/nodes/support.hpp"
#include "tests/safety/support.hpp"

namespace vcl::test {

/// One node with the keys of two users. On its simulated devices a work-item takes a millisecond.
struct Lab {
  explicit Lab(const std::string& limits = "", const std::string& paces = "1000000")
      : cluster({.nodes = {{.drivers = {PACED_DRIVER},
                            .environment = {{"PACED_NS_PER_ITEM", paces}, {"PACED_SKIP", "1"}},
                            .arguments = {"--trust-users", "--metrics", "0"}}}}) {
    for (const char* name : {"alice", "bob"}) EXPECT_EQ(keygen(cluster, {"--add", name}).status, 0);
    set_limits(limits);
  }

  void set_limits(const std::string& text) {
    std::ofstream(cluster.key_file() + ".limits", std::ios::binary) << text;
    reread_keys(cluster.node(0));
  }

  [[nodiscard]] Environment as(const std::string& key, const Environment& more = {}) const {
    return merged({{"VCL_KEY_FILE", named_key_file(cluster.key_file(), key)}}, more);
  }

  Outcome vcl(const std::vector<std::string>& arguments, const Environment& changes = {}) const {
    return run(vcl_command(cluster, arguments, changes));
  }

  Cluster cluster;
  const std::string node = name_of(cluster, 0);
};

[[nodiscard]] inline bool comes_to_say(const Process& program, const std::string& text) {
  return eventually([&] { return program.err().find(text) != std::string::npos; });
}

}  // namespace vcl::test
