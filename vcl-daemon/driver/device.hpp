#pragma once

#include <map>

#include "vcl-daemon/driver/native.hpp"
#include "vcl-daemon/driver/staging.hpp"
#include "vcl-wire/protocol/operations.hpp"

namespace vcl::daemon {

/// A native device with a context of its own, so that devices of any vendors are treated alike.
/// Thread-safe. Native objects are made at first use: a spare worker holds nothing on a GPU.
class Device {
 public:
  Device(Driver& driver, Native<cl_device_id> id);

  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] cl_device_id id() const { return id_.get(); }
  [[nodiscard]] DeviceFacts facts() const;

  /// Whether a buffer over our own memory *is* that memory, so that streams can use it in place.
  [[nodiscard]] bool shares_memory() const { return shares_memory_; }

  cl_context context();
  Native<cl_command_queue> make_queue(bool profiling);
  cl_sampler sampler(const SamplerState& state);

  /// Transfers never wait behind kernels, or behind those of the other direction.
  enum class Direction : std::uint8_t { in, out };
  cl_command_queue transfer_queue(Direction direction);
  Staging& staging() { return staging_; }

  std::vector<std::shared_ptr<Device>> partition(const std::vector<std::int64_t>& properties);

 private:
  bool probe_shared_memory();

  Driver& driver_;
  const Native<cl_device_id> id_;
  std::recursive_mutex mutex_;  // taken after the driver's guard
  Native<cl_context> context_;
  std::map<Direction, Native<cl_command_queue>> transfer_queues_;
  std::map<SamplerState, Native<cl_sampler>> samplers_;
  const bool shares_memory_;
  Staging staging_{*this};
};

/// Every device of every native platform.
std::vector<std::shared_ptr<Device>> discover_devices();

}  // namespace vcl::daemon
