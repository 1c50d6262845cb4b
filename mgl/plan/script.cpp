#include "mgl/plan/script.hpp"

#include "mgl/core/loop.hpp"

namespace MGL::detail {

Script Script::of_part(const Work& work, std::vector<dataflow::Launch> launches) {
  Script script{.phases = std::vector<Phase>(1), .written = {{}}};
  const auto at = [&](Loop::Place place) { return launches[place.stage].allocations[place.use]; };
  for (std::size_t index = 0; work.loop && index < work.loop->swaps.size(); ++index) {
    const auto& [first, second] = work.loop->swaps[index];
    if (at(first) != dataflow::AllocationId::host)
      script.swaps.push_back({0, at(first), at(second)});
  }
  if (work.loop && work.loop->exit) {
    const auto& [place, offset, comparison, value] = *work.loop->exit;
    script.exits.push_back({0, at(place), Box::linear(offset, value.type.size)});
  }
  for (dataflow::Launch& launch : launches) {
    auto allocation = launch.allocations.begin();
    work.stages[launch.stage].for_each_use([&](const Use& use) {
      if (const auto id = *allocation++; use.writes()) script.written.front().push_back(id);
    });
    script.phases.front().edges.push_back({.launch = std::move(launch)});
  }
  return script;
}

}  // namespace MGL::detail
