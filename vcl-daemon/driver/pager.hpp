#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "vcl-daemon/driver/native.hpp"
#include "vcl-daemon/driver/weak_list.hpp"

namespace vcl::daemon {

class Device;
class Storage;

/// Makes room when a driver refuses memory. A client keeps within a device's size, but other
/// programs and the driver itself hold part of that. The least recently used storages then move to
/// the node's own memory, and each comes back when it is next used. Thread-safe. A command that
/// fits takes no lock here.
class Pager {
 public:
  explicit Pager(Device& device) : device_(device) {}

  /// For a job of the device's `submissions`. Native objects of storages are used only within
  /// `enqueue`, which is called again after each refusal until nothing more can move.
  Enqueued with_room(const auto& enqueue) {
    try {
      return enqueue();
    } catch (const ClError& error) {
      if (error.status() != CL_MEM_OBJECT_ALLOCATION_FAILURE) throw;
    }
    return make_room(enqueue);
  }

  /// Changes whenever a storage has lost its native objects.
  [[nodiscard]] std::uint64_t epoch() const { return epoch_; }

  void add(std::weak_ptr<Storage> storage) { storages_.add(std::move(storage)); }
  /// A time for Storage::used_at, greater at each call.
  std::uint64_t tick() { return ++clock_; }

 private:
  Enqueued make_room(const std::function<Enqueued()>& enqueue);
  std::shared_ptr<Storage> oldest_before(std::uint64_t time);

  Device& device_;
  std::atomic<std::uint64_t> epoch_ = 0;
  std::atomic<std::uint64_t> clock_ = 0;
  WeakList<Storage> storages_;
  std::map<std::uint64_t, std::weak_ptr<Storage>> by_age_;  // for the job that runs alone
};

}  // namespace vcl::daemon
