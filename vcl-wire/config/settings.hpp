// To add a setting, add its member here and its line in settings_list.cpp. docs/settings.md says
// what each one means.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "vcl-wire/config/compression.hpp"
#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl {

enum class TransportChoice : std::uint8_t { automatic, shm, tcp, tls };
enum class ContextScope : std::uint8_t { node, cluster };
enum class DeviceOrder : std::uint8_t { stable, spread, configured };

enum class PlatformView : std::uint8_t { one, native };
enum class Merging : std::uint8_t { off, automatic, always };

/// The values are those of OpenCL's CL_DEVICE_TYPE_* bits.
enum class DeviceType : std::uint8_t { cpu = 2, gpu = 4, accelerator = 8, custom = 16 };

struct Settings {
  std::vector<Endpoint> nodes;  ///< no node twice
  bool auto_nodes = false;      ///< those that announce themselves follow
  std::string key_file;         ///< once loaded, an absolute path
  TransportChoice transport = TransportChoice::automatic;
  Compression compression = Compression::automatic;
  log::Level log = log::Level::warn;
  bool stats = false;
  std::string trace;
  bool profile = false;
  std::chrono::milliseconds connect_timeout{3000};
  std::chrono::milliseconds node_timeout{10000};

  ContextScope context_scope = ContextScope::node;
  DeviceOrder device_order = DeviceOrder::stable;
  PlatformView platforms = PlatformView::one;
  Merging merge = Merging::off;

  // A device is shown if it matches some item of every filter that is not empty.
  std::vector<std::string> device_nodes;
  std::vector<DeviceType> device_type;
  std::vector<std::string> device_vendor;
  std::vector<std::string> device_name;
  std::vector<std::uint32_t> device_index;
  std::uint32_t max_devices = 0;  ///< 0: no limit
  bool node_in_names = false;

  std::string client_name;  ///< empty: the program's
  std::uint32_t share_weight = 1;
  bool lease = false;
  std::chrono::milliseconds lease_timeout = std::chrono::hours(24);

  bool move = true;
  bool survive = false;
  std::chrono::milliseconds checkpoint_interval{10000};
  std::uint64_t journal_memory = std::uint64_t{512} << 20;
  std::chrono::milliseconds node_wait{60000};

  bool const_is_read_only = false;
  bool share_host_memory = true;
  std::uint64_t device_memory_limit = 0;  ///< bytes; 0: the device's own
  bool direct_memory = true;
  std::vector<std::string> serve_devices;  ///< empty: all
  std::vector<std::string> withhold_devices;
  std::string usage_folder;  ///< empty: in the user's state folder
  std::uint64_t usage_size = std::uint64_t{64} << 20;
  std::string cache_folder;  ///< empty: in the user's cache folder
  std::uint64_t cache_size = std::uint64_t{256} << 20;

  [[nodiscard]] bool has_nodes() const { return !nodes.empty() || auto_nodes; }
};

/// What is said to somebody who has none.
inline constexpr const char* no_nodes_configured =
    "no nodes are configured: set VCL_NODES=HOST[:PORT],... or VCL_NODES=auto, or try 'vcl run "
    "--local 2 -- COMMAND'";

/// This process's settings. The first call loads them, sets the log's level and logs each problem.
/// They are never destroyed, so static destructors may use them.
const Settings& settings();

/// Loads them with no word of their problems, for a process whose parent has told of those.
void adopt_settings_quietly();

struct SettingSources {
  std::vector<std::string> files;        ///< later ones win
  std::vector<std::string> environment;  ///< "NAME=value"; wins over the files
  bool files_must_exist = false;

  /// The system's file and the user's, or only $VCL_SETTINGS_FILE, and the real environment.
  static SettingSources of_this_process();
};

struct LoadedSettings {
  Settings values;
  std::vector<std::string> origins;   ///< for each of `setting_list()`, where its value came from
  std::vector<std::string> problems;  ///< a line for each thing that was ignored, and why
};

LoadedSettings load_settings(const SettingSources& sources);

}  // namespace vcl
