#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "vcl-wire/protocol/greeting.hpp"
#include "vcl-wire/protocol/messages.hpp"

namespace vcl {

/// Counts what one session holds on its node, from the client's messages alone. Both
/// ends keep one: the client to refuse a call at once, since creating has no answer, and the worker
/// to end a session that goes past the limits all the same.
class Quota {
 public:
  /// Of one build: its embedded headers, and the files laid out for it. Those are the headers that
  /// the client found, and a short file for each other name by which one is included.
  static constexpr std::size_t max_build_files = 65536;
  static constexpr std::size_t max_build_file_bytes = std::size_t{128} << 20;

  explicit Quota(SessionLimits limits) : limits_(std::move(limits)) {}

  /// Counts what the message makes or releases. If that is too much, it counts nothing and throws
  /// ClError, whose text completes the sentence "node NAME: ...".
  void admit(const Message& message) {
    if (!std::holds_alternative<Operation>(message)) count(message);
  }

  /// The node's own device that `device` is, or is part of.
  [[nodiscard]] DeviceId root_of(DeviceId device) const;

  /// The memory that a storage or an arena takes.
  struct Held {
    DeviceId root;
    std::uint64_t size;
  };
  [[nodiscard]] Held held_by(StorageId id) const { return storages_.at(id); }
  [[nodiscard]] Held held_by(ArenaId id) const { return arenas_.at(id); }

 private:
  void count(const Message& message);
  void count(const CreateStorage& storage);
  void count(const Question& question);
  void count(const Release& release);
  template <class Id>
  void hold(std::unordered_map<Id, Held>& all, Id id, DeviceId device, std::uint64_t size);
  void require_room_for_object() const;

  SessionLimits limits_;
  std::unordered_set<QueueId> queues_;
  std::unordered_set<ProgramId> programs_;
  std::unordered_set<DeviceId> partitions_;  // by their first part
  std::unordered_map<StorageId, Held> storages_;
  std::unordered_map<ArenaId, Held> arenas_;
  std::map<DeviceId, DeviceId> roots_;  // of the sub-devices from each id on
  std::map<DeviceId, std::uint64_t> bytes_;
};

}  // namespace vcl
