#pragma once

#include <map>
#include <variant>

#include "vcl-daemon/worker/sharing.hpp"
#include "vcl-wire/protocol/quota.hpp"

namespace vcl::daemon {

/// The memory that a session holds on each device. Where the programs of its key share a limit,
/// each change waits for the listener, which alone knows what the others hold. Thread-safe.
class Allowance {
 public:
  using Object = std::variant<StorageId, ArenaId>;

  /// With an empty `listener`, everything is allowed.
  Allowance(Descriptor listener, Sharing& sharing)
      : listener_(std::move(listener)), sharing_(sharing) {}

  /// Returns an empty job if the memory is granted. Otherwise the job must run before each use: it
  /// asks again, and throws ClError for as long as the answer is no.
  Job add(Object object, Quota::Held held);
  void remove(Object object);

 private:
  struct Entry {
    Quota::Held held;
    std::string refusal;  // empty once it is granted
  };
  struct State {
    std::map<Object, std::shared_ptr<Entry>> entries;
    std::map<DeviceId, std::uint64_t> bytes;
  };
  using Lock = Locked<State>;

  void ask_for(const Lock& state, Entry& entry);
  /// Returns the reason for a refusal, or an empty string.
  std::string hold(const Lock& state, DeviceId device, std::uint64_t bytes);

  const Descriptor listener_;
  Sharing& sharing_;
  Guarded<State> state_;
};

}  // namespace vcl::daemon
