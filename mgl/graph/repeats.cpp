#include "mgl/graph/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <string_view>

#include "mgl/core/chaining.hpp"
#include "mgl/core/loop.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL::detail {
namespace {

[[noreturn]] void refuse_loop(std::string_view why, ErrorCode code = ERROR_ARGUMENT) {
  throw Error(code, fmt::format("it cannot repeat: {}", why));
}

Range range_of(const MemoryArgument& memory) {
  if (memory.fault) refuse_loop(*memory.fault, ERROR_RANGE);
  return {memory.offset, memory.offset + memory.size};
}

/// Calls `visit(use, place)`.
template <class Visit>
void for_each_place(Work& work, const Visit& visit) {
  for (Loop::Place place; place.stage < work.stages.size(); ++place.stage) {
    place.use = 0;
    for (Operand& operand : work.stages[place.stage].operands) {
      auto* use = std::get_if<Use>(&operand);
      if (use == nullptr) continue;
      visit(*use, place);
      ++place.use;
    }
  }
}

// Either buffer of a pair gets written, whichever role it has in the first iteration.
std::pair<Loop::Place, Use> find_swapped(const MemoryArgument& memory, Work& work) {
  const Range bytes = range_of(memory);
  const std::string name = memory.storage->describe();
  if (memory.storage->read_only) refuse_loop(name + " is to be swapped, but wraps const memory");
  std::optional<std::pair<Loop::Place, Use>> found;
  for_each_place(work, [&](Use& use, Loop::Place place) {
    if (use.storage != memory.storage || use.bytes != bytes) return;
    use.is_only_swapped |= !use.writes();
    if (!use.writes()) use.access = INOUT;
    if (!found) found = {place, use};
  });
  if (!found) refuse_loop(name + " is to be swapped, but is no argument of its kernels");
  if (found->second.partition) {
    if (const auto fault = found->second.partition->find_write_fault(work.parts)) {
      refuse_loop(*fault, ERROR_SCATTER);
    }
  } else if (work.parts > 1) {
    refuse_loop(name + " is to be swapped, but has no handler", ERROR_SCATTER);
  }
  return *found;
}

void add_swaps(const Repeats& repeats, Work& work, Loop& loop) {
  std::vector<Use> taken;
  for (const auto& [first, second] : repeats.swaps) {
    const auto [a, a_use] = find_swapped(first, work);
    const auto [b, b_use] = find_swapped(second, work);
    for (const Use& use : {a_use, b_use}) {
      const auto is_it = [&](const Use& other) {
        return other.storage == use.storage && other.bytes.overlaps(use.bytes);
      };
      if (std::ranges::any_of(taken, is_it)) {
        refuse_loop(use.storage->describe() + " is to be swapped twice");
      }
      taken.push_back(use);
    }
    Share whole_a;
    Share whole_b;
    for (std::size_t part = 0; part < work.parts; ++part) {
      const bool in_windows = a_use.is_windowed() && b_use.is_windowed();
      const std::size_t a_size =
          in_windows ? a_use.bytes.size() : a_use.share(part, whole_a).layout.size;
      const std::size_t b_size =
          in_windows ? b_use.bytes.size() : b_use.share(part, whole_b).layout.size;
      if (a_size == b_size) continue;
      refuse_loop(fmt::format("it swaps buffers of {} and {} bytes", a_size, b_size));
    }
    loop.swaps.emplace_back(a, b);
  }
}

Loop::Exit find_exit(const Repeats::Until& until, Work& work) {
  const Range bytes = range_of(until.element);
  if (until.comparison > COMPARE_GREATER_EQUAL) refuse_loop("its condition has no comparison");
  std::optional<Loop::Exit> exit;
  for_each_place(work, [&](const Use& use, Loop::Place place) {
    if (use.storage == until.element.storage && use.writes() && use.bytes.contains(bytes)) {
      exit = {place, bytes.begin - use.bytes.begin, until.comparison, until.value};
    }
  });
  if (!exit) {
    refuse_loop(fmt::format("its condition is on {}, which none of its kernels writes",
                            until.element.storage->describe()));
  }
  return *exit;
}

/// In a linked loop, the two buffers of a pair must lie alike on every device, and nowhere else.
void check_linked_swap(const Use& first, const Use& second, const Work& work) {
  const auto shape_of = [](const Use& use) {
    return std::pair(use.is_windowed(), use.partition ? use.partition->digest : 0);
  };
  work.for_each_use([&](const Use& use) {
    for (const Use* swapped : {&first, &second}) {
      if (use.storage != swapped->storage || !use.bytes.overlaps(swapped->bytes)) continue;
      if (use.bytes == swapped->bytes && shape_of(use) == shape_of(first)) continue;
      refuse_loop(use.storage->describe() +
                      " is to be swapped, but it and its partner are not always cut alike",
                  ERROR_SCATTER);
    }
  });
}

void check_linked(const Loop& loop, const Work& work) {
  constexpr std::size_t most_linked_parts = 1024;
  if (work.parts > most_linked_parts) {
    refuse_loop(fmt::format("it has over {} parts that exchange data", most_linked_parts),
                ERROR_SCATTER);
  }
  work.for_each_use([](const Use& use) {
    if (use.image) refuse_loop("it takes an image; enqueue it once for each turn");
    if (use.partition && use.partition->shares.front().overlap) {
      refuse_loop("its handlers have an exchange_every; enqueue it once for each turn");
    }
  });
  for (const auto& [first, second] : loop.swaps) {
    check_linked_swap(use_at(work, first), use_at(work, second), work);
    for (const Loop::Place place : {first, second}) {
      const Use& swapped = use_at(work, place);
      if (!loop.exit || swapped.storage != use_at(work, loop.exit->place).storage) continue;
      if (swapped.bytes != use_at(work, loop.exit->place).bytes) continue;
      refuse_loop("its parts cannot share a condition on a buffer that is swapped", ERROR_SCATTER);
    }
  }
}

}  // namespace

Repeats::Repeats(const Repetition& repetition) : iterations(repetition.turns) {
  swaps.reserve(repetition.swap.size());
  for (const auto& [first, second] : repetition.swap) {
    swaps.emplace_back(Internals::memory(first), Internals::memory(second));
  }
  if (const auto& condition = repetition.until) {
    until = {Internals::memory(condition->element), condition->comparison, condition->value};
  }
}

void add_loop(const Repeats& repeats, Work& work) {
  if (work.stages.front().kernel == nullptr || work.stages.front().library)
    refuse_loop("only kernels can");
  if (!repeats.iterations && !repeats.until) refuse_loop("it has neither turns nor a condition");
  Loop loop{.iterations = repeats.iterations.value_or(std::numeric_limits<std::uint64_t>::max())};
  add_swaps(repeats, work, loop);
  if (repeats.until) loop.exit = find_exit(*repeats.until, work);
  for_each_place(work, [&](Use& use, Loop::Place) {
    if (loop.iterations == 0 && use.access == OVERWRITE) use.access = OUTPUT;
  });
  loop.is_linked = !examine_chaining(work).is_possible ||
                   (loop.exit && (work.parts > 1 || use_at(work, loop.exit->place).partition));
  if (loop.is_linked) check_linked(loop, work);
  work.loop = std::make_shared<const Loop>(std::move(loop));
}

}  // namespace MGL::detail
