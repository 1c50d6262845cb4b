// `vcl doctor`: the order of its checks, and those that run no program.

#include "common/error.hpp"
#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/doctor/checks.hpp"
#include "vcl-wire/auth/handshake.hpp"

namespace vcl::cli {
namespace {

std::vector<Endpoint> check_settings(Findings& findings, const LoadedSettings& loaded,
                                     const std::vector<std::string>& named) {
  for (const std::string& problem : loaded.problems) {
    findings.fail("settings", problem,
                  "mend or remove it; 'vcl config --describe' lists what each setting takes");
  }
  if (named.empty() && !loaded.values.has_nodes()) {
    findings.fail("settings", "no nodes are configured, so programs see no VCL platform",
                  "set VCL_NODES=HOST[:PORT],... or 'nodes' in ~/.config/vcl/settings.toml; "
                  "'vcl run --local 2 -- COMMAND' needs neither");
    return {};
  }
  std::vector<Endpoint> nodes;
  try {
    nodes = chosen_nodes(named, loaded.values);
  } catch (const std::runtime_error& error) {
    if (!named.empty()) throw;
    findings.fail("settings", error.what(),
                  "start vcld with --announce and this key, on a network that passes mDNS; or name "
                  "the nodes");
    return {};
  }
  if (loaded.problems.empty()) {
    Findings::ok("settings", fmt::format("{} node{}", nodes.size(), nodes.size() == 1 ? "" : "s"));
  }
  return nodes;
}

std::optional<Key> check_key(Findings& findings, const std::string& file) {
  try {
    const Key key = load_key_file(file);
    Findings::ok("key", file);
    return key;
  } catch (const ConfigError& error) {
    findings.fail("key", error.what(),
                  fmt::format("{} must be a copy of the nodes' key, with mode 600; or name another "
                              "file in VCL_KEY_FILE",
                              text::shell_word(file)));
    return std::nullopt;
  }
}

std::string remedy_for(const NodeReport& node, const std::string& key_file) {
  const auto& [host, port] = node.address;
  switch (node.stage) {
    case CallStage::resolving:
      return fmt::format(
          "mend the name in the node list, or give its address; try 'getent hosts {}'",
          text::shell_word(host));
    case CallStage::connecting:
      if (!node.absent) {
        return fmt::format("see that {} is up and that no firewall drops TCP port {}", host, port);
      }
      return fmt::format(
          "the port is closed: start 'vcld --listen 0.0.0.0:{}' on {} (by default it "
          "listens only on loopback), or mend the port in the node list",
          port, host);
    case CallStage::greeting:
      return fmt::format(
          "mend the port in the node list if another program has port {}; otherwise "
          "restart vcld on {}",
          port, host);
    case CallStage::version:
      return "install the same version of VCL here and on the node (this is " VCL_CLI_VERSION
             "; see 'vcld --version'), and restart its vcld";
    case CallStage::proving:
      return fmt::format(
          "copy the key that the node's vcld was given (--key-file) to {}, or name a "
          "copy in VCL_KEY_FILE",
          text::shell_word(key_file));
    default:
      return "see the daemon's log on the node";
  }
}

void check_condition(Findings& findings, const NodeReport& node) {
  const std::string subject = "node " + node.name();
  const NodeState& state = node.state;
  if (node.status.version != VCL_CLI_VERSION) {
    findings.warn(
        subject,
        fmt::format("it runs vcld {}, and this is vcl " VCL_CLI_VERSION, node.status.version),
        "they speak the same protocol; upgrade the older one when it suits you");
  }
  std::vector<std::string> lacking = own_features();
  std::erase_if(lacking,
                [&](const auto& name) { return std::ranges::count(node.features, name) > 0; });
  if (!lacking.empty()) {
    findings.warn(subject, "its vcld lacks these features: " + text::join(lacking, ", "),
                  "upgrade it, if you need them");
  }
  if (state.stopping) findings.warn(subject, "it is shutting down", "start vcld again");
  if (state.drained) {
    findings.warn(subject, "it is drained, so work avoids it",
                  "vcl resume " + text::shell_word(node.name()));
  }
  if (state.overheated) {
    findings.warn(subject,
                  fmt::format("it is overheated, at {:.0f} C, so work avoids it",
                              state.temperature.value_or(0)),
                  "see to its cooling, or raise vcld --max-temperature");
  }
  if (node.status.overloaded()) {
    findings.warn(subject,
                  fmt::format("its load is {:.0f}%, so new work prefers other machines",
                              100 * state.cpu_load),
                  "see what runs there, or raise vcld --max-load");
  }
}

void check_node(Findings& findings, const NodeReport& node, const std::string& key_file) {
  const std::string subject = "node " + node.name();
  if (!node.answered()) return findings.fail(subject, node.error, remedy_for(node, key_file));
  Findings::ok(subject,
               fmt::format("vcld {}, protocol version {}, takes our key, round trip {:.2f} ms",
                           node.status.version, protocol_version,
                           static_cast<double>(node.round_trip.count()) / 1e6));
  check_condition(findings, node);
  for (const std::string& problem : node.status.driver_problems) {
    findings.fail(subject, problem,
                  "mend or remove it, and see that 'vcld --list-devices' lists the devices for the "
                  "workers' account");
  }
  if (node.status.devices.empty() && node.status.driver_problems.empty()) {
    findings.fail(
        subject, "it has no OpenCL driver, or none that finds a device",
        "install a driver there (the GPU maker's, or pocl-opencl-icd for its CPU), and see that "
        "'clinfo -l' lists it for the daemon's account");
  }
}

}  // namespace

int run_doctor(const std::vector<std::string>& nodes, double patience_seconds) {
  const auto patience = duration_cast<Patience>(std::chrono::duration<double>(patience_seconds));
  const LoadedSettings loaded = load_settings(SettingSources::of_this_process());
  Settings values = loaded.values;
  values.platforms = PlatformView::one;
  values.trace.clear();  // a probe would overwrite the trace of the user's last run

  Findings findings;
  const std::vector<Endpoint> listed = check_settings(findings, loaded, nodes);
  std::vector<NodeReport> reports;
  if (const auto key = check_key(findings, values.key_file)) {
    reports = survey(listed, *key, values.connect_timeout);
  }
  for (const NodeReport& report : reports) check_node(findings, report, values.key_file);

  std::erase_if(reports, [](const NodeReport& report) { return !report.answered(); });
  const bool has_loader = check_loader_and_icd(findings, reports, values, patience);
  std::erase_if(reports, [](const NodeReport& report) { return report.status.devices.empty(); });
  if (has_loader && !reports.empty()) {
    check_devices_and_paths(findings, reports, values, patience);
  } else {
    Findings::skip("kernels and paths", "they need a loader, and a node with a device");
  }
  return findings.conclude();
}

}  // namespace vcl::cli
