#pragma once

#include <unordered_map>

#include "vcl-daemon/driver/executable.hpp"
#include "vcl-daemon/worker/graph.hpp"

namespace vcl::daemon {

/// The client's objects of one kind, by id. Thread-safe.
template <class Id, class Object>
class Table {
 public:
  void add(Id id, const std::shared_ptr<Object>& object) {
    if (!objects_.lock()->try_emplace(id, object).second) throw ProtocolError("an id is in use");
  }

  [[nodiscard]] std::shared_ptr<Object> at(Id id) const {
    const auto objects = objects_.lock();
    const auto found = objects->find(id);
    if (found == objects->end()) throw ProtocolError("an id names no object");
    return found->second;
  }

  // These two destroy the old object after unlocking.
  void replace(Id id, std::shared_ptr<Object> object) { (*objects_.lock())[id].swap(object); }
  void remove(Id id) { const auto removed = objects_.lock()->extract(id); }

 private:
  Guarded<std::unordered_map<Id, std::shared_ptr<Object>>> objects_;
};

struct Objects {
  Table<DeviceId, Device> devices;
  Table<QueueId, NativeQueue> queues;
  Table<ArenaId, Arena> arenas;
  Table<StorageId, Storage> storages;
  Table<ProgramId, Executable> programs;
};

}  // namespace vcl::daemon
