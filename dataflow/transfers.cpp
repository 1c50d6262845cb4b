// The planner's transfers: where bytes come from, and in what pieces.
#include <algorithm>

#include "dataflow/planner.hpp"

namespace dataflow {
namespace {

// From this size on, bytes are fetched from the node that got them last, to which they may still be
// on their way. What many nodes read then leaves its source once, and flows down a chain.
constexpr std::uint64_t chain_size = std::uint64_t{512} << 10;

/// Nearest first.
enum class Distance : std::uint8_t { here, near, host_of_node, same_node, chain, host, remote };

/// For a transfer to `device`, which is null for the host.
const Replica& nearest(const Replicas& replicas, const Device* device, const Device* near,
                       bool chained) {
  const auto cost = [&](const Replica& replica) {
    const Device* at = replica.allocation->device.get();
    Distance distance = chained ? Distance::chain : Distance::remote;
    if (at == nullptr) distance = Distance::host;
    if (node_of(at) == node_of(near)) {
      distance = at == nullptr ? Distance::host_of_node : Distance::same_node;
    }
    if (at == near) distance = Distance::near;
    if (at == device) distance = Distance::here;
    return std::pair(!replica.is_sound(), distance);
  };
  const auto& list = replicas.list;
  const auto oldest = std::ranges::min_element(list, {}, cost);
  const auto best = cost(*oldest);
  return best.second == Distance::chain ? *std::ranges::find(list.rbegin(), list.rend(), best, cost)
                                        : *oldest;
}

/// Calls `visit(piece)` for pieces of `box` that both views can locate.
void for_each_located(const Box& box, const View& a, const View& b, const auto& visit) {
  const std::uint64_t pitch = a.global_pitch != 0 ? a.global_pitch : b.global_pitch;
  if (pitch == 0) return visit(box);
  for_each_rectangle(box, pitch, [&](const Rectangle& rectangle) {
    const Box piece = rectangle.box(pitch);
    if (b.global_pitch == 0 || b.global_pitch == pitch) return visit(piece);
    piece.for_each_row([&](std::uint64_t offset) {
      for_each_rectangle(Box::linear(offset, piece.width), b.global_pitch,
                         [&](const Rectangle& part) { visit(part.box(b.global_pitch)); });
    });
  });
}

/// Calls `visit(chunk of a, chunk of b)`. The boxes have one shape. Unless they are to be taken for
/// runs, chunks are whole rows.
void for_each_chunk(Box a, Box b, bool is_run, const Chunking& chunking, const auto& visit) {
  const std::uint64_t size = a.size();
  const std::uint64_t length = chunking.length_for(size);
  if (length == size) return visit(a, b);
  if (is_run) {
    a = a.simplified();
    b = b.simplified();
  }
  const std::uint64_t most = is_run ? length : std::max(length, a.width);
  for (std::uint64_t position = 0; position < size;) {
    const Box chunk = a.piece(position, std::min(most, size - position));
    visit(chunk, b.piece(position, chunk.size()));
    position += chunk.size();
  }
}

}  // namespace

/// With `held`, it leaves out what that replica has and what was never written.
std::vector<Gap> Planner::find_sources(Buffer& buffer, const Box& box, const Device* device,
                                       const Device* near, const Replica* held) {
  const bool chained = device != nullptr && box.size() >= chain_size;
  GapList gaps;
  buffer.directory.align(box);
  std::ignore = buffer.directory.all_of(box, [&](const Box& cell, const Replicas* replicas) {
    if (replicas == nullptr) {
      if (held == nullptr) gaps.add({cell});
    } else if (replicas->is_lost()) {
      plan.lost = buffer.shared_from_this();
    } else if (replicas->backup && (replicas->list.empty() || device == nullptr)) {
      gaps.add({cell, &replicas->backup->host});
    } else {
      const Replica& source = nearest(*replicas, device, near, chained);
      // A failed replica is fetched again only if there is a sound one to fetch.
      const bool is_held =
          held != nullptr && std::ranges::any_of(replicas->list, [&](auto& own) {
            return own.is(*held->allocation, held->view) && (own.is_sound() || !source.is_sound());
          });
      const bool is_relayed = !source.on_host() && replicas->list.size() > 1;
      if (!is_held) gaps.add({cell, source.allocation, source.view, is_relayed});
    }
    return true;
  });
  std::vector<Gap> found = std::move(gaps).finish(box, buffer.directory.pitch());
  if (!chained) return found;
  // A small part of a large box, such as a halo, must not wait in a chain.
  GapList settled;
  for (const Gap& gap : found) {
    if (!gap.is_relayed || gap.box.size() >= chain_size) {
      settled.add(gap);
      continue;
    }
    for (const Gap& part : find_sources(buffer, gap.box, device, near, held)) settled.add(part);
  }
  return std::move(settled).finish(box, buffer.directory.pitch());
}

std::vector<Gap> Planner::missing(Allocation& target, const Piece& piece, const Device* near) {
  if (target.buffer.directory.holds(target, piece)) return {};
  const Device* device = target.device.get();
  const Replica held{&target, piece.view};
  return find_sources(target.buffer, piece.box, device, near != nullptr ? near : device, &held);
}

void Planner::fetch(Allocation& target, const Piece& piece, const Device* near) {
  for (const Gap& gap : missing(target, piece, near)) replicate(gap, target, piece.view);
}

void Planner::replicate(const Gap& gap, Allocation& target, const View& view) {
  Buffer& buffer = target.buffer;
  Allocation& source = *gap.allocation;
  const bool is_backup = &source.buffer != &buffer;  // which nothing writes
  const auto send = [&](const Box& bytes, const Box& /*the same*/) {
    const End from{&source, gap.view.locate(bytes)};
    const End to{&target, view.locate(bytes)};
    // Two views can agree on a single row.
    if (&source == &target && from.box == to.box)
      return buffer.directory.add(bytes, {&target, view});
    Operation operation = make_transfer(from, to, bytes, &buffer);
    std::get<Transfer>(operation.action).replicates = bytes;
    executor_.prepare(operation);
    if (!is_backup) read(source, from.box, operation.source);
    write(target, to.box, operation.target);
    buffer.directory.add(bytes, {&target, view, operation.target.completion});
    target.launches = target.written_at = 0;
    plan.operations.push_back(std::move(operation));
  };
  const Policy& policy = residency_.policy;
  const Chunking chunking = target.on_host() ? Chunking{}
                            : gap.is_relayed ? policy.relayed
                                             : policy.direct;
  for_each_located(gap.box, gap.view, view, [&](const Box& piece) {
    // A view with pitches cannot locate a run that crosses its rows.
    const bool has_rows = gap.view.global_pitch != 0 || view.global_pitch != 0;
    for_each_chunk(piece, piece, has_rows ? piece.rows == 1 : piece.contiguous(), chunking, send);
  });
}

void Planner::copy(const Copy& command) {
  begin_round();
  const auto& [device, from, to, divisible] = command;
  Allocation* source = nullptr;
  if (from.buffer != nullptr && to.buffer != nullptr) {
    source = from.buffer->find(*device, Layout::of(from.window));
    if (source != nullptr) pin(*source);
  }
  Allocation* target = nullptr;
  if (to.buffer != nullptr) {
    target = device != nullptr ? &place(*device, {to.buffer, to.window}) : &to.buffer->host;
  }
  if (from.buffer == nullptr) {
    const bool is_upload = target != nullptr && !target->on_host();
    return for_each_chunk(
        from.box, to.box, from.box.contiguous() && to.box.contiguous(),
        is_upload ? residency_.policy.direct : Chunking{},
        [&](const Box& a, const Box& b) { overwrite({nullptr, a}, {target, b}, {}); });
  }

  // A source with no memory here gets none: a halo must not cost the memory of its whole matrix.
  if (source == nullptr && (from.buffer != to.buffer || from.window != to.window)) {
    const Device* destination = target != nullptr ? device : nullptr;
    const auto gaps = find_sources(*from.buffer, from.box, destination, device, nullptr);
    const bool is_written = std::ranges::count(gaps, nullptr, &Gap::allocation) == 0;
    if (target == nullptr || (is_written && (divisible || gaps.size() == 1))) {
      return gather(command, gaps, target);
    }
  }
  source = &place(*device, {from.buffer, from.window});
  fetch(*source, {from.box, source->plain_view()});
  overwrite({source, source->plain_view().locate(from.box)}, {target, to.box}, from.box);
}

/// Moves each part of a copy's source straight from where it is nearest.
void Planner::gather(const Copy& command, const std::vector<Gap>& gaps, Allocation* target) {
  for (const Gap& gap : gaps) {
    const auto move = [&](const Box& from, const Box& to) {
      if (gap.allocation != nullptr) {
        return overwrite({gap.allocation, gap.view.locate(from)}, {target, to}, from);
      }
      Operation operation{Clear{{.box = to}}};
      executor_.prepare(operation);
      plan.operations.push_back(std::move(operation));
    };
    for_each_counterpart(gap.box, command.from.box, command.to.box, [&](auto& from, auto& to) {
      for_each_located(from, gap.view, {},
                       [&](const Box& piece) { for_each_counterpart(piece, from, to, move); });
    });
  }
}

/// `to` and `bytes` count from the start of their buffers.
void Planner::overwrite(const End& from, const End& to, const Box& bytes) {
  const View view = to.memory != nullptr ? to.memory->plain_view() : View{};
  const End local{to.memory, view.locate(to.box)};
  Operation operation =
      make_transfer(from, local, bytes, from.memory != nullptr ? &from.memory->buffer : nullptr);
  executor_.prepare(operation);
  if (from.memory != nullptr) read(*from.memory, from.box, operation.source);
  if (to.memory != nullptr) {
    write(*to.memory, local.box, operation.target);
    to.memory->buffer.directory.claim(*to.memory, {to.box, view});
  }
  plan.operations.push_back(std::move(operation));
}

void Planner::save(Buffer& buffer, const Box& box, Buffer& snapshot,
                   const std::function<const Replica*(const Box&, const Replicas&)>& choose) {
  GapList gaps;
  buffer.directory.for_each(box, [&](const Box& cell, const Replicas& replicas) {
    if (const Replica* source = choose(cell, replicas)) {
      gaps.add({cell, source->allocation, source->view});
    }
  });
  for (const Gap& gap : std::move(gaps).finish(box, buffer.directory.pitch())) {
    for_each_located(gap.box, gap.view, {}, [&](const Box& bytes) {
      const End from{gap.allocation, gap.view.locate(bytes)};
      Operation operation = make_transfer(from, {&snapshot.host, bytes}, bytes, nullptr);
      executor_.prepare(operation);
      read(*gap.allocation, from.box, operation.source);
      plan.operations.push_back(std::move(operation));
    });
  }
}

/// If `source` is given, other copies of its `bytes` can stand in for `from`.
Operation Planner::make_transfer(const End& from, const End& to, const Box& bytes, Buffer* source) {
  Transfer transfer{Endpoint::of(from.memory, from.box), Endpoint::of(to.memory, to.box)};
  if (source != nullptr) transfer.fallbacks = fallbacks_for(transfer, *source, bytes);
  return {std::move(transfer)};
}

/// Those that have all the bytes, on neither of the transfer's nodes: the host, and then by age.
std::vector<Endpoint> Planner::fallbacks_for(const Transfer& transfer, Buffer& buffer,
                                             const Box& bytes) const {
  const NodeId sender = node_of(transfer.from.device);
  const NodeId receiver = node_of(transfer.to.device);
  const std::size_t most = residency_.policy.fallbacks;
  if (most == 0 || transfer.from.on_host() || sender == receiver) return {};

  std::vector<Replica> whole;
  bool is_first = true;
  std::ignore = buffer.directory.all_of(bytes, [&](const Box&, const Replicas* replicas) {
    if (replicas == nullptr) return whole.clear(), false;
    if (std::exchange(is_first, false)) whole.assign(replicas->list.begin(), replicas->list.end());
    std::erase_if(whole, [&](const Replica& candidate) {
      const NodeId node = node_of(candidate.allocation->device.get());
      return node == sender || node == receiver || candidate.view.global_pitch != 0 ||
             std::ranges::none_of(replicas->list, [&](const Replica& replica) {
               return replica.is(*candidate.allocation, candidate.view) && replica.is_sound();
             });
    });
    return !whole.empty();
  });
  std::vector<Endpoint> fallbacks;
  for (const Replica& replica : whole) {
    fallbacks.insert(replica.on_host() ? fallbacks.begin() : fallbacks.end(),
                     Endpoint::of(replica.allocation, replica.view.locate(bytes)));
  }
  fallbacks.resize(std::min(fallbacks.size(), most));
  return fallbacks;
}

}  // namespace dataflow
