// Real daemons on loopback.
//
//   Cluster cluster(2);
//   export_environment(cluster.client_environment());  // before the first OpenCL call
//
// The loader and the ICD read the environment once, so such a test needs a process of its own, as
// ctest gives it. Or hand `client_environment()` to a child.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/link.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"
#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::test {

/// An environment in which the loader finds exactly `drivers`, whose .icd files are written to a
/// new folder in `scratch`, and in which nothing of the user's VCL settings applies but VCL_LOG.
Environment driver_environment(const std::vector<std::string>& drivers, const Scratch& scratch);

struct NodeSpec {
  std::vector<std::string> drivers{pocl()};  ///< libraries
  Environment environment;                   ///< such as POCL_DEVICES
  std::vector<std::string> hidden_folders;
  std::string host = "127.0.0.1";
  std::vector<std::string> arguments;  ///< more flags for vcld
  std::vector<std::string> launcher;   ///< a command that executes vcld, such as nsenter
};

/// A node whose one device behaves as a discrete GPU, with every quirk. `changes` are to its
/// variables, which paced/README.md lists.
NodeSpec gpu_node(const Environment& changes = {});

struct ClusterSpec {
  std::vector<NodeSpec> nodes;
  /// If either is given, every node gets both links, so that they are counted apart, and the
  /// transport is tcp.
  std::optional<LinkShape> client_links;
  std::optional<LinkShape> peer_links;
};

class Node {
 public:
  Node(const NodeSpec& spec, const ClusterSpec& cluster, const std::string& key_file);

  /// Where the daemon listens, and what the client dials: the same, unless there are links.
  const Endpoint& endpoint() const { return endpoint_; }
  Endpoint client_endpoint() const;

  /// The way in for clients, and for other nodes. Both throw if the cluster has no links.
  Link& client_link() { return client_link_.value(); }
  Link& peer_link() { return peer_link_.value(); }

  pid_t pid() const { return daemon_->pid(); }
  std::vector<pid_t> workers() const { return descendants_of(pid()); }
  std::string log() const { return earlier_log_ + daemon_->err(); }

  std::string usage_folder() const { return folder_ / "usage"; }

  /// SIGTERM to the daemon. Returns when it has ended, and throws unless that went well.
  void shut_down();
  /// SIGKILL to the daemon. Returns when its workers have died with it.
  void kill();
  /// Starts a daemon that has ended again, on the same port.
  void restart();
  /// Freezes the daemon and its workers, and thaws them.
  void stop();
  void resume();

  /// As `vcl drain`, `vcl resume` and `vcl status` do.
  void set_drained(bool drained) const;
  NodeStatus status() const;
  /// A session, with its leases, outlasts its program for as long as its worker takes to end.
  [[nodiscard]] bool becomes_empty() const;

 private:
  friend class Cluster;
  void launch();
  void await_ready();
  void signal_all(int number);

  Scratch folder_;
  std::string key_file_;
  Command command_;
  Endpoint endpoint_;
  std::optional<Link> client_link_;
  std::optional<Link> peer_link_;
  Descriptor ready_;
  std::unique_ptr<Process> daemon_;
  std::string earlier_log_;
  bool killed_ = false;
};

/// At its end it stops the daemons, and fails the running test if one did not end cleanly or has
/// logged a sanitizer's report, or a warning or error that was not allowed.
class Cluster {
 public:
  explicit Cluster(std::size_t pocl_nodes);
  explicit Cluster(const ClusterSpec& spec);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  std::size_t size() const { return nodes_.size(); }
  Node& node(std::size_t index) { return *nodes_.at(index); }
  const std::string& key_file() const { return key_file_; }

  /// VCL as the only platform, on these nodes, with devices in the nodes' order.
  Environment client_environment(const Environment& changes = {}) const;

  /// Warnings and errors that contain `text` are expected.
  void allow_in_log(std::string text) { allowed_.push_back(std::move(text)); }

 private:
  Scratch scratch_;
  std::string key_file_ = scratch_ / "key";
  Environment client_environment_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::string> allowed_;
};

}  // namespace vcl::test
