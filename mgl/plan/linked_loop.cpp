#include "mgl/plan/linked_loop.hpp"

#include <algorithm>

#include <ranges>
#include <set>

#include "mgl/analysis/slabs.hpp"
#include "mgl/plan/windows.hpp"

namespace MGL::detail {
namespace {

using dataflow::Piece;

auto slice_of(const Use& use) {
  return std::tuple(use.storage.get(), use.bytes.begin, use.bytes.end);
}

Range overlap_of(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

/// Calls `visit(box)` for the bytes that both have, in boxes that both views can locate.
void for_each_common(const Piece& a, const Piece& b, const auto& visit) {
  if (!a.box.hull().overlaps(b.box.hull())) return;
  std::uint64_t pitch = std::max(a.view.global_pitch, b.view.global_pitch);
  for (const Box& box : {a.box.flattened(), b.box.flattened()}) {
    if (pitch == 0 && box.rows > 1) pitch = box.row_pitch;
  }
  if (pitch == 0) pitch = dataflow::flat;
  dataflow::for_each_rectangle(a.box, pitch, [&](const dataflow::Rectangle& one) {
    dataflow::for_each_rectangle(b.box, pitch, [&](const dataflow::Rectangle& other) {
      const dataflow::Rectangle both{overlap_of(one.rows, other.rows),
                                     overlap_of(one.columns, other.columns)};
      if (!both.rows.empty() && !both.columns.empty()) visit(both.box(pitch));
    });
  });
}

/// Calls `visit(piece, whether it is read, whether it is written)` for what one part does.
void for_each_access(const Use& use, std::size_t part, Range window, const auto& visit) {
  const bool may_write = use.writes() && !use.is_only_swapped;
  Share whole;
  const Share& share = use.share(part, whole);
  for (const auto& [box, reads, writes] : share.touches)
    visit(piece_in(window, use, box), reads, writes && may_write);
  for_each_need(use, share, [&](const dataflow::Segment& need) {
    for (const Piece& piece : need.pieces()) visit(piece, true, false);
  });
  for (const Piece& piece : share.layout.write.pieces()) visit(piece, false, may_write);
}

/// Widens hulls until they leave out no byte of `size`.
void close_gaps(std::vector<Range>& hulls, std::uint64_t size) {
  std::vector<Range*> sorted;
  for (Range& hull : hulls) {
    if (!hull.empty()) sorted.push_back(&hull);
  }
  if (sorted.empty()) sorted.push_back(&hulls.front());
  std::ranges::sort(sorted, {}, &Range::begin);
  std::uint64_t covered = 0;
  for (Range* hull : sorted) {
    hull->begin = std::min(hull->begin, covered);
    covered = std::max(covered, hull->end);
  }
  if (covered < size) sorted.back()->end = size;
}

}  // namespace

LinkedLoop::LinkedLoop(const Work& work, std::span<dataflow::Device* const> devices,
                       bool shares_windows)
    : work_(work) {
  for (std::size_t part = 0; part < devices.size(); ++part) {
    const auto known = std::ranges::find(commands_, devices[part], &dataflow::Compute::device);
    members_.push_back(known - commands_.begin());
    if (known == commands_.end()) commands_.push_back({.device = devices[part], .part = part});
  }
  choose_windows(shares_windows);
  for (std::size_t stage = 0; stage < work.stages.size(); ++stage) add_stage(stage);
  pair_up();
  add_exits();
  add_fetches();
}

// The two buffers of a pair get equal windows, with every byte in some, since each ends as a copy
// of the other.
void LinkedLoop::choose_windows(bool shares_windows) {
  std::map<Slice, const Use*> strictest;
  work_.for_each_use([&](const Use& use) {
    if (!use.is_windowed()) return;
    std::vector<Range>& hulls = windows_.try_emplace(slice_of(use), commands_.size()).first->second;
    for (std::size_t part = 0; part < members_.size(); ++part) {
      const Range hull = use.partition->share(part).hull;
      if (!hull.empty()) hulls[members_[part]] = hulls[members_[part]].hull(hull);
    }
    const Use*& known = strictest[slice_of(use)];
    if (known == nullptr || use.partition->alignment - 1 > known->partition->alignment - 1)
      known = &use;
  });
  for (const auto& [first, second] : work_.loop->swaps) {
    const Use& a = use_at(work_, first);
    const Use& b = use_at(work_, second);
    if (!a.is_windowed()) continue;
    std::vector<Range>& hulls = windows_.at(slice_of(a));
    std::vector<Range>& others = windows_.at(slice_of(b));
    for (std::size_t member = 0; member < hulls.size(); ++member) {
      if (!others[member].empty()) hulls[member] = hulls[member].hull(others[member]);
    }
    close_gaps(hulls, a.bytes.size());
    const Use& stricter = *strictest.extract(slice_of(a)).mapped();
    strictest.erase(slice_of(b));
    for (std::size_t member = 0; member < hulls.size(); ++member) {
      hulls[member] = least_window(stricter, hulls[member]);
      others[member] = hulls[member].empty()
                           ? Range{}
                           : Box::of(hulls[member]).moved(b.bytes.begin - a.bytes.begin).hull();
    }
  }
  for (const auto& [slice, use] : strictest) {
    for (std::size_t member = 0; Range & window : windows_.at(slice)) {
      const dataflow::Device& device = *commands_[member++].device;
      window = shares_windows ? window_on(device, *use, window) : least_window(*use, window);
    }
  }
}

std::size_t LinkedLoop::find_or_add(Memory memory) {
  const auto layout_of = [](const Memory& each) {
    return each.layout != nullptr ? *each.layout : Layout::of(each.window);
  };
  const auto known = std::ranges::find_if(memories_, [&](const Memory& other) {
    return other.member == memory.member && other.argument->storage == memory.argument->storage &&
           layout_of(other) == layout_of(memory);
  });
  if (known != memories_.end()) return known - memories_.begin();

  bool is_written = false;
  work_.for_each_use([&](const Use& use) {
    is_written |= use.writes() && use.storage == memory.argument->storage;
  });
  auto& uses = commands_[memory.member].uses;
  memory.use = uses.size();
  uses.push_back({memory.argument->storage.get(), memory.window, memory.layout,
                  is_written ? dataflow::Use::Role::output : dataflow::Use::Role::input, true});
  memories_.push_back(std::move(memory));
  return memories_.size() - 1;
}

std::size_t LinkedLoop::memory_for(const Use& use, std::size_t part) {
  Memory memory{.member = members_[part], .argument = &use, .window = use.bytes};
  if (use.is_windowed()) {
    memory.window = windows_.at(slice_of(use))[memory.member];
  } else if (use.partition) {
    memory.layout = &use.partition->share(part).layout;
  }
  return find_or_add(std::move(memory));
}

void LinkedLoop::note_first_use(const Use& use, const Box& box, bool is_live) {
  auto& bytes = is_live_[use.storage.get()];
  bytes.align(box);
  bytes.update(box, [&](std::optional<bool>& known) { known = known.value_or(is_live); });
}

void LinkedLoop::add_stage(std::size_t stage) {
  const std::vector<Operand>& operands = work_.stages[stage].operands;
  auto& arguments = arguments_.emplace_back(members_.size());
  std::vector<Write>& writes = writes_.emplace_back();
  for (std::size_t part = 0; part < members_.size(); ++part) {
    for (std::size_t operand = 0; operand < operands.size(); ++operand) {
      const auto* use = std::get_if<Use>(&operands[operand]);
      if (use == nullptr) continue;
      const std::size_t index = arguments[part].emplace_back(memory_for(*use, part));
      const auto add = [&](const Piece& piece, bool reads, bool is_written) {
        if (is_written) writes.push_back({index, part, operand, piece});
        if (!reads) return;
        memories_[index].holdings.push_back(piece);
        note_first_use(*use, piece.box, true);
      };
      for_each_access(*use, part, memories_[index].window, add);
    }
  }
  for (const Write& write : writes) {
    note_first_use(*memories_[write.memory].argument, write.piece.box, work_.loop->iterations == 0);
  }
}

// Each of a pair holds what either is read for.
void LinkedLoop::pair_up() {
  for (const auto& [first, second] : work_.loop->swaps) {
    for (std::size_t part = 0; part < members_.size(); ++part) {
      const std::size_t index = arguments_[first.stage][part][first.use];
      Memory& a = memories_[index];
      if (a.partner) continue;
      a.partner = arguments_[second.stage][part][second.use];
      a.is_first = true;
      Memory& b = memories_[*a.partner];
      b.partner = index;
      if (!use_at(work_, first).is_windowed()) {
        for (Memory* memory : {&a, &b}) memory->holdings = all_of(*memory);
        continue;
      }
      const std::array own{a.holdings, b.holdings};
      const auto mirror = [](const std::vector<Piece>& pieces, const Memory& from, Memory& to) {
        const std::uint64_t by = to.window.begin - from.window.begin;
        for (const auto& [box, view] : pieces)
          to.holdings.push_back({box.moved(by), {.shift = view.shift - by}});
      };
      mirror(own[0], a, b);
      mirror(own[1], b, a);
    }
  }
}

std::vector<Piece> LinkedLoop::all_of(const Memory& memory) {
  std::vector<Piece> pieces;
  (memory.layout != nullptr ? *memory.layout : Layout::of(memory.window))
      .for_each_segment([&](const dataflow::Segment& segment) {
        std::ranges::copy(segment.pieces(), std::back_inserter(pieces));
      });
  return pieces;
}

// Every member tests a copy of its own, in memory that it has for the number's buffer if it can.
void LinkedLoop::add_exits() {
  if (!work_.loop->exit) return;
  const Loop::Exit& exit = *work_.loop->exit;
  const Use& use = use_at(work_, exit.place);
  const Range number = Box::linear(use.bytes.begin + exit.offset, exit.value.type.size).hull();
  for (std::size_t member = 0; member < commands_.size(); ++member) {
    const auto known = std::ranges::find_if(memories_, [&](const Memory& memory) {
      return memory.member == member && memory.argument->storage == use.storage &&
             memory.layout == nullptr && memory.window.contains(number);
    });
    exits_.push_back(known != memories_.end()
                         ? known - memories_.begin()
                         : find_or_add({.member = member, .argument = &use, .window = number}));
    Memory& memory = memories_[exits_.back()];
    memory.holdings.push_back({Box::of(number), {.shift = 0 - memory.window.begin}});
  }
}

void LinkedLoop::add_fetches() {
  for (const Memory& memory : memories_) {
    auto& is_live = is_live_[memory.argument->storage.get()];
    for (const Piece& piece : memory.partner ? all_of(memory) : memory.holdings) {
      is_live.align(piece.box);
      is_live.for_each(piece.box, [&](const Box& cell, std::optional<bool> known) {
        if (known != false)
          commands_[memory.member].accesses.push_back(
              {memory.use, {cell, piece.view}, true, false});
      });
    }
  }
}

bool LinkedLoop::fits() const {
  return std::ranges::all_of(commands_, [](const dataflow::Compute& command) {
    std::uint64_t bytes = 0;
    for (const dataflow::Use& use : command.uses)
      bytes += use.layout != nullptr ? use.layout->size : use.window.size();
    return bytes <= command.device->capacity;
  });
}

// What nobody writes is alike wherever it is held. The second of a pair has the newer bytes.
void LinkedLoop::for_each_result(
    const std::function<void(std::size_t, std::size_t, const Piece&)>& claim) const {
  const auto claim_in = [&](const Memory& memory, const Piece& piece) {
    claim(memory.member, memory.use, piece);
  };
  for (const Memory& memory : memories_) {
    if (!memory.partner) continue;
    for (const Piece& piece : all_of(memory)) claim_in(memory, piece);
  }
  if (work_.loop->iterations == 0) return;
  for (const bool of_first : {true, false}) {
    for (const Write& write : writes_ | std::views::join) {
      const Memory& memory = memories_[write.memory];
      if (memory.is_first != of_first) continue;
      claim_in(memory, write.piece);
      if (!memory.partner) continue;
      const Memory& partner = memories_[*memory.partner];
      if (partner.layout != nullptr) {
        for (const Piece& piece : partner.layout->write.pieces()) claim_in(partner, piece);
      } else {
        claim_in(partner, {write.piece.box.moved(partner.window.begin - memory.window.begin),
                           {.shift = 0 - partner.window.begin}});
      }
    }
  }
}

dataflow::Launch LinkedLoop::launch_of(std::size_t stage, std::size_t part,
                                       std::span<const dataflow::Launch> launches) const {
  const dataflow::Launch& all = launches[members_[part]];
  dataflow::Launch launch{.stage = stage, .part = part, .device = all.device};
  for (const auto memory : arguments_[stage][part])
    launch.allocations.push_back(all.allocations[memories_[memory].use]);
  return launch;
}

std::vector<Piece> LinkedLoop::wanted_of(const Write& write, const Memory& to) const {
  const Memory& from = memories_[write.memory];
  if (to.argument->storage != from.argument->storage) return {};
  std::map<dataflow::View, analysis::Boxes> by_view;
  for (const Piece& held : to.holdings) {
    for_each_common(write.piece, held, [&](const Box& box) {
      if (&to != &from || held.view.locate(box) != write.piece.view.locate(box))
        by_view[held.view].push_back(box);
    });
  }
  std::vector<Piece> wanted;
  for (auto& [view, boxes] : by_view) {
    // A view with pitches could not locate joined boxes.
    if (view.global_pitch == 0 && write.piece.view.global_pitch == 0)
      boxes = analysis::joined(std::move(boxes));
    for (const Box& box : std::set(boxes.begin(), boxes.end())) wanted.push_back({box, view});
  }
  return wanted;
}

void LinkedLoop::add_phase(std::size_t stage, std::span<const dataflow::Launch> launches,
                           Script& script) const {
  const std::vector<Operand>& operands = work_.stages[stage].operands;
  Script::Phase& phase = script.phases.emplace_back();
  const auto bytes_in = [&](const Memory& memory, const Box& box) {
    return Script::Bytes{memory.member, launches[memory.member].allocations[memory.use], box};
  };
  std::vector sent(members_.size(), std::vector<analysis::Boxes>(operands.size()));
  for (const Write& write : writes_[stage]) {
    const Use& use = std::get<Use>(operands[write.operand]);
    for (const Memory& to : memories_) {
      for (const auto& [box, view] : wanted_of(write, to)) {
        const Box source = write.piece.view.locate(box);
        phase.copies.push_back(
            {bytes_in(memories_[write.memory], source), bytes_in(to, view.locate(box))});
        sent[write.part][write.operand].push_back(use.is_windowed() ? box.moved(0 - use.bytes.begin)
                                                                    : source);
      }
    }
  }
  for (std::size_t part = 0; part < members_.size(); ++part) {
    if (work_.stages[stage].has_items(part))
      add_runs({members_[part], launch_of(stage, part, launches)}, sent[part], phase);
  }
}

void LinkedLoop::add_runs(const Script::Run& all, std::span<const analysis::Boxes> sent,
                          Script::Phase& phase) const {
  const Stage& stage = work_.stages[all.launch.stage];
  const Grid grid = stage.grid_of(all.launch.part);
  const auto dimension =
      stage.split_dimension.value_or(static_cast<std::uint8_t>(grid.dimensions - 1));
  const bool sends = commands_.size() > 1 && !std::ranges::all_of(sent, &analysis::Boxes::empty);
  const Range interior = sends ? find_interior(stage, all.launch.part, dimension, sent) : Range{};
  if (interior.empty()) return phase.edges.push_back(all);

  const auto length = static_cast<std::uint64_t>(grid.global.at(dimension));
  for (const Range edge : {Range{0, interior.begin}, Range{interior.end, length}}) {
    if (!edge.empty()) phase.edges.push_back({all.member, all.launch, Items{dimension, edge}});
  }
  phase.interiors.push_back({all.member, all.launch, Items{dimension, interior}});
}

Script LinkedLoop::script(std::span<const dataflow::Launch> launches) const {
  Script script{.members = commands_.size(),
                .written = std::vector<std::vector<dataflow::AllocationId>>(commands_.size())};
  for (std::size_t stage = 0; stage < work_.stages.size(); ++stage)
    add_phase(stage, launches, script);
  const auto id_of = [&](const Memory& memory) {
    return launches[memory.member].allocations[memory.use];
  };
  for (const Memory& memory : memories_) {
    if (id_of(memory) == dataflow::AllocationId::host) continue;
    if (memory.is_first)
      script.swaps.push_back({memory.member, id_of(memory), id_of(memories_[*memory.partner])});
    if (commands_[memory.member].uses[memory.use].role == dataflow::Use::Role::output) {
      script.written[memory.member].push_back(id_of(memory));
    }
  }
  for (const std::size_t index : exits_) {
    const Memory& memory = memories_[index];
    const auto& [box, view] = memory.holdings.back();
    script.exits.push_back({memory.member, id_of(memory), view.locate(box)});
  }
  return script;
}

}  // namespace MGL::detail
