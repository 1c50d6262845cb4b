#include <deque>

#include "common/text.hpp"
#include "vcl-cli/doctor/checks.hpp"
#include "vcl-cli/doctor/exercises.hpp"
#include "vcl-cli/doctor/probe.hpp"
#include "vcl-cli/own_files.hpp"

namespace vcl::cli {
namespace {

constexpr std::size_t most_probes_at_once = 16;

/// The user's, but with every device of `nodes` in order, and nothing leased.
Variables probe_environment(const std::string& library, const Settings& values,
                            const std::string& nodes) {
  Variables environment = with_settings(command_environment(library), values);
  for (const char* filter : {"NODES", "TYPE", "VENDOR", "NAME", "INDEX"}) {
    environment[std::string("VCL_DEVICE_") + filter] = "";
  }
  environment["VCL_NODES"] = nodes;
  environment["VCL_MAX_DEVICES"] = "0";
  environment["VCL_DEVICE_ORDER"] = "configured";
  for (const char* name : {"VCL_LEASE", "VCL_MOVE", "VCL_SURVIVE"}) environment[name] = "false";
  environment["VCL_LOG"] = "error";
  environment["VCL_CLIENT_NAME"] = "vcl doctor";
  return environment;
}

std::string with_log(const std::string& cause, const Probe::Result& result) {
  return result.logged.empty() ? cause : fmt::format("{} ({})", cause, result.logged);
}

/// Returns whether the node's first device can take part in the paths' probe.
bool judge_devices(Findings& findings, const NodeReport& node, const Probe::Result& result) {
  for (std::size_t i = 0, shown = 0; i < node.status.devices.size(); ++i) {
    const std::string subject =
        fmt::format("node {}, device {} ({})", node.name(), i, node.status.devices[i].name);
    if (!node.status.devices[i].is_offered) {
      Findings::skip(subject, "the limits of this key hide it");
      continue;
    }
    const std::size_t place = shown++;
    const std::string outcome = result.fact(std::to_string(place));
    if (outcome == "ok") {
      Findings::ok(subject, "a kernel ran, and its results are right");
    } else if (outcome == "leased") {
      Findings::skip(subject, "another program has its lease");
    } else if (outcome.empty() && place > 0 && result.fact(std::to_string(place - 1)).empty()) {
      Findings::skip(subject, "the trial of an earlier device did not end");
    } else if (outcome.starts_with("clCreateContext")) {
      findings.fail(subject, with_log("the node gave no session: " + outcome, result),
                    "see the daemon's log, 'vcl status', and the transport setting");
    } else {
      findings.fail(
          subject,
          with_log("a small kernel failed: " + (outcome.empty() ? result.failure : outcome),
                   result),
          "see the daemon's log, and try the driver on the node itself, as the daemon's "
          "account; PoCL needs a cache folder that it can write");
    }
  }
  return result.fact("0") == "ok" || result.fact("0") == "leased";
}

void judge_paths(Findings& findings, std::size_t nodes, const Probe::Result& result) {
  if (!result.failure.empty()) {
    return findings.fail("paths",
                         with_log("passing data between nodes failed: " + result.failure, result),
                         "see the daemons' logs, and run 'vcl doctor NODE NODE' to find the pair");
  }
  const auto [first, last] = result.facts.equal_range("relayed");
  for (auto entry = first; entry != last; ++entry) {
    const std::vector<std::string_view> words = text::split(entry->second, " ");
    const std::string cause = entry->second.substr(words.at(0).size() + words.at(1).size() + 2);
    findings.fail(
        "paths",
        fmt::format("node {} cannot reach node {} ({}), so their data takes the slow way, "
                    "through the client",
                    words[0], words[1], cause),
        fmt::format("let the first through the firewall to the second's port, or start vcld "
                    "on {} with --peer-address HOST:PORT, an address that other nodes can dial",
                    words[1]));
  }
  if (first != last) return;
  Findings::ok("paths",
               fmt::format("the nodes reach each other directly ({} of {} directions tried)",
                           result.fact("paths"), nodes * (nodes - 1)));
}

}  // namespace

void check_devices_and_paths(Findings& findings, const std::vector<NodeReport>& nodes,
                             const Settings& values, Patience patience) {
  std::string library;
  try {
    library = own_library();
  } catch (const std::exception& error) {
    return findings.fail("kernels", "VCL's library is not beside this program", error.what());
  }

  std::vector<NodeReport> working;
  std::deque<Probe> probes;
  std::size_t started = 0;
  for (const NodeReport& node : nodes) {
    for (; started < nodes.size() && probes.size() < most_probes_at_once; ++started) {
      probes.emplace_back(probe_environment(library, values, nodes[started].name()),
                          exercise_devices);
    }
    if (judge_devices(findings, node, probes.front().finish(patience))) working.push_back(node);
    probes.pop_front();
  }
  if (working.size() < 2) return;
  Probe paths(probe_environment(library, values, node_list_of(working)), exercise_paths);
  judge_paths(findings, working.size(), paths.finish(patience));
}

}  // namespace vcl::cli
