#include "vcl-daemon/node/metrics.hpp"

#include <fmt/core.h>

#include <functional>

#include "common/text.hpp"

namespace vcl::daemon {
namespace {

/// The format has no escape for most control characters, so they are spelt out first.
std::string metric_label(std::string_view name, std::string_view value) {
  std::string label = std::string(name) + "=\"";
  for (const char c : text::printable(value)) {
    if (c == '"' || c == '\\') label += '\\';
    label += c;
  }
  return label + '"';
}

double in_seconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

template <class Subject>
struct Labelled {
  std::string labels;
  Subject subject;
};

class Exposition {
 public:
  /// A name that ends in "_total" is a counter's, and any other a gauge's.
  void family(std::string_view name, std::string_view help) {
    name_ = "vcl_" + std::string(name);
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, help,
                        name.ends_with("_total") ? "counter" : "gauge");
  }

  template <class Number>
  void sample(const std::string& labels, Number value) {
    text += fmt::format("{}{} {}\n", name_, labels.empty() ? "" : "{" + labels + "}", +value);
  }

  void single(std::string_view name, std::string_view help, auto value) {
    family(name, help);
    sample("", value);
  }

  void each(const auto& list, std::string_view name, std::string_view help, auto value_of) {
    if (!list.empty()) family(name, help);
    for (const auto& [labels, subject] : list) sample(labels, std::invoke(value_of, subject));
  }

  std::string text;

 private:
  std::string name_;
};

void expose_node(Exposition& page, const NodeStatus& status) {
  const NodeState& state = status.state;
  page.family("build_info", "Always 1; the label is the daemon's version.");
  page.sample(metric_label("version", status.version), 1);
  page.single("uptime_seconds", "Time since the daemon started.", in_seconds(status.age));
  page.single("sessions_total", "Programs that have been served.", status.sessions);
  page.single("clients", "Programs that are being served.", state.clients);
  page.single("users", "The different people who run them.", state.users);
  page.single("node_load_ratio", "Load average over a minute, divided by the processors.",
              state.cpu_load);
  page.single("node_memory_size_bytes", "The node's main memory.", state.memory_total);
  page.single("node_memory_available_bytes", "Main memory that can be had without swapping.",
              state.memory_available);
  if (state.temperature) {
    page.single("node_temperature_celsius", "The hottest sensor.", *state.temperature);
  }
  page.family("node_condition", "1 while the node is in the condition that the label names.");
  page.sample("condition=\"drained\"", state.drained);
  page.sample("condition=\"closed\"", state.closed);
  page.sample("condition=\"overheated\"", state.overheated);
  page.sample("condition=\"overloaded\"", status.overloaded());
  page.sample("condition=\"stopping\"", state.stopping);
}

void expose_devices(Exposition& page, const NodeStatus& status) {
  std::vector<Labelled<DeviceStatus>> devices;
  std::vector<Labelled<DeviceStanding>> standings;
  std::vector<Labelled<float>> temperatures;
  std::vector<Labelled<std::uint64_t>> free_memory;
  for (std::uint32_t i = 0; const DeviceStatus& device : status.devices) {
    const std::string labels =
        fmt::format("device=\"{}\",{},{}", i, metric_label("name", device.name),
                    metric_label("type", device.type));
    devices.push_back({labels, device});
    standings.push_back({labels, status.state.standing(DeviceId{i++})});
    if (device.temperature) temperatures.push_back({labels, *device.temperature});
    if (device.memory_free) free_memory.push_back({labels, *device.memory_free});
  }
  page.each(devices, "device_memory_size_bytes", "The device's memory.",
            &DeviceStatus::memory_total);
  page.each(devices, "device_memory_used_bytes", "What clients' buffers and images take of it.",
            &DeviceStatus::memory_used);
  page.each(free_memory, "device_memory_free_bytes", "What no process takes of it.",
            std::identity{});
  page.each(temperatures, "device_temperature_celsius", "The GPU's own sensor.", std::identity{});
  page.each(devices, "device_busy_seconds_total", "Time that clients have had kernels on it.",
            [](const DeviceStatus& device) { return in_seconds(device.busy_time); });
  page.each(devices, "device_kernels_total", "Kernels that have ended.", &DeviceStatus::kernels);
  page.each(standings, "device_leased", "1 while a client holds its lease.",
            &DeviceStanding::leased);
}

void expose_clients(Exposition& page, const NodeStatus& status) {
  std::vector<Labelled<std::uint32_t>> weights;
  std::vector<Labelled<DeviceUse>> uses;
  for (const ClientStatus& client : status.clients) {
    const std::string labels = fmt::format(
        "client=\"{}\",{},{},{},{}", client.number, metric_label("name", client.facts.name),
        metric_label("user", client.facts.user), metric_label("host", client.facts.host),
        metric_label("key", client.key_name));
    weights.push_back({labels, client.weight});
    for (std::size_t i = 0; i < client.devices.size(); ++i) {
      uses.push_back({fmt::format("{},device=\"{}\"", labels, i), client.devices[i]});
    }
  }
  page.each(weights, "client_weight", "The client's weight in fair shares.", std::identity{});
  page.each(uses, "client_busy_seconds_total", "Time that it has had kernels on the device.",
            [](const DeviceUse& use) { return in_seconds(use.busy_time); });
  page.each(uses, "client_kernels_total", "Its kernels that have ended.", &DeviceUse::kernels);
  page.each(uses, "client_memory_used_bytes", "Its buffers and images.", &DeviceUse::memory);
  page.each(uses, "client_lease_held", "1 while it holds the device's lease.",
            [](const DeviceUse& use) { return use.lease == DeviceUse::Leasing::holds; });
  page.each(
      uses, "client_waiting", "1 while it waits for its turn or for a lease.",
      [](const DeviceUse& use) { return use.waiting || use.lease == DeviceUse::Leasing::waits; });
}

}  // namespace

std::string as_metrics(const NodeStatus& status) {
  Exposition page;
  expose_node(page, status);
  expose_devices(page, status);
  expose_clients(page, status);
  return std::move(page.text);
}

}  // namespace vcl::daemon
