// Finds members that wait for each other in a circle, by Chandy, Misra and Haas's edge chasing. A
// member waits for one peer at a time, so a probe has one way to go. As in Parks's scheduler for
// process networks, a circle that has a sender in it is broken by giving that sender more room.
#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "vcl-wire/flow/mailbox.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl {

struct Mailboxes::Probe {
  std::uint64_t origin = 0;  // the member that sent it first
  std::uint64_t wait = 0;    // the number of that member's wait
  std::uint64_t hops = 0;
  std::uint64_t senders = 0;   // among the members that it has passed
  std::uint64_t for_room = 0;  // 1 if the last of them is one
  std::uint64_t seen = 0;      // the receipt or the pieces that that one has had from the next
};

Frame Mailboxes::pass_on(const Address& address, const Slot& slot, Probe probe) const {
  const Pipe& pipe = slot.pipes.at(slot.awaited);
  ++probe.hops;
  probe.for_room = slot.awaits_room ? 1 : 0;
  probe.senders += probe.for_room;
  probe.seen = slot.awaits_room ? pipe.receipted : pipe.pieces_arrived;
  Frame frame{header(FrameKind::probe, address, slot.awaited, pipe.site, 0),
              Payload::allocate(sizeof probe)};
  std::memcpy(frame.payload.bytes.data(), &probe, sizeof probe);
  return frame;
}

bool Mailboxes::probe() {
  std::vector<Frame> probes;
  auto state = state_.lock();
  const bool is_in_use = !state->slots.empty();
  for (auto& [address, slot] : state->slots) {
    if (std::exchange(slot.waits_at_probe, slot.waits) != slot.waits || !slot.wake) continue;
    probes.push_back(pass_on(address, slot, {.origin = address.second, .wait = slot.waits}));
  }
  state.unlock();
  for (Frame& frame : probes) send(std::move(frame));
  return is_in_use;
}

void Mailboxes::accept_probe(Locked<State>& state, const Address& address, std::uint32_t from,
                             const Payload& payload) {
  Probe probe;
  if (payload.bytes.size() != sizeof probe) throw ProtocolError("a probe has the wrong size");
  std::memcpy(static_cast<void*>(&probe), payload.bytes.data(), sizeof probe);

  // The chain ends at a member that is at work, or has sent what may free the one before it.
  Slot& slot = state->slots.at(address);
  const Pipe& back = slot.pipes.at(from);
  const std::uint64_t sent = probe.for_room != 0 ? back.taken_at_receipt : back.pieces_sent;
  if (!slot.wake || probe.seen != sent || probe.hops > Membership::max_members) return;
  if (probe.origin != address.second) {
    Frame next = pass_on(address, slot, probe);
    state.unlock();
    return send(std::move(next));
  }

  if (probe.wait != slot.waits || (probe.senders > 0 && !slot.awaits_room)) return;
  Pipe& awaited = slot.pipes.at(slot.awaited);
  if (!slot.awaits_room) {
    slot.failure = {CL_INVALID_OPERATION,
                    fmt::format("a deadlock: sequence {} waits for a message from sequence {}, "
                                "which cannot send it first",
                                address.second, slot.awaited)};
  } else if (awaited.growth >= Mailbox::most_growth) {
    slot.failure = {CL_OUT_OF_RESOURCES,
                    fmt::format("a deadlock: sequence {} sends over {} MiB that sequence {} "
                                "cannot yet receive",
                                address.second, awaited.window >> 20, slot.awaited)};
  } else {
    const std::uint64_t more = std::min(3 * awaited.window, Mailbox::most_growth - awaited.growth);
    awaited.growth += more;
    awaited.window += more;
  }
  const Wake wake = std::exchange(slot.wake, nullptr);
  state.unlock();
  wake();
}

}  // namespace vcl
