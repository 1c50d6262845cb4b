#include "vcl-wire/config/settings_list.hpp"

#include <algorithm>

#include "vcl-wire/config/codecs.hpp"
#include "vcl-wire/config/node_list.hpp"

namespace vcl {
namespace {

template <class Codec>
auto read_value(const Codec& codec, std::string_view text, const SettingInput& input) {
  if constexpr (requires { codec.read(text, input.folder); }) {
    return codec.read(text, input.folder);
  } else {
    return codec.read(text);
  }
}

/// A setting with one value. Empty text leaves it as it was, as `VCL_LOG= program` intends.
template <class T, class Codec>
Setting setting(const char* name, T Settings::* member, const Codec& codec, const char* help) {
  const auto assign = [=](Settings& to, const SettingInput& input, const Setting::Report& report) {
    try {
      if (input.items.size() != 1) throw ConfigError("it takes one value, not a list");
      const std::string_view value = text::trim(input.items.front());
      if (!value.empty()) to.*member = read_value(codec, value, input);
      return !value.empty();
    } catch (const ConfigError& error) {
      report(error.what());
      return false;
    }
  };
  const auto show = [=](const Settings& from) { return codec.show(from.*member); };
  return {name, codec.syntax(), help, assign, show};
}

/// A list. Its good items stand even if others are bad, so one misspelt item costs only itself.
template <class T, class Codec>
Setting setting(const char* name, std::vector<T> Settings::* member, const Codec& codec,
                const char* help) {
  const auto assign = [=](Settings& to, const SettingInput& input, const Setting::Report& report) {
    const std::string joined = text::join(input.items, ",");
    std::vector<T> values;
    for (const auto item : text::split(joined, std::is_same_v<T, std::string> ? "," : ",; \t\n")) {
      try {
        T value = read_value(codec, item, input);
        if (std::ranges::count(values, value) != 0)
          throw ConfigError(text::quote(item) + " is listed twice");
        values.push_back(std::move(value));
      } catch (const ConfigError& error) {
        report(error.what());
      }
    }
    to.*member = std::move(values);
    return true;
  };
  const auto show = [=](const Settings& from) {
    std::vector<std::string> items;
    for (const T& value : from.*member) items.push_back(codec.show(value));
    return text::join(items, ",");
  };
  return {name, "list of " + codec.syntax(), help, assign, show};
}

Setting node_setting() {
  const auto assign = [](Settings& to, const SettingInput& input, const Setting::Report& report) {
    HostList list = read_host_list(input.items, input.folder);
    std::ranges::for_each(list.problems, report);
    to.auto_nodes = take_auto(list);
    to.nodes = endpoints_of(list);
    return true;
  };
  return {"nodes", "list of host[:port], @file or auto",
          "The daemons to use. The port is 7433 unless given. Ranges such as `gpu[01-16]`, MPI "
          "host files and names with several addresses are taken too. `auto` adds those that "
          "announce themselves and prove the key.",
          assign, [](const Settings& from) {
            const std::string listed = to_string(from.nodes);
            return from.auto_nodes ? listed + (listed.empty() ? "auto" : ",auto") : listed;
          }};
}

std::vector<Setting> make_setting_list() {
  using namespace codec;
  using S = Settings;
  const Choice<TransportChoice> transports{{"auto", TransportChoice::automatic},
                                           {"shm", TransportChoice::shm},
                                           {"tcp", TransportChoice::tcp},
                                           {"tls", TransportChoice::tls}};
  const Choice<Compression> compressions{
      {"auto", Compression::automatic}, {"off", Compression::off}, {"always", Compression::always}};
  const Choice<log::Level> levels{{"off", log::Level::off},
                                  {"error", log::Level::error},
                                  {"warn", log::Level::warn},
                                  {"info", log::Level::info},
                                  {"debug", log::Level::debug}};
  const Choice<ContextScope> scopes{{"node", ContextScope::node},
                                    {"cluster", ContextScope::cluster}};
  const Choice<DeviceOrder> orders{{"stable", DeviceOrder::stable},
                                   {"spread", DeviceOrder::spread},
                                   {"configured", DeviceOrder::configured}};
  const Choice<PlatformView> views{{"one", PlatformView::one}, {"native", PlatformView::native}};
  const Choice<Merging> mergings{
      {"off", Merging::off}, {"auto", Merging::automatic}, {"always", Merging::always}};
  const Choice<DeviceType> types{{"cpu", DeviceType::cpu},
                                 {"gpu", DeviceType::gpu},
                                 {"accelerator", DeviceType::accelerator},
                                 {"custom", DeviceType::custom}};
  return {
      node_setting(),
      setting("key_file", &S::key_file, Path{},
              "The cluster's shared key; `~/.config/vcl/key` unless set."),
      setting("transport", &S::transport, transports,
              "How bytes travel. `auto` is `shm` within a host and `tls` between hosts."),
      setting(
          "compression", &S::compression, compressions,
          "LZ4 for a program's bulk data, on all its links. `auto` uses it while it is measured "
          "to be faster."),
      setting("log", &S::log, levels, "How much is written to stderr."),
      setting("stats", &S::stats, Flag{}, "Print each node's round trips and bytes at exit."),
      setting("trace", &S::trace, Path{},
              "Write a timeline of the run there, for Perfetto. `%p` stands for the process id."),
      setting("profile", &S::profile, Flag{},
              "Print the devices' use, the links' bytes and the longest waits at exit."),
      setting("connect_timeout", &S::connect_timeout, Duration{},
              "How long a node may take to answer at first, before it is left out."),
      setting("node_timeout", &S::node_timeout, Duration{},
              "How long a node in use may stay silent, before it counts as lost."),
      setting("context_scope", &S::context_scope, scopes,
              "What `clCreateContextFromType` takes: the least busy node's devices, or all."),
      setting("device_order", &S::device_order, orders,
              "`stable` keeps the order of `nodes`, but lists a node that is drained, hot or "
              "stopping last; `configured` never changes it; `spread` lists devices so that "
              "programs that take the first one land on different nodes."),
      setting("platforms", &S::platforms, views,
              "`one` shows all devices in one platform; `native` shows a platform for each of the "
              "nodes' own, with its name, vendor and version."),
      setting("merge", &S::merge, mergings,
              "Show the cluster as one device that shares each launch among all. `auto` splits a "
              "launch where that pays or memory demands it; `always`, whenever it is safe."),
      setting("device_nodes", &S::device_nodes, Text{},
              "Show only the devices of these nodes, each given as host or host:port."),
      setting("device_type", &S::device_type, types, "Show only devices of these types."),
      setting("device_vendor", &S::device_vendor, Text{},
              "Show only devices whose vendor contains one of these, in any case."),
      setting("device_name", &S::device_name, Text{},
              "Show only devices whose name contains one of these, in any case."),
      setting("device_index", &S::device_index, Count{},
              "Show only these devices, counted from 0 over all nodes in the configured order."),
      setting("max_devices", &S::max_devices, Count{},
              "Show at most this many devices; 0 is no limit."),
      setting("node_in_names", &S::node_in_names, Flag{},
              "Add the node and the device's number there to each device's name, so that twins "
              "can be told apart."),
      setting("client_name", &S::client_name, Text{},
              "What `vcl status` and the metrics call the program; its own name unless set."),
      setting("share_weight", &S::share_weight, Weight{},
              "The program's part of a device's time, against others that want it too."),
      setting("lease", &S::lease, Flag{},
              "Have a context's devices alone while it lives. Making it waits for them."),
      setting("lease_timeout", &S::lease_timeout, Duration{},
              "How long making a context waits for leases, before it fails."),
      setting("move", &S::move, Flag{},
              "Move the program's work off a node that is drained, overheated or stopping."),
      setting("survive", &S::survive, Flag{},
              "Keep a journal and checkpoints, so that the program outlives a node that is lost."),
      setting("checkpoint_interval", &S::checkpoint_interval, Duration{},
              "Under `survive`, the time between checkpoints, which bounds the work to do again."),
      setting("journal_memory", &S::journal_memory, Bytes{},
              "Under `survive`, the most that a context's journal grows between checkpoints."),
      setting("node_wait", &S::node_wait, Duration{},
              "Under `survive`, how long to wait for a node when none is left."),
      setting("const_is_read_only", &S::const_is_read_only, Flag{},
              "Trust that kernels never write through a pointer to `const`, so that nodes keep "
              "their copies of such a buffer."),
      setting("share_host_memory", &S::share_host_memory, Flag{},
              "Keep `CL_MEM_USE_HOST_PTR` memory current at launches and waits, on devices whose "
              "own driver shares it. When off, it is current only while it is mapped."),
      setting("device_memory_limit", &S::device_memory_limit, Bytes{},
              "The most that a program keeps on one device; 0 is the device's own size."),
      setting("direct_memory", &S::direct_memory, Flag{},
              "For `vcld`: let the network use a CPU device's buffers in place. When off, bytes "
              "pass through the driver, as they do for GPUs."),
      setting("serve_devices", &S::serve_devices, Text{},
              "For `vcld`: serve only these devices, each given by number, type, PCI address or a "
              "part of its name."),
      setting("withhold_devices", &S::withhold_devices, Text{},
              "For `vcld`: do not serve these devices, which are given in the same way."),
      setting("usage_folder", &S::usage_folder, Path{},
              "For `vcld`: the folder for its record of sessions; "
              "`~/.local/state/vcl/usage/HOST-PORT` unless set."),
      setting("usage_size", &S::usage_size, Bytes{},
              "For `vcld`: the most that it keeps there; with 0 the record is only in memory."),
      setting("cache_folder", &S::cache_folder, Path{},
              "For `vcld`: the folder for built programs; `~/.cache/vcl/builds` unless set."),
      setting(
          "cache_size", &S::cache_size, Bytes{},
          "The most that `vcld` keeps there, and that a client keeps in each of its own caches; 0 "
          "switches them all off."),
  };
}

}  // namespace

std::string Setting::variable() const { return "VCL_" + text::upper(name); }

std::span<const Setting> setting_list() {
  static const auto* const list = new std::vector<Setting>(make_setting_list());  // never destroyed
  return *list;
}

}  // namespace vcl
