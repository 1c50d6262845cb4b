#include "vcl-daemon/driver/pager.hpp"

#include "vcl-daemon/driver/storage.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {

/// `by_age_` is a sorted snapshot, taken again only when it is used up. An entry whose storage has
/// been used since is skipped, because all entries that are still current are older.
std::shared_ptr<Storage> Pager::oldest_before(std::uint64_t time) {
  const auto take_oldest = [this]() -> std::shared_ptr<Storage> {
    while (!by_age_.empty()) {
      const auto oldest = by_age_.extract(by_age_.begin());
      auto storage = oldest.mapped().lock();
      if (storage && storage->used_at() == oldest.key()) return storage;
    }
    return nullptr;
  };
  if (auto storage = take_oldest()) return storage;
  for (const auto& storage : storages_.alive()) {
    const std::uint64_t used = storage->used_at();
    if (used != 0 && used < time) by_age_.emplace(used, storage);
  }
  return take_oldest();
}

Enqueued Pager::make_room(const std::function<Enqueued()>& enqueue) {
  Enqueued put;
  Outcome outcome;
  device_.submissions().run_alone([&] {
    device_.finish();  // a driver has only commands that are ready, so its queues run empty
    const std::uint64_t start = tick();  // the storages of this command get later times
    outcome = attempt([&] { put = enqueue(); });
    while (outcome.status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
      const std::shared_ptr<Storage> victim = oldest_before(start);
      if (!victim) break;
      log::info("the driver is out of memory, so {} bytes move to the node's", victim->size());
      ++epoch_;
      if (attempt([&] { victim->page_out(); }).failed()) break;
      outcome = attempt([&] { put = enqueue(); });
    }
  });
  if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
  return put;
}

}  // namespace vcl::daemon
