#include "mgl/plan/timeline.hpp"

#include <algorithm>

namespace MGL::detail {

Timeline::Timeline(std::size_t devices)
    : issued_(devices * lanes_per_device), done_(issued_), awaited_(issued_.size(), issued_) {}

void Timeline::add_device() {
  const std::size_t lanes = issued_.size() + lanes_per_device;
  issued_.resize(lanes);
  done_.resize(lanes);
  awaited_.resize(lanes);
  for (auto& of_others : awaited_) of_others.resize(lanes);
}

void Timeline::prune(Operation& operation) {
  std::vector<std::uint64_t>& awaited = awaited_[operation.id.lane];
  OperationList& after = operation.after;
  std::ranges::sort(after, [](OperationId a, OperationId b) {
    return a.lane != b.lane ? a.lane < b.lane : a.number > b.number;
  });
  std::size_t kept = 0;
  for (const OperationId earlier : after) {
    if (earlier.lane == operation.id.lane || earlier.number <= awaited[earlier.lane]) continue;
    awaited[earlier.lane] = earlier.number;
    after[kept++] = earlier;
  }
  after.resize(kept);
}

void Hazards::find(const Box& box, bool writes, const Timeline& timeline,
                   OperationList& after) const {
  const auto search = [&](const std::vector<Access>& accesses) {
    for (const Access& access : accesses) {
      if (access.box.overlaps(box) && !timeline.is_done(access.operation)) {
        after.push_back(access.operation);
      }
    }
  };
  search(writes_);
  if (writes) search(reads_);
}

void Hazards::add(const Box& box, bool writes, const Timeline& timeline, Operation& operation) {
  find(box, writes, timeline, operation.after);

  const auto is_done = [&](const Access& access) { return timeline.is_done(access.operation); };
  if (writes) {
    // Whoever would wait for what this write covers waits for the write.
    const auto is_past = [&](const Access& access) {
      return box.contains(access.box) || is_done(access);
    };
    std::erase_if(reads_, is_past);
    std::erase_if(writes_, is_past);
    writes_.push_back({box, operation.id});
  } else if (!reads_.empty() && reads_.back().operation.lane == operation.id.lane &&
             box.contains(reads_.back().box)) {
    reads_.back() = {box, operation.id};
  } else {
    if (reads_.size() == reads_.capacity()) {
      std::erase_if(reads_, is_done);
      std::erase_if(writes_, is_done);
      reads_.reserve(2 * reads_.size());
    }
    reads_.push_back({box, operation.id});
  }
}

void Hazards::widen() {
  for (Access& access : reads_) access.box = Box::all();
  for (Access& access : writes_) access.box = Box::all();
}

}  // namespace MGL::detail
