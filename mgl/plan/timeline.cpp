#include "mgl/plan/timeline.hpp"

#include <algorithm>

namespace MGL::detail {

void Timeline::add_device() {
  lanes_.resize(lanes_.size() + lanes_per_device);
  for (LaneState& lane : lanes_) lane.awaited.resize(lanes_.size());
}

dataflow::CompletionRef Timeline::append(Lane lane) {
  auto entry = std::make_shared<Entry>();
  entry->lane = dataflow::Lane{lane + 1U};
  entry->id = {lane, ++lanes_[lane].issued};
  return lanes_[lane].pending.emplace_back(std::move(entry));
}

void Timeline::complete(OperationId operation) {
  auto& pending = lanes_[operation.lane].pending;
  for (; !pending.empty() && pending.front()->id <= operation; pending.pop_front()) {
    pending.front()->status = 0;
  }
}

OperationId Timeline::id_of(const dataflow::CompletionRef& completion) {
  return completion ? static_cast<const Entry&>(*completion).id : OperationId{};
}

void Timeline::list(const dataflow::Dependencies& dependencies, OperationList& ids) {
  for (const auto& each : dependencies.needs) ids.push_back(id_of(each));
  for (const auto& each : dependencies.after) ids.push_back(id_of(each));
}

void Timeline::prune(Operation& operation) {
  std::vector<std::uint64_t>& awaited = lanes_[operation.id.lane].awaited;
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

}  // namespace MGL::detail
