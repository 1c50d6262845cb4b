#pragma once

#include <cstdint>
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
};

}  // namespace MGL
