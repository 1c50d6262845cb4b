// Calling nodes from the command line.
#pragma once

#include "vcl-wire/auth/dial.hpp"
#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::cli {

struct NodeReport {
  Endpoint address;
  std::string error;  ///< completes the sentence "node NAME: ..."; empty if it answered
  CallStage stage{};  ///< where the error came
  bool absent = false;
  std::chrono::nanoseconds round_trip{};
  NodeState state;
  std::vector<std::string> features;
  NodeStatus status;  ///< only from `survey`

  [[nodiscard]] std::string name() const { return to_string(address); }
  [[nodiscard]] bool answered() const { return error.empty(); }
};

/// The nodes that `words` name, or with none the configured ones. A host with no port stands for
/// the configured nodes on it, if there are any, and "auto" for those that announce themselves and
/// prove the key. Throws if there is none, or a word is bad.
std::vector<Endpoint> chosen_nodes(const std::vector<std::string>& words, const Settings& settings);

/// Makes a call like `model` to all the nodes at once.
std::vector<NodeReport> call_nodes(std::span<const Endpoint> nodes, const Call& model,
                                   std::chrono::milliseconds deadline);

/// The exit status: 1 unless all have answered.
int status_for(const std::vector<NodeReport>& reports);

/// Asks all the nodes for their status.
std::vector<NodeReport> survey(std::span<const Endpoint> nodes, const Key& key,
                               std::chrono::milliseconds deadline);

/// Any of "stopping", "drained", "closed", "overheated" and "overloaded".
std::vector<std::string> conditions_of(const NodeState& state);

/// Each once, sorted.
std::vector<std::string> users_of(const NodeStatus& status);

/// The clients that hold the lease of `device`, or wait for it.
std::vector<const ClientStatus*> lessees_of(const NodeStatus& status, std::size_t device,
                                            DeviceUse::Leasing leasing);

// The two forms of `vcl status`. docs/cli.md describes both.
std::string status_tables(const std::vector<NodeReport>& reports);
std::string status_json(const std::vector<NodeReport>& reports);

}  // namespace vcl::cli
