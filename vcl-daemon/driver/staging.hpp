#pragma once

#include <memory>

#include "vcl-wire/flow/frame.hpp"

namespace vcl::daemon {

class Device;

/// Chunks of host memory that the driver has allocated, and so pinned: a GPU reads and writes those
/// by itself, where other memory is first copied. It grows on demand, to a bound. Thread-safe.
class Staging {
 public:
  explicit Staging(Device& device);

  /// Calls no driver, and gives ordinary memory if no chunk is free.
  Payload take(std::size_t size);

  /// Adds chunks if `take` has found none. It may block, and fails silently.
  void grow_if_short();

 private:
  struct Pool;

  Device& device_;
  const std::shared_ptr<Pool> pool_;  // chunks on their way keep it alive
};

}  // namespace vcl::daemon
