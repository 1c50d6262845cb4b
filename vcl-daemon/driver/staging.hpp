#pragma once

#include <memory>
#include <vector>

#include "vcl-wire/flow/frame.hpp"
#include "vcl-wire/io/guarded.hpp"

namespace vcl::daemon {

class Device;

/// Chunks of host memory that the driver has allocated, and so pinned: a GPU reads and writes those
/// by itself, where other memory is first copied. It grows on demand, to a bound. Thread-safe.
class Staging {
 public:
  explicit Staging(Device& device) : device_(device) {}

  /// Calls no driver, and gives ordinary memory if no chunk is free.
  Payload take(std::size_t size);

  /// Adds chunks if `take` has found none. It may block, and fails silently.
  void grow_if_short();

 private:
  struct Pool {
    std::vector<std::shared_ptr<std::byte>> slabs;
    std::vector<std::byte*> free;
    std::size_t attempts = 0;
    bool ran_short = false;
  };

  Device& device_;
  // Chunks in use keep it alive.
  const std::shared_ptr<Guarded<Pool>> pool_ = std::make_shared<Guarded<Pool>>();
};

}  // namespace vcl::daemon
