#include "vcl-daemon/driver/pager.hpp"

#include "vcl-daemon/driver/storage.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {

Pager::Position Pager::add(std::weak_ptr<Storage> storage) {
  const std::lock_guard lock(mutex_);
  return by_age_.insert(by_age_.end(), std::move(storage));
}

void Pager::touch(Position position) {
  const std::lock_guard lock(mutex_);
  by_age_.splice(by_age_.end(), by_age_, position);
}

void Pager::remove(Position position) {
  const std::lock_guard lock(mutex_);
  by_age_.erase(position);
}

std::shared_ptr<Storage> Pager::oldest_before(Position end) {
  const std::lock_guard lock(mutex_);
  for (auto next = by_age_.begin(); next != end; ++next) {
    if (auto storage = next->lock()) return storage;
  }
  return nullptr;
}

// A driver has only commands that are ready, so its queues always run empty.
void Pager::make_room(const std::function<void()>& enqueue) {
  const std::lock_guard alone(using_);
  device_.finish();
  const auto needed = add({});  // what the command uses moves behind this
  Outcome outcome = attempt(enqueue);
  while (outcome.status == CL_MEM_OBJECT_ALLOCATION_FAILURE) {
    const std::shared_ptr<Storage> victim = oldest_before(needed);
    if (!victim) break;
    log::info("the driver is out of memory, so {} bytes move to the node's", victim->size());
    ++epoch_;
    if (attempt([&] { victim->page_out(); }).failed()) break;
    outcome = attempt(enqueue);
  }
  remove(needed);
  if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
}

}  // namespace vcl::daemon
