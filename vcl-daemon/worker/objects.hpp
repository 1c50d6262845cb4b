#pragma once

#include <mutex>
#include <unordered_map>

#include "vcl-daemon/driver/executable.hpp"
#include "vcl-daemon/worker/graph.hpp"

namespace vcl::daemon {

/// The client's objects of one kind, by id. Thread-safe.
template <class Id, class Object>
class Table {
 public:
  void add(Id id, const std::shared_ptr<Object>& object) {
    const std::lock_guard lock(mutex_);
    if (!objects_.try_emplace(id, object).second) throw ProtocolError("an id is in use");
  }

  [[nodiscard]] std::shared_ptr<Object> at(Id id) const {
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(id);
    if (found == objects_.end()) throw ProtocolError("an id names no object");
    return found->second;
  }

  void replace(Id id, std::shared_ptr<Object> object) {
    const std::lock_guard lock(mutex_);
    objects_[id].swap(object);
  }

  void remove(Id id) {
    std::unique_lock lock(mutex_);
    const auto removed = objects_.extract(id);
    lock.unlock();
  }

 private:
  mutable std::mutex mutex_;
  std::unordered_map<Id, std::shared_ptr<Object>> objects_;
};

struct Objects {
  Table<DeviceId, Device> devices;
  Table<QueueId, Lane> queues;
  Table<StorageId, Storage> storages;
  Table<ProgramId, Executable> programs;
};

}  // namespace vcl::daemon
