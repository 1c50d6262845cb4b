#include "vcl-wire/flow/mailbox.hpp"

#include <fmt/core.h>

#include <utility>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// It must be within the standing window, which is all that a receiver knows of the sender's.
constexpr std::uint64_t receipt_after = Mailbox::standing_window / 4;

/// What a message counts for in a window: a short one takes more memory than its bytes.
std::uint64_t weight_of(std::uint64_t size) { return size + 256; }

/// A frame's `stream` holds these as the digits of one number.
struct Envelope {
  static constexpr std::uint64_t base = Membership::max_members;

  static Envelope of(OpId stream) {
    return {GroupId{raw(stream) / base / base},
            static_cast<std::uint32_t>(raw(stream) / base % base),
            static_cast<std::uint32_t>(raw(stream) % base)};
  }
  [[nodiscard]] OpId stream() const { return OpId{(((raw(group) * base) + from) * base) + to}; }

  GroupId group;
  std::uint32_t from;
  std::uint32_t to;
};

void wake_all(const std::vector<Mailboxes::Wake>& wakes) {
  for (const Mailboxes::Wake& wake : wakes) {
    if (wake) wake();
  }
}

}  // namespace

void Mailboxes::Pipe::add(std::uint64_t number, Piece&& piece) {
  if (number < pieces_arrived) return;
  auto next = pieces.try_emplace(number, std::move(piece)).first;
  for (; next != pieces.end() && next->first == pieces_arrived; ++next, ++pieces_arrived) {
    if (next->second.ends_message) ++messages;
  }
}

void Mailboxes::accept(Frame frame) {
  const FrameHeader& header = frame.header;
  const auto [group, from, to] = Envelope::of(header.stream);
  const Address address{group, to};
  auto state = state_.lock();
  if (address <= state->last_opened && !state->slots.contains(address)) return;
  Slot& slot = state->slots[address];
  Pipe& pipe = slot.pipes[from];
  if (header.kind == FrameKind::probe) return accept_probe(state, address, from, frame.payload);
  if (header.kind == FrameKind::piece) {
    pipe.add(header.position, {std::move(frame.payload), header.ends_message != 0});
    if (pipe.messages == 0) return;
  } else if (header.kind == FrameKind::receipt) {
    pipe.receipted = std::max(pipe.receipted, header.position);
  } else {
    pipe.closed_after = header.position;
  }
  const Wake wake = slot.awaited == from ? std::exchange(slot.wake, nullptr) : nullptr;
  state.unlock();
  if (wake) wake();
}

void Mailboxes::cancel(GroupId group) {
  std::vector<Wake> wakes;
  auto state = state_.lock();
  const Address last{group, Membership::max_members};
  for (auto slot = state->slots.lower_bound({group, 0});
       slot != state->slots.end() && slot->first < last;) {
    slot->second.failure = {prerequisite_failed};
    wakes.push_back(std::exchange(slot->second.wake, nullptr));
    slot = slot->second.is_open ? std::next(slot) : state->slots.erase(slot);
  }
  state->last_opened = std::max(state->last_opened, last);
  state.unlock();
  wake_all(wakes);
}

void Mailboxes::lose(SiteId site) {
  std::vector<Wake> wakes;
  auto state = state_.lock();
  state->lost.insert(site);
  for (auto& [address, slot] : state->slots) wakes.push_back(std::exchange(slot.wake, nullptr));
  state.unlock();
  wake_all(wakes);
}

FrameHeader Mailboxes::header(FrameKind kind, const Address& from, std::uint32_t peer, SiteId site,
                              std::uint64_t position) const {
  return {.kind = kind,
          .from = self_,
          .to = site,
          .stream = Envelope{from.first, from.second, peer}.stream(),
          .position = position};
}

void Mailboxes::send(Frame frame) {
  frame.header.to == self_ ? accept(std::move(frame)) : sink_.send(std::move(frame));
}

// ---- One member's ----

Mailbox::Mailbox(Mailboxes& all, const Sequence& sequence)
    : all_(all), address_(sequence.membership.value().group, sequence.membership.value().member) {
  const Lock state = all_.state_.lock();
  if (address_ <= state->last_opened) throw ProtocolError("a group's member is out of order");
  state->last_opened = address_;
  Mailboxes::Slot& opened = state->slots[address_];
  opened.is_open = true;
  for (const auto& [member, site] : sequence.membership.value().peers) {
    opened.pipes[member].site = site;
    opened.pipes[member].window = standing_window;
  }
  for (const Instruction& next : sequence.instructions) {
    const auto* send = std::get_if<instruction::Send>(&next);
    if (send != nullptr) opened.pipes[send->peer].window += weight_of(send->source.box.size());
  }
}

Mailbox::~Mailbox() { const auto unread = all_.state_.lock()->slots.extract(address_); }

Mailboxes::Slot& Mailbox::slot(const Lock& state) const {
  Mailboxes::Slot& own = state->slots.at(address_);
  if (own.failure.failed()) throw ClError(own.failure.status, own.failure.cause);
  return own;
}

void Mailbox::check() const { std::ignore = slot(all_.state_.lock()); }

void Mailbox::wait(const Lock& state, std::uint32_t peer, bool for_room,
                   const Mailboxes::Wake& wake) const {
  Mailboxes::Slot& own = slot(state);
  if (state->lost.contains(own.pipes.at(peer).site)) throw ClError(site_lost, "");
  own.awaited = peer;
  own.awaits_room = for_room;
  own.wake = wake;
  ++own.waits;
}

bool Mailbox::reserve(std::uint32_t peer, std::uint64_t size, const Mailboxes::Wake& wake) {
  const Lock state = all_.state_.lock();
  Mailboxes::Pipe& pipe = slot(state).pipes.at(peer);
  if (!pipe.closed_after && pipe.reserved + weight_of(size) > pipe.receipted + pipe.window) {
    wait(state, peer, true, wake);
    return false;
  }
  pipe.reserved += weight_of(size);
  return true;
}

void Mailbox::send(std::uint32_t peer, const Payload& message) {
  Lock state = all_.state_.lock();
  Mailboxes::Pipe& pipe = slot(state).pipes.at(peer);
  if (pipe.closed_after) return;
  FrameHeader next = all_.header(FrameKind::piece, address_, peer, pipe.site, pipe.pieces_sent);
  pipe.pieces_sent += (message.bytes.size() + chunk_size - 1) / chunk_size;
  state.unlock();
  for (std::span<std::byte> rest = message.bytes; !rest.empty(); ++next.position) {
    const std::span<std::byte> piece = rest.first(std::min(rest.size(), chunk_size));
    rest = rest.subspan(piece.size());
    next.ends_message = rest.empty() ? 1 : 0;
    all_.send({next, {piece, message.owner}});
  }
}

std::vector<Payload> Mailbox::take(std::uint32_t peer, std::uint64_t size,
                                   const Mailboxes::Wake& wake) {
  Lock state = all_.state_.lock();
  Mailboxes::Pipe& pipe = slot(state).pipes.at(peer);
  if (pipe.messages == 0) {
    if (pipe.closed_after == pipe.pieces_arrived) {
      throw ClError(CL_INVALID_OPERATION,
                    fmt::format("sequence {} waits for a message from sequence {}, which has ended",
                                address_.second, peer));
    }
    wait(state, peer, false, wake);
    return {};
  }

  --pipe.messages;
  std::vector<Payload> message;
  std::uint64_t sent = 0;
  for (bool is_whole = false; !is_whole; pipe.pieces.erase(pipe.pieces.begin())) {
    Mailboxes::Piece& piece = pipe.pieces.begin()->second;
    is_whole = piece.ends_message;
    sent += message.emplace_back(std::move(piece.payload)).bytes.size();
  }
  if (sent != size) {
    throw ClError(CL_INVALID_VALUE,
                  fmt::format("sequence {} receives {} bytes where sequence {} has sent {}",
                              address_.second, size, peer, sent));
  }

  pipe.taken += weight_of(size);
  if (pipe.taken - pipe.taken_at_receipt < receipt_after) return message;
  pipe.taken_at_receipt = pipe.taken;
  const FrameHeader receipt =
      all_.header(FrameKind::receipt, address_, peer, pipe.site, pipe.taken);
  state.unlock();
  all_.send({receipt});
  return message;
}

void Mailbox::close() {
  std::vector<FrameHeader> closes;
  Lock state = all_.state_.lock();
  for (const auto& [peer, pipe] : slot(state).pipes) {
    if (pipe.closed_after || pipe.window == 0) continue;
    closes.push_back(all_.header(FrameKind::close, address_, peer, pipe.site, pipe.pieces_sent));
  }
  state.unlock();
  for (const FrameHeader& each : closes) all_.send({each});
}

}  // namespace vcl
