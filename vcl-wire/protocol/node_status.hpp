// All that a node tells of itself, for `vcl status` and the metrics.
#pragma once

#include "vcl-wire/protocol/node_state.hpp"

namespace vcl {

/// One client's use of one device.
struct DeviceUse {
  enum class Leasing : std::uint8_t { none, waits, holds };

  Leasing lease = Leasing::none;
  bool waiting = false;         ///< it has kernels that wait for their turn
  float busy = 0;               ///< the part of the last half second in which it ran kernels
  std::uint64_t busy_time = 0;  ///< nanoseconds, since the session began
  std::uint64_t kernels = 0;
  std::uint64_t memory = 0;  ///< bytes of buffers and images
  void serialize(auto& archive) { archive(lease, waiting, busy, busy_time, kernels, memory); }
};

struct ClientStatus {
  std::uint64_t number = 0;  ///< counts the daemon's sessions from 1
  ClientFacts facts;
  std::string key_name;
  std::uint64_t age = 0;  ///< nanoseconds
  std::vector<DeviceUse> devices;
  std::uint32_t weight = 1;  ///< against other keys: that in `facts`, up to its key's limit
  void serialize(auto& archive) { archive(number, facts, key_name, age, devices, weight); }
};

struct DeviceStatus {
  std::string name;
  std::string vendor;
  std::string driver;  ///< its version
  std::string type;    ///< cpu, gpu, accelerator or custom
  std::uint64_t memory_total = 0;
  std::uint64_t memory_used = 0;  ///< by this daemon's clients
  float busy = 0;
  std::uint64_t busy_time = 0;  ///< these two count clients that have gone, too
  std::uint64_t kernels = 0;
  std::string pci_address;  ///< empty if the driver does not tell
  // These two are known only from NVML.
  std::optional<float> temperature;
  std::optional<std::uint64_t> memory_free;  ///< whoever uses the rest
  bool is_offered = true;                    ///< to a program of the key that asks

  void serialize(auto& archive) {
    archive(name, vendor, driver, type, memory_total, memory_used, busy, busy_time, kernels,
            pci_address, temperature, memory_free, is_offered);
  }
};

struct NodeStatus {
  std::string version;
  std::uint64_t age = 0;       ///< nanoseconds
  std::uint64_t sessions = 0;  ///< since it started
  std::optional<float> temperature_limit;
  NodeState state;
  std::vector<DeviceStatus> devices;
  std::vector<ClientStatus> clients;         ///< for a user's key, only its own
  std::vector<std::string> driver_problems;  ///< a line for each

  [[nodiscard]] bool overloaded() const { return state.cpu_load > state.load_limit; }

  void serialize(auto& archive) {
    archive(version, age, sessions, temperature_limit, state, devices, clients, driver_problems);
  }
};

}  // namespace vcl
