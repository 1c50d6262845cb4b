#include "vcl-daemon/node/sensors.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <vector>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/key.hpp"

namespace vcl::daemon {
namespace {

namespace fs = std::filesystem;

/// Empty if it cannot be read, as with a sensor that is switched off.
std::string sensor_text(const fs::path& file) {
  try {
    const auto content = read_small_file(file, std::size_t{64} << 10);
    return content ? std::string(text::trim(content->text)) : "";
  } catch (const ConfigError&) {
    return "";
  }
}

std::optional<double> leading_number(std::string_view words) {
  words = text::trim(words);
  double value = 0;
  const auto [end, error] = std::from_chars(words.data(), words.data() + words.size(), value);
  return error == std::errc{} && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::uint64_t meminfo_bytes(std::string_view meminfo, std::string_view label) {
  const std::size_t place = meminfo.find(label);
  if (place == std::string_view::npos) return 0;
  const double kibibytes = leading_number(meminfo.substr(place + label.size())).value_or(0);
  return static_cast<std::uint64_t>(std::clamp(kibibytes, 0.0, 1e15)) * 1024;
}

std::vector<fs::path> sensor_entries(const fs::path& folder, std::string_view prefix,
                                     std::string_view suffix = "") {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(prefix) && name.ends_with(suffix)) found.push_back(entry->path());
  }
  return found;
}

std::optional<float> highest_temperature(const fs::path& root) {
  std::optional<float> highest;
  const auto consider = [&](const fs::path& file) {
    // An input with nothing wired to it reads as an end of its range, such as 127 or -128.
    const double degrees = leading_number(sensor_text(file)).value_or(-1e6) / 1000;
    if (degrees <= -60 || degrees >= 127) return;
    highest = std::max(highest.value_or(degrees), static_cast<float>(degrees));
  };
  for (const fs::path& chip : sensor_entries(root / "sys/class/hwmon", "hwmon")) {
    // Asking a disk is slow, and may wake it.
    const std::string name = sensor_text(chip / "name");
    if (name == "drivetemp" || name == "nvme") continue;
    for (const fs::path& input : sensor_entries(chip, "temp", "_input")) consider(input);
  }
  if (highest) return highest;
  for (const fs::path& zone : sensor_entries(root / "sys/class/thermal", "thermal_zone")) {
    consider(zone / "temp");
  }
  return highest;
}

}  // namespace

/// All online processors, whatever our affinity, since the load average is the whole machine's.
unsigned processors() {
  return static_cast<unsigned>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
}

void read_sensors(const fs::path& root, NodeState& state) {
  const double average = leading_number(sensor_text(root / "proc/loadavg")).value_or(0);
  const std::string meminfo = sensor_text(root / "proc/meminfo");
  state.cpu_load = static_cast<float>(std::clamp(average, 0.0, 1e6) / processors());
  state.memory_total = meminfo_bytes(meminfo, "MemTotal:");
  state.memory_available = meminfo_bytes(meminfo, "MemAvailable:");
  state.temperature = highest_temperature(root);
}

std::string machine_identity(const fs::path& root) {
  const std::string boot = sensor_text(root / "proc/sys/kernel/random/boot_id");
  if (!boot.empty()) return boot.substr(0, 64);
  return to_hex(random_key()).substr(0, 32);
}

}  // namespace vcl::daemon
