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

bool host_has(const Storage& storage, Range bytes) {
  return storage.directory.all_of(Box::of(bytes),
                                  [](const Box&, const dataflow::Replicas* replicas) {
                                    return replicas != nullptr && replicas->on(nullptr) != nullptr;
                                  });
}

bool is_being_written(const Storage& storage, Range bytes) {
  bool found = false;
  storage.history.for_each_writer(
      Box::of(bytes), [&](const auto& job) { found |= !job->is_over() || job->failure; });
  return found;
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
    if (job.on_devices()) find_edits(use, upkeep);
    if (!use.storage->watch->aliases.empty()) find_handovers(job, use, upkeep);
  });
  if (upkeep.edits.empty() && upkeep.handovers.empty()) remember(upkeep);
  return upkeep;
}

// A block with no fingerprint may have changed too, unless devices have newer bytes of it.
void WrappedMemory::find_edits(const Use& use, Upkeep& upkeep) const {
  Storage& storage = *use.storage;
  Fingerprints& prints = storage.watch->prints;
  auto& compared_at = storage.watch->compared_at;
  if (compared_at.all_of(use.bytes, [&](Range, std::uint64_t waits) { return waits == waits_; }))
    return;
  compared_at.join(use.bytes) = waits_;
  const bool is_replaced = use.access == OVERWRITE && !use.partition;
  if (is_replaced || storage.directory.host_bytes() == 0 || is_in_use(use)) return;

  // An alias may be about to hand newer bytes over.
  const bool keeps_prints =
      !use.writes() && std::ranges::none_of(storage.watch->aliases, [](const Storage* alias) {
        return alias->watch->was_written;
      });
  std::vector<Range> changed;
  const auto note = [&](Range block) {
    if (keeps_prints) upkeep.prints.emplace_back(&storage, block, prints.take(block));
    if (storage.is_planned) dataflow::append_run(changed, block);
  };
  for (Range rest = use.bytes; !rest.empty();) {
    const Range known = prints.first_in(rest);
    Fingerprints::for_each_block({rest.begin, known.begin}, [&](Range block) {
      if (host_has(storage, block) && !is_being_written(storage, block)) note(block);
    });
    if (!known.empty() && prints.take(known) != *prints.find(known.begin)) {
      note(common(known, use.bytes));
      prints.forget(known);
      compared_at.join(known) = 0;  // for the rest of it
    }
    rest.begin = known.end;
  }
  for (const Range run : changed)
    upkeep.edits.push_back({.storage = use.storage, .bytes = run, .access = INOUT});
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

void WrappedMemory::remember(const Upkeep& upkeep) {
  for (const auto& [storage, block, print] : upkeep.prints)
    storage->watch->prints.remember(block, print);
}

void WrappedMemory::note_write(const Use& use, bool on_devices) {
  Storage::Watch* watch = use.storage->watch.get();
  if (watch == nullptr || use.bytes.empty()) return;
  watch->was_written = true;
  watch->prints.forget(use.bytes);
  if (!on_devices) watch->compared_at.join(use.bytes) = 0;  // so the next task takes new ones
}

void WrappedMemory::list_fetches(Job& job) {
  job.work.for_each_use([&](const Use& use) {
    if (!use.storage->watch || use.writes() || !use.box().contiguous()) return;
    Fingerprints::for_each_block(use.bytes, [&](Range block) {
      if (!host_has(*use.storage, block)) job.fetched.push_back({use.storage, block});
    });
  });
}

// A later task may already be about to write them, and has had their fingerprints dropped.
void WrappedMemory::note_fetches(Job& job) {
  for (const auto& [buffer, block] : std::exchange(job.fetched, {})) {
    const Storage& storage = Storage::of(*buffer);
    if (job.failure || !storage.watch || is_being_written(storage, block)) continue;
    storage.watch->prints.remember(block, storage.watch->prints.take(block));
  }
}

}  // namespace MGL::detail
