// What the environment asks of the paced device. README.md in this folder lists the variables.
#pragma once

#include <CL/cl.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace vcl::paced {

struct DeviceSettings {
  double ns_per_item = 0;
  cl_device_type type = CL_DEVICE_TYPE_CPU;
};

/// The behaviours of GPUs' drivers that can be switched on.
enum class Quirk : std::uint8_t {
  lazy_memory,
  dirty_memory,
  needs_flush,
  costly_context,
  sub_buffer_races,
  exclusive,
  small_groups,
  silent_failures,
  version_2,
  sticky_errors,
  no_empty_programs,
  opaque_pointers,
  video_formats,
  tiles,
  resident_pointers,
};

struct Settings {
  std::vector<DeviceSettings> devices;
  bool skip_kernels = false;
  std::optional<cl_ulong> memory;  // bytes on each device
  std::string node_file;           // empty if this process has the devices to itself
  std::string pace_file;           // while it exists, it stands in for PACED_NS_PER_ITEM

  // A discrete GPU, and what only that has.
  std::string vendor;  // empty if it is none
  std::set<Quirk> quirks;
  double copy_ns_per_call = 0;
  double copy_ns_per_byte = 0;
  cl_ulong memory_taken = 0;  // by other programs
  std::string control_folder;

  [[nodiscard]] bool is_discrete() const { return !vendor.empty(); }
  [[nodiscard]] bool has(Quirk quirk) const { return quirks.contains(quirk); }
  /// Whether the control folder holds a file of that name. `take` also removes it.
  [[nodiscard]] bool is_told(const std::string& name) const;
  [[nodiscard]] bool take(const std::string& name) const;

  /// The pace of a device at this moment.
  [[nodiscard]] double ns_per_item(std::size_t device) const;
};

/// Throws std::invalid_argument, naming the variable, if one is malformed.
Settings settings_from_environment();

}  // namespace vcl::paced
