#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace MGL {

/// Kinds of device. As a requirement they can be joined with `|`.
enum DeviceType : unsigned {
  DEVICE_CPU = 1,
  DEVICE_GPU = 2,
  DEVICE_ACCELERATOR = 4,
  DEVICE_ANY = 7
};

/// Either kind.
constexpr DeviceType operator|(DeviceType a, DeviceType b) {
  return static_cast<DeviceType>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// Whether a device takes work. A task goes to a later kind only if no earlier kind can run it.
enum DeviceState : unsigned {
  DEVICE_READY,
  DEVICE_BUSY,     ///< Its node is overloaded, or another program has leased it.
  DEVICE_DRAINED,  ///< Its node is drained, too hot, or about to stop.
  DEVICE_LOST      ///< Until its node comes back.
};

/// Facts about one OpenCL device.
struct DeviceInfo {
  std::string name{};
  std::string vendor{};
  std::string node{};  ///< "host:port" under VCL; empty for a device of a native driver.
  DeviceType type = DEVICE_CPU;
  bool double_precision = false;
  unsigned compute_units = 1;
  std::uint64_t memory = 0;          ///< Bytes that MGL may fill.
  std::uint64_t max_allocation = 0;  ///< Bytes in the largest buffer, range or part.
  std::uint64_t local_memory = 0;    ///< Bytes for each work-group.
  std::uint64_t max_work_group_size = 0;
  unsigned clock_mhz = 0;    ///< Zero if the driver does not say.
  std::string driver{};      ///< Its version.
  std::string extensions{};  ///< Their names, with spaces between.
  DeviceState state = DEVICE_READY;
};

/// The devices that meet every condition that is given: `{.type = DEVICE_GPU, .node = "gpu03"}`.
struct DeviceFilter {
  DeviceType type = DEVICE_ANY;
  std::optional<int> device{};  ///< An index into Context::GetDevices().
  std::string node{};           ///< "host:port", or "host" for any port.
  std::string name{};           ///< Part of the device's or its vendor's name, in any case.
  bool double_precision = false;
  std::string extensions{};  ///< Names, with spaces between. It must have them all.
  std::uint64_t memory = 0;  ///< The least DeviceInfo::memory.

  bool operator==(const DeviceFilter&) const = default;
};

}  // namespace MGL
