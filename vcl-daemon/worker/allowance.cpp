#include "vcl-daemon/worker/allowance.hpp"

#include "vcl-wire/protocol/codec.hpp"

namespace vcl::daemon {

Job Allowance::add(Object object, Quota::Held held) {
  if (held.size == 0) return {};
  const Lock state = state_.lock();
  const auto entry = state->entries[object] = std::make_shared<Entry>(Entry{held});
  ask_for(state, *entry);
  if (entry->refusal.empty()) return {};
  return [this, object, entry] {
    const Lock again = state_.lock();
    if (!entry->refusal.empty() && again->entries.contains(object)) ask_for(again, *entry);
    if (!entry->refusal.empty()) throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, entry->refusal);
  };
}

void Allowance::remove(Object object) {
  const Lock state = state_.lock();
  const auto gone = state->entries.extract(object);
  if (!gone || !gone.mapped()->refusal.empty()) return;
  const auto [root, size] = gone.mapped()->held;
  hold(state, root, state->bytes[root] - size);
}

void Allowance::ask_for(const Lock& state, Entry& entry) {
  entry.refusal = hold(state, entry.held.root, state->bytes[entry.held.root] + entry.held.size);
}

std::string Allowance::hold(const Lock& state, DeviceId device, std::uint64_t bytes) {
  if (listener_) {
    constexpr std::chrono::milliseconds for_ever{-1};
    const bool is_sent = send_packet(listener_.get(), encode(Reservation{device, bytes}));
    const auto answer = is_sent ? receive_packet(listener_.get(), for_ever) : std::nullopt;
    if (!answer || answer->bytes.empty()) std::_Exit(0);  // the listener has gone
    std::string refusal = decode<Reservation>(answer->bytes).refusal;
    if (!refusal.empty()) return refusal;
  }
  sharing_.note_memory(device, state->bytes[device] = bytes);
  return "";
}

}  // namespace vcl::daemon
