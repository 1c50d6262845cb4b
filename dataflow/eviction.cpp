// The planner's account of the devices' memory.
#include <algorithm>

#include "dataflow/planner.hpp"

namespace dataflow {
namespace {

// A window that slides over a buffer would otherwise leave a copy behind at every position.
constexpr std::size_t most_layouts = 1024;

// A multiple of every alignment that a driver asks of a sub-buffer.
constexpr std::uint64_t window_granule = std::uint64_t{64} << 10;

/// The replica in `allocation`, if the bytes would be lost without it.
const Replica* irreplaceable(const Replicas& replicas, const Allocation& allocation) {
  const Replica* own = nullptr;
  for (const Replica& replica : replicas.list) {
    if (replica.allocation != &allocation && replica.is_sound()) return nullptr;
    if (replica.allocation == &allocation && own == nullptr) own = &replica;
  }
  return replicas.backup ? nullptr : own;
}

/// There is no time to compare copies now, so the kernels are taken to have written.
void claim_unverified(Allocation& allocation) {
  std::vector<Piece> held;
  Directory& directory = allocation.buffer.directory;
  directory.for_each(Box::of(allocation.unverified), [&](const Box& box, const Replicas& replicas) {
    const auto own = std::ranges::find(replicas.list, &allocation, &Replica::allocation);
    if (own != replicas.list.end() && own->is_sound()) held.push_back({box, own->view});
  });
  for (const Piece& piece : held) directory.claim(allocation, piece);
}

/// Takes out the allocation of another device that has the very memory which `device` would use.
auto take_same_memory(Buffer& buffer, const Device& device) {
  using Layouts = decltype(buffer.allocations)::mapped_type;
  Layouts::node_type taken;
  if (!buffer.has_fixed_address || !device.uses_node_memory) return taken;
  const auto holder = std::ranges::find_if(buffer.allocations, [&](const auto& entry) {
    const auto& [other, layouts] = entry;
    return !layouts.empty() && other->node == device.node && other->uses_node_memory;
  });
  if (holder == buffer.allocations.end()) return taken;
  taken = holder->second.extract(holder->second.begin());
  buffer.allocations.erase(holder);
  return taken;
}

}  // namespace

Range Planner::window_for(const Buffer& buffer, const Device& device, Range bytes) {
  if (buffer.size() <= device.largest_allocation || buffer.has_fixed_address) {
    return {0, buffer.size()};
  }
  return window_around(buffer, device, bytes, 0);
}

Range Planner::window_around(const Buffer& buffer, const Device& device, Range bytes,
                             std::uint64_t margin) {
  if (const auto layouts = buffer.allocations.find(&device); layouts != buffer.allocations.end()) {
    for (const auto& [layout, allocation] : std::views::reverse(layouts->second)) {
      if (allocation.window().contains(bytes)) return allocation.window();
    }
  }
  const std::uint64_t end = (bytes.end + margin + window_granule - 1) / window_granule;
  const Range padded = least_window(
      {bytes.begin - std::min(bytes.begin, margin), std::min(buffer.size(), end * window_granule)});
  return padded.size() <= device.largest_allocation ? padded : least_window(bytes);
}

Range Planner::least_window(Range bytes) {
  return {bytes.begin - (bytes.begin % window_granule), bytes.end};
}

Allocation& Planner::allocate(Buffer& buffer, Device& device, const Layout& layout) {
  make_room(buffer, device, layout.size);
  const AllocationId id{residency_.last_id_ + 1};
  Operation operation{
      Allocate{{buffer.shared_from_this(), &device, id, Box::linear(0, layout.size)},
               layout.read.global_offset}};
  executor_.prepare(operation);
  plan.operations.push_back(std::move(operation));
  ++residency_.last_id_;

  // One that passes from another device keeps its place in the directory, and its hazards.
  if (auto same = take_same_memory(buffer, device)) {
    retire(same.mapped(), {});
    buffer.allocations[&device].insert(std::move(same));
  }
  auto& [key, allocation] =
      *buffer.allocations[&device].try_emplace(layout, buffer, layout.size).first;
  allocation.device = device.shared_from_this();
  allocation.layout = &key;
  allocation.id = id;
  pin(allocation);
  residency_.allocations_.emplace(id, &allocation);
  device.used += layout.size;
  return allocation;
}

void Planner::clear_if_unwritten(Allocation& allocation) {
  bool is_written = true;
  allocation.layout->for_each_segment([&](const Segment& segment) {
    allocation.buffer.directory.align(segment.global());
    is_written &= allocation.buffer.directory.all_of(
        segment.global(), [](const Box&, const Replicas* replicas) { return replicas != nullptr; });
  });
  if (is_written) return;
  const Box all = Box::linear(0, allocation.layout->size);
  Operation operation{Clear{Endpoint::of(&allocation, all)}};
  executor_.prepare(operation);
  write(allocation, all, operation.target);
  plan.operations.push_back(std::move(operation));
}

void Planner::make_room(Buffer& buffer, Device& device, std::uint64_t size) {
  if (auto& layouts = buffer.allocations[&device]; layouts.size() >= most_layouts) {
    Allocation& oldest = std::ranges::min_element(layouts, {}, [](const auto& entry) {
                           return entry.second.last_round;
                         })->second;
    if (oldest.last_round != round_) evict(oldest);
  }
  // What is pinned has just been used, and so comes last.
  const auto end = device.allocations.end();
  while (device.used + size > device.capacity) {
    auto victim = device.allocations.begin();
    if (victim == end || victim->last_round == round_) return;
    std::size_t left = residency_.policy.eviction_lookahead;
    for (auto next = victim; left-- > 0 && next != end && next->last_round != round_; ++next) {
      if (!is_clean(*next)) continue;
      victim = next;
      break;
    }
    evict(*victim);
  }
}

bool Planner::is_clean(const Allocation& allocation) {
  bool clean = allocation.unverified.empty();
  allocation.layout->for_each_segment([&](const Segment& segment) {
    clean = clean && allocation.buffer.directory.all_of(
                         segment.global(), [&](const Box&, const Replicas* replicas) {
                           return replicas == nullptr || !irreplaceable(*replicas, allocation);
                         });
  });
  return clean;
}

void Planner::relocate(Allocation& allocation, Device& device) {
  begin_round();
  Allocation* refuge = allocation.buffer.find(device, *allocation.layout);
  if (refuge == nullptr) {
    refuge = &allocate(allocation.buffer, device, *allocation.layout);
    clear_if_unwritten(*refuge);
  }
  if (refuge != &allocation) evict(allocation, *refuge);
}

void Planner::evict(Allocation& allocation, Allocation& refuge) {
  Dependencies suspects;
  if (!allocation.unverified.empty()) {
    suspects = allocation.hazards.users();
    claim_unverified(allocation);
  }
  const std::size_t first = plan.operations.size();
  Directory& directory = allocation.buffer.directory;
  allocation.layout->for_each_segment([&](const Segment& segment) {
    GapList gaps;
    directory.align(segment.global());
    directory.for_each(segment.global(), [&](const Box& box, const Replicas& replicas) {
      if (const Replica* own = irreplaceable(replicas, allocation)) {
        gaps.add({box, &allocation, own->view});
      }
    });
    for (const Gap& gap : std::move(gaps).finish(segment.global(), directory.pitch())) {
      replicate(gap, refuge, refuge.on_host() ? View{} : gap.view);
    }
  });
  for (Operation& saving : std::span(plan.operations).subspan(first)) {
    saving.source.dependencies.add(suspects);
  }
  release(allocation);
}

/// Ends its id, and takes it off its device's account once `users` have ended.
void Planner::retire(const Allocation& allocation, Dependencies users) {
  const std::uint64_t size = allocation.layout->size;
  Operation operation{
      Free{allocation.buffer.weak_from_this(), allocation.device, allocation.id, size},
      {.dependencies = std::move(users)}};
  executor_.prepare(operation);
  plan.operations.push_back(std::move(operation));
  allocation.device->used -= size;
  residency_.allocations_.erase(allocation.id);
}

void Planner::release(Allocation& allocation) {
  Buffer& buffer = allocation.buffer;
  const Layout& layout = *allocation.layout;
  layout.for_each_segment(
      [&](const Segment& segment) { buffer.directory.remove(segment.global(), allocation); });
  const std::shared_ptr<Device> device = allocation.device;
  retire(allocation, allocation.hazards.users());
  auto& layouts = buffer.allocations[device.get()];
  layouts.erase(layouts.find(layout));
  if (layouts.empty()) buffer.allocations.erase(device.get());
}

void Planner::bequeath(Buffer& donor, Buffer& heir, std::span<const Box> boxes,
                       const std::shared_ptr<Buffer>& backup) {
  for (Allocation* old : donor.on_devices()) {
    auto& [layout, allocation] = *heir.allocations[old->device.get()]
                                      .try_emplace(*old->layout, heir, old->layout->size)
                                      .first;
    allocation.device = old->device;
    allocation.layout = &layout;
    allocation.id = old->id;
    allocation.hazards = std::move(old->hazards);
    pin(allocation);
    residency_.allocations_[allocation.id] = &allocation;
  }
  for (const Box& box : boxes) {
    heir.directory.clear(box);
    heir.host.hazards.clear_poison(box);
    donor.directory.for_each(box, [&](const Box& cell, const Replicas& replicas) {
      Replicas inherited{.backup = replicas.backup};
      for (const Replica& replica : replicas.list) {
        if (!replica.on_host()) {
          inherited.list.push_back({residency_.find(replica.allocation->id), replica.view});
        } else if (replica.is_sound()) {
          inherited.backup = backup;
        }
      }
      heir.directory.reset(cell, std::move(inherited));
    });
  }
  donor.directory.clear(Box::linear(0, donor.size()));
  donor.allocations.clear();
}

}  // namespace dataflow
