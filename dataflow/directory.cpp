#include "dataflow/directory.hpp"

#include <algorithm>

namespace dataflow {
namespace {

void erase_replicas(Replicas& replicas, const auto& test) {
  auto& list = replicas.list;
  list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
}

bool has_just_arrived(const Replica& replica) {
  return replica.arrival && replica.arrival->status == 0;
}

}  // namespace

const Replica* Replicas::on(const Device* device) const {
  const auto found = std::ranges::find(
      list, device, [](const Replica& replica) { return replica.allocation->device.get(); });
  return found != list.end() ? &*found : nullptr;
}

const Replica* Replicas::on_any_device() const {
  const auto found = std::ranges::find(list, false, &Replica::on_host);
  return found != list.end() ? &*found : nullptr;
}

bool Directory::holds(Allocation& allocation, const Piece& piece) {
  const Piece& known = allocation.current;
  if (allocation.current_version == version_ && known.box == piece.box &&
      known.view == piece.view) {
    return true;
  }
  align(piece.box);
  bool has_arrived = true;
  const bool held = all_of(piece.box, [&](const Box&, const Replicas* replicas) {
    return replicas == nullptr || std::ranges::any_of(replicas->list, [&](const Replica& replica) {
             if (!replica.is(allocation, piece.view)) return false;
             has_arrived &= !replica.arrival || replica.arrival->status == 0;
             return !replica.arrival || !replica.arrival->failed();
           });
  });
  if (held && has_arrived) {
    allocation.current = piece;
    allocation.current_version = version_;
  }
  return held;
}

/// Calls `change(replicas)` on a copy of each written cell's value.
template <class Change>
void Directory::change(const Box& box, const Change& change) {
  std::shared_ptr<const Replicas> before;
  std::shared_ptr<const Replicas> after;
  cells_.update(box, [&](Entry& entry) {
    if (!entry.replicas) return;
    if (entry.replicas != before) {
      Replicas changed = *(before = entry.replicas);
      change(changed);
      after = changed == *before ? before : std::make_shared<const Replicas>(std::move(changed));
    }
    entry.replicas = after;
  });
  compact_if_due();
}

void Directory::add(const Box& box, const Replica& replica) {
  align(box);
  if (replica.on_host()) {
    for_each(box, [&](const Box& cell, const Replicas& replicas) {
      if (replicas.on(nullptr) == nullptr) host_bytes_ += cell.size();
    });
  }
  change(box, [&](Replicas& replicas) {
    erase_replicas(replicas, [&](auto& old) { return old.is(*replica.allocation, replica.view); });
    replicas.list.push_back(replica);
    if (replica.on_host()) replicas.backup = nullptr;
  });
}

void Directory::claim(Allocation& allocation, const Piece& piece) {
  if (!allocation.sole || allocation.sole->list.front().view != piece.view) {
    allocation.sole = std::make_shared<const Replicas>(Replicas{{{&allocation, piece.view}}});
  }
  const auto is_sole = [&](const Box&, const Replicas* at) { return at == allocation.sole.get(); };
  if (all_of(Box::of(piece.box.hull()), is_sole)) return;
  const bool stays_current =
      allocation.current_version == version_ && allocation.current.view == piece.view;
  assign(piece.box, allocation.sole);
  if (stays_current) allocation.current_version = version_;
}

void Directory::remove(const Box& box, const Allocation& allocation) {
  ++version_;
  align(box);
  if (allocation.on_host()) host_bytes_ -= host_bytes_in(box);
  change(box, [&](Replicas& replicas) {
    erase_replicas(replicas, [&](auto& replica) { return replica.allocation == &allocation; });
  });
}

void Directory::reset(const Box& box, Replicas replicas) {
  assign(box, std::make_shared<const Replicas>(std::move(replicas)));
}

void Directory::assign(const Box& box, const std::shared_ptr<const Replicas>& replicas) {
  ++version_;
  align(box);
  host_bytes_ -= host_bytes_in(box);
  if (replicas && replicas->on(nullptr) != nullptr) host_bytes_ += box.size();
  cells_.overwrite(box, [&](Entry& entry) { entry.replicas = replicas; });
  compact_if_due();
}

std::uint64_t Directory::host_bytes_in(const Box& box) const {
  std::uint64_t bytes = 0;
  if (host_bytes_ == 0) return bytes;
  for_each(box, [&](const Box& cell, const Replicas& replicas) {
    if (replicas.on(nullptr) != nullptr) bytes += cell.size();
  });
  return bytes;
}

void Directory::compact_if_due() {
  cells_.compact_if_due([](Entry& entry) {
    if (!entry.replicas || std::ranges::none_of(entry.replicas->list, has_just_arrived)) return;
    Replicas settled = *entry.replicas;
    for (Replica& replica : settled.list) {
      if (has_just_arrived(replica)) replica.arrival = nullptr;
    }
    entry.replicas = std::make_shared<const Replicas>(std::move(settled));
  });
}

}  // namespace dataflow
