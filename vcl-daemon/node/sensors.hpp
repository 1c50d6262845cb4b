#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace vcl::daemon {

/// What the system says of the machine. Whatever it does not say is zero or nothing.
struct Readings {
  float cpu_load = 0;  ///< the load average over a minute, divided by the processors
  std::uint64_t memory_total = 0;
  std::uint64_t memory_available = 0;
  std::optional<float> temperature;  ///< the highest, in degrees Celsius
};

/// Reads proc/ and sys/ under `root`.
Readings read_sensors(const std::filesystem::path& root);

/// The same for all daemons that read the same load, and otherwise different.
std::string machine_identity(const std::filesystem::path& root);

unsigned processors();

}  // namespace vcl::daemon
