#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <sstream>

#include "common/opencl.hpp"
#include "tests/icd/bench.hpp"
#include "tests/support/cluster.hpp"

namespace vcl::test {

using namespace std::chrono_literals;
using testing::HasSubstr;

inline ClusterSpec plain(std::size_t nodes, const NodeSpec& each = {}) {
  return {.nodes = std::vector(nodes, each)};
}

/// Every link passes through a relay that counts.
inline ClusterSpec counted(std::size_t nodes, const NodeSpec& each = {}, LinkShape client = {}) {
  return {std::vector(nodes, each), client, LinkShape{}};
}

/// No heartbeat comes in a test's time, to be taken for a round trip.
inline const Environment no_heartbeats{{"VCL_NODE_TIMEOUT", "10000s"}};

/// A node on which bytes pass through the driver, as they do on a GPU.
inline const NodeSpec staged{.environment = {{"VCL_DIRECT_MEMORY", "false"}}};

struct ExportedCluster {
  ExportedCluster(const ClusterSpec& spec, const Environment& changes) : cluster(spec) {
    export_environment(cluster.client_environment(changes));
  }

  Cluster cluster;
};

/// A cluster with this process as its client.
struct Rig : ExportedCluster, Bench {
  explicit Rig(const ClusterSpec& spec, const Environment& changes = {},
               cl_command_queue_properties properties = 0)
      : ExportedCluster(spec, changes), Bench(properties) {}

  /// The node on which one of its queues runs now.
  std::size_t node_of(std::size_t queue) {
    const auto name =
        info<std::string>(clGetCommandQueueInfo, queues[queue], CL_QUEUE_NODE_NAME_VCL);
    std::size_t node = 0;
    while (to_string(cluster.node(node).client_endpoint()) != name) ++node;
    return node;
  }

  /// What this process has told the node of its first queue.
  ClientFacts own_facts() {
    const NodeStatus status = cluster.node(node_of(0)).status();
    return status.clients.empty() ? ClientFacts{} : status.clients.back().facts;
  }

  struct Bytes {
    std::uint64_t client = 0;
    std::uint64_t peers = 0;
  };

  /// What crosses the links while `work` runs and all queues finish.
  Bytes bytes_moved(const std::function<void()>& work) {
    const auto total = [this] {
      finish();
      Bytes sum;
      for (std::size_t i = 0; i < cluster.size(); ++i) {
        sum.client += cluster.node(i).client_link().traffic().bytes();
        sum.peers += cluster.node(i).peer_link().traffic().bytes();
      }
      return sum;
    };
    const Bytes before = total();
    work();
    const Bytes after = total();
    return {after.client - before.client, after.peers - before.peers};
  }
};

inline Context make_pinned_context(const std::vector<cl_device_id>& members) {
  return own(create_context(members, Checked(), CL_CONTEXT_PINNED_VCL));
}

/// client.cpp lists the jobs.
inline Command client(const Cluster& cluster, const std::string& job,
                      const Environment& changes = {}) {
  return {{build_path("tests/bin/icd-client"), job}, cluster.client_environment(changes)};
}

inline std::vector<cl_uint> counting(std::size_t count, cl_uint from = 0) {
  std::vector<cl_uint> words(count);
  std::iota(words.begin(), words.end(), from);
  return words;
}

inline std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

}  // namespace vcl::test
