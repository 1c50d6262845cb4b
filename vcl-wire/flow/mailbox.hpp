// The messages between the members of a group of sequences.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "vcl-wire/flow/region.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/protocol/sequence.hpp"

namespace vcl {

/// Takes the frames for the mailboxes of one site. They may come before their mailbox is open or
/// after it has gone, in any order, and twice after a change of route. Thread-safe.
class Mailboxes {
 public:
  /// Called once, with no lock held. It must not block.
  using Wake = std::function<void()>;

  Mailboxes(SiteId self, FrameSink& sink) : self_(self), sink_(sink) {}

  /// Takes a frame that is mail. Throws ProtocolError.
  void accept(Frame frame);

  /// Fails all that the group's members do from now on. Those that are to run here must be open.
  void cancel(GroupId group);

  /// Fails the waits for members on `site`, now and later.
  void lose(SiteId site);

  /// Looks for a deadlock behind each wait that has lasted since the call before. Returns whether
  /// there is any mailbox.
  bool probe();

 private:
  friend class Mailbox;

  using Address = std::pair<GroupId, std::uint32_t>;

  struct Piece {
    Payload payload;
    bool ends_message = false;
  };

  /// Both directions between a member and one of its peers. Pieces are numbered from 0, and
  /// messages are counted by their weight.
  struct Pipe {
    SiteId site{};

    std::uint64_t window = 0;
    std::uint64_t growth = 0;  // the part of that which deadlocks have added
    std::uint64_t reserved = 0;
    std::uint64_t receipted = 0;
    std::uint64_t pieces_sent = 0;

    std::map<std::uint64_t, Piece> pieces;
    std::uint64_t pieces_arrived = 0;  // with no gap
    std::uint64_t messages = 0;        // that are whole, and not yet taken
    std::uint64_t taken = 0;
    std::uint64_t taken_at_receipt = 0;
    std::optional<std::uint64_t> closed_after;  // so many pieces

    void add(std::uint64_t number, Piece&& piece);
  };

  struct Slot {
    std::map<std::uint32_t, Pipe> pipes;
    bool is_open = false;
    Outcome failure;
    std::uint32_t awaited = 0;  // the peer for which `wake` waits
    bool awaits_room = false;   // and not a message
    Wake wake;
    std::uint64_t waits = 0;
    std::uint64_t waits_at_probe = 0;
  };

  struct State {
    std::map<Address, Slot> slots;
    Address last_opened;
    std::set<SiteId> lost;
  };

  struct Probe;

  [[nodiscard]] FrameHeader header(FrameKind kind, const Address& from, std::uint32_t peer,
                                   SiteId site, std::uint64_t position) const;
  void send(Frame frame);
  [[nodiscard]] Frame pass_on(const Address& address, const Slot& slot, Probe probe) const;
  void accept_probe(Locked<State>& state, const Address& address, std::uint32_t from,
                    const Payload& payload);

  const SiteId self_;
  FrameSink& sink_;
  Guarded<State> state_;
};

/// One member's messages, first in and first out for each peer. For one thread at a time.
///
/// `reserve` and `take` never block. Where they give nothing, they arrange for `wake`, if it is not
/// empty, to be called when another try is worth it. They throw ClError if none ever will be.
class Mailbox {
 public:
  /// A member may be ahead of a peer by this, plus one message for each of its instructions that
  /// sends to that peer. So sends that are followed by receives never wait for each other.
  static constexpr std::uint64_t standing_window = std::uint64_t{8} << 20;
  /// It gets up to this much more where that breaks a deadlock, as after a loop of sends.
  static constexpr std::uint64_t most_growth = std::uint64_t{1} << 30;

  /// For a checked sequence that has a membership. A site's mailboxes must open in the order of
  /// their groups and members, or this throws ProtocolError.
  Mailbox(Mailboxes& all, const Sequence& sequence);
  Mailbox(const Mailbox&) = delete;
  Mailbox& operator=(const Mailbox&) = delete;
  ~Mailbox();

  /// Takes room for a message of `size` bytes, which `send` must follow.
  bool reserve(std::uint32_t peer, std::uint64_t size, const Mailboxes::Wake& wake = {});
  /// A message to a peer that has closed is dropped.
  void send(std::uint32_t peer, const Payload& message);

  /// The pieces of the next message, which must have `size` bytes.
  std::vector<Payload> take(std::uint32_t peer, std::uint64_t size,
                            const Mailboxes::Wake& wake = {});

  /// Throws ClError if the group is cancelled or deadlocked.
  void check() const;

  /// Tells the peers that the member has ended well.
  void close();

 private:
  using Lock = Locked<Mailboxes::State>;

  [[nodiscard]] Mailboxes::Slot& slot(const Lock& state) const;
  void wait(const Lock& state, std::uint32_t peer, bool for_room,
            const Mailboxes::Wake& wake) const;

  Mailboxes& all_;
  const Mailboxes::Address address_;
};

}  // namespace vcl
