#include "mgl/graph/wrapped_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace MGL::detail {
namespace {

Range addresses_of(Storage& storage, Range bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(storage.host_memory());
  return {start + bytes.begin, start + std::min(bytes.end, most_bytes)};
}

Range addresses_of(Storage& storage) { return addresses_of(storage, {0, storage.size()}); }

Range common(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

/// The whole blocks that `bytes` lie in.
Range blocks_around(const Storage& storage, Range bytes) {
  constexpr std::size_t size = Fingerprints::block_size;
  return {bytes.begin / size * size,
          std::min(((bytes.end - 1) / size * size) + size, storage.size())};
}

/// Whether the host has all of `bytes`, or with `!all`, none.
bool host_has(const Storage& storage, Range bytes, bool all) {
  return storage.directory.all_of(
      Box::of(bytes), [&](const Box&, const dataflow::Replicas* replicas) {
        return all == (replicas != nullptr && replicas->on(nullptr) != nullptr);
      });
}

/// Whether MGL, or a task, may change some of this memory at any moment.
bool is_unsteady(const Storage& storage, Range bytes) {
  bool found = !storage.host.hazards.writers(Box::of(bytes)).empty() ||
               std::ranges::any_of(storage.watch->aliases,
                                   [](const Storage* alias) { return alias->watch->was_written; });
  storage.history.for_each_writer(Box::of(bytes), [&](const auto& job) {
    found |= !job->is_over() && (job->function || job->kind == Job::Kind::visit);
  });
  return found;
}

/// Adds the runs of a block that the host has, and is not still being sent.
void add_edits(const std::shared_ptr<Storage>& storage, Range block, std::vector<Operand>& edits) {
  storage->directory.for_each(
      Box::of(block), [&](const Box& cell, const dataflow::Replicas& replicas) {
        if (replicas.on(nullptr) == nullptr || !storage->host.hazards.writers(cell).empty()) return;
        cell.simplified().for_each_row([&, width = cell.simplified().width](std::uint64_t start) {
          const Range run{start, start + width};
          auto* last = edits.empty() ? nullptr : &std::get<Use>(edits.back());
          if (last != nullptr && last->storage == storage && last->bytes.end == start) {
            last->bytes.end = run.end;
          } else {
            edits.emplace_back(Use{storage, run, INOUT});
          }
        });
      });
}

/// Whether one unfinished task has all these bytes. The program has then left them alone.
bool is_in_use(const Use& use) {
  bool found = false;
  use.storage->history.for_each_user(Box::linear(use.bytes.begin, 1), [&](const auto& job) {
    if (found || job->is_over() || !job->on_devices()) return;
    job->work.for_each_use([&](const Use& other) {
      found |= other.storage == use.storage && other.box().contiguous() &&
               other.bytes.contains(use.bytes);
    });
  });
  return found;
}

}  // namespace

void WrappedMemory::add(Storage& storage) {
  storage.watch = std::make_unique<Storage::Watch>(storage.host_memory());
  std::vector<Storage*>& aliases = storage.watch->aliases;
  by_address_.update(addresses_of(storage), [&](std::vector<Storage*>& there) {
    aliases.insert(aliases.end(), there.begin(), there.end());
    there.push_back(&storage);
  });
  std::ranges::sort(aliases);
  aliases.erase(std::ranges::unique(aliases).begin(), aliases.end());
  for (Storage* alias : aliases) alias->watch->aliases.push_back(&storage);
  all_.insert(&storage);
}

void WrappedMemory::remove(Storage& storage) {
  const auto watch = std::move(storage.watch);
  if (!watch) return;
  for (Storage* alias : watch->aliases) std::erase(alias->watch->aliases, &storage);
  by_address_.update(addresses_of(storage),
                     [&](std::vector<Storage*>& there) { std::erase(there, &storage); });
  all_.erase(&storage);
  if (by_address_.runs() > (4 * all_.size()) + 64) by_address_.compact([](auto& /*unchanged*/) {});
}

std::vector<std::shared_ptr<Storage>> WrappedMemory::behind_devices() const {
  std::vector<std::shared_ptr<Storage>> behind;
  for (Storage* storage : all_) {
    if (storage->closed || storage->directory.host_bytes() == storage->size()) continue;
    behind.push_back(std::static_pointer_cast<Storage>(storage->shared_from_this()));
  }
  return behind;
}

WrappedMemory::Upkeep WrappedMemory::prepare_for(Job& job) const {
  Upkeep upkeep;
  if (job.kind == Job::Kind::exchange) return upkeep;
  job.work.for_each_use([&](const Use& use) {
    if (!use.storage->watch || use.bytes.empty()) return;
    find_edits(use, job, upkeep);
    if (!use.storage->watch->aliases.empty()) find_handovers(job, use, upkeep);
  });
  job.waits_before = waits_;
  return upkeep;
}

// A block with no fingerprint may have changed too. One that the host is about to fetch into must
// be compared now, since it then gets a new one.
void WrappedMemory::find_edits(const Use& use, const Job& job, Upkeep& upkeep) const {
  Storage& storage = *use.storage;
  Fingerprints& prints = storage.watch->prints;
  auto& compared_at = storage.watch->compared_at;
  const auto is_compared = [&](Range bytes) {
    return compared_at.all_of(bytes, [&](Range, std::uint64_t waits) { return waits == waits_; });
  };
  if (is_compared(use.bytes) || (use.access == OVERWRITE && !use.partition)) return;
  if (!job.on_devices() && (use.writes() || host_has(storage, use.bytes, true))) return;
  if (storage.directory.host_bytes() == 0 || (job.on_devices() && is_in_use(use))) {
    compared_at.join(use.bytes) = waits_;
    return;
  }
  const Range blocks = blocks_around(storage, use.bytes);
  Fingerprints::for_each_block(blocks, [&](Range block) {
    if (is_compared(block) || host_has(storage, block, false)) return;
    if (is_unsteady(storage, block)) {
      prints.forget(block);
    } else {
      const Fingerprints::Print print = prints.take(block);
      if (const auto* known = prints.find(block.begin); known != nullptr && *known == print) return;
      prints.remember(block, print);
    }
    if (storage.is_planned) add_edits(use.storage, block, upkeep.edits);
  });
  compared_at.join(blocks) = waits_;
}

void WrappedMemory::find_handovers(Job& job, const Use& use, Upkeep& upkeep) {
  const Range addresses = addresses_of(*use.storage, use.bytes);
  for (Storage* alias : use.storage->watch->aliases) {
    const Range shared = common(addresses, addresses_of(*alias));
    if (shared.empty() || (!use.writes() && !alias->watch->was_written)) continue;
    const std::uint64_t start = addresses_of(*alias).begin;
    Use handover{.storage = std::static_pointer_cast<Storage>(alias->shared_from_this()),
                 .bytes = {shared.begin - start, shared.end - start},
                 .access = use.writes() ? INOUT : INPUT,
                 .stated = use.reads()};
    // The program has changed or given up these bytes, and nothing may be fetched over them.
    if (use.access == OVERWRITE && !job.is_task()) handover.access = OVERWRITE;
    upkeep.handovers.push_back(handover);

    job.work.for_each_use([&](const Use& other) {
      if (!use.writes() || other.storage.get() != alias || !other.bytes.overlaps(handover.bytes))
        return;
      if (other.writes() && job.on_devices()) {
        job.fail(Error(
            ERROR_ARGUMENT,
            fmt::format("it writes {} and {}, which wrap the same memory; pass one of them twice",
                        use.storage->describe(), alias->describe())));
      }
      handover.access = OVERWRITE;
      if (!other.writes()) upkeep.outdated.push_back(handover);
    });
  }
}

void WrappedMemory::note_write(const Use& use, bool on_devices) {
  Storage::Watch* watch = use.storage->watch.get();
  if (watch == nullptr || use.bytes.empty()) return;
  watch->was_written = true;
  if (on_devices) return;
  watch->prints.forget(use.bytes);
  watch->compared_at.join(use.bytes) = 0;  // so that the next task takes new ones
}

void WrappedMemory::list_fetches(Job& job) {
  job.work.for_each_use([&](const Use& use) {
    if (!use.storage->watch || use.writes() || use.bytes.empty()) return;
    Fingerprints::for_each_block(blocks_around(*use.storage, use.bytes), [&](Range block) {
      if (!host_has(*use.storage, common(block, use.bytes), true))
        job.fetched.push_back({use.storage, block});
    });
  });
}

// After another wait, the program may have edited the bytes that the host had before.
void WrappedMemory::note_fetches(Job& job) const {
  for (const auto& [buffer, block] : std::exchange(job.fetched, {})) {
    const Storage& storage = Storage::of(*buffer);
    if (job.failure || job.waits_before != waits_ || !storage.watch || is_unsteady(storage, block))
      continue;
    storage.watch->prints.remember(block, storage.watch->prints.take(block));
  }
}

}  // namespace MGL::detail
