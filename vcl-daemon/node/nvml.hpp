#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace vcl::daemon {

struct GpuReading {
  std::string pci_address;
  std::optional<float> temperature;
  std::optional<std::uint64_t> memory_free;
};

/// NVIDIA's management library, where it is installed. A thread asks it every second, since a call
/// can hang with its GPU.
class Nvml {
 public:
  /// Waits a moment for the first readings.
  Nvml();
  ~Nvml();
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;

  /// None if the library is missing, or has not answered lately.
  [[nodiscard]] std::vector<GpuReading> readings() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;  // a thread that hangs outlives this
};

}  // namespace vcl::daemon
