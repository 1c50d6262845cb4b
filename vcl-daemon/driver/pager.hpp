#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {

class Device;
class Storage;

/// Makes room when a driver refuses memory. A client keeps within a device's size, but other
/// programs and the driver itself hold part of that. The least recently used storages then move to
/// the node's own memory, and each comes back when it is next used. Thread-safe.
class Pager {
 public:
  explicit Pager(Device& device) : device_(device) {}

  /// Every native object of a Storage is used within `enqueue`, and so stays on the device until it
  /// is in its queue. `enqueue` is called again after each refusal, until nothing more can move.
  void with_room(const auto& enqueue) {
    try {
      const std::shared_lock lock(using_);
      return enqueue();
    } catch (const ClError& error) {
      if (error.status() != CL_MEM_OBJECT_ALLOCATION_FAILURE) throw;
    }
    make_room(enqueue);
  }

  /// Changes whenever a storage has lost its native objects.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  // For Storage: the list of those that are on the device.
  using Position = std::list<std::weak_ptr<Storage>>::iterator;
  Position add(std::weak_ptr<Storage> storage);
  void touch(Position position);
  void remove(Position position);

 private:
  void make_room(const std::function<void()>& enqueue);
  std::shared_ptr<Storage> oldest_before(Position end);

  Device& device_;
  std::shared_mutex using_;  // taken before the driver's guard
  std::atomic<std::uint64_t> epoch_ = 0;

  std::mutex mutex_;
  std::list<std::weak_ptr<Storage>> by_age_;
};

}  // namespace vcl::daemon
