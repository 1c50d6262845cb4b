#include "vcl-icd/merge/windows.hpp"

namespace vcl::merge {
namespace {

using icd::Footprint;
using icd::Store;

/// Within a launch, one byte must have one place on the device.
void join_overlapping(const Footprint& footprint, std::vector<Range>& needed) {
  const auto& objects = footprint.objects;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t a = 0; a < objects.size(); ++a) {
      for (std::size_t b = 0; b < objects.size(); ++b) {
        if (&objects[a].memory->store() != &objects[b].memory->store()) continue;
        if (needed[a] == needed[b] || !needed[a].overlaps(needed[b])) continue;
        needed[a] = needed[b] = needed[a].hull(needed[b]);
        has_grown = true;
      }
    }
  }
}

void add_up(const Footprint& footprint, const icd::PhysicalDevice& device,
            const std::vector<unsigned>& copies, Windows& windows) {
  std::set<std::tuple<const Store*, std::uint64_t, std::uint64_t>> counted;
  std::size_t largest = 0;
  windows.total = 0;
  for (std::size_t object = 0; object < windows.held.size(); ++object) {
    const Range window = windows.held[object];
    if (window.size() > windows.held[largest].size()) largest = object;
    if (counted.emplace(&footprint.objects[object].memory->store(), window.begin, window.end)
            .second) {
      windows.total += window.size() * copies[object];
    }
  }
  const bool fits =
      windows.held.empty() || (windows.total <= device.capacity &&
                               windows.held[largest].size() <= device.largest_allocation);
  windows.misfit = fits ? std::nullopt : std::optional(largest);
}

}  // namespace

Windows choose_windows(const Footprint& footprint, const icd::PhysicalDevice& device,
                       std::vector<Range> needed, const std::vector<unsigned>& copies) {
  const auto& objects = footprint.objects;
  for (std::size_t object = 0; object < objects.size(); ++object) {
    const icd::Memory& memory = *objects[object].memory;
    if (memory.image()) needed[object] = {0, memory.store().size()};
    if (needed[object].empty()) needed[object] = {memory.offset(), memory.offset() + 1};
  }
  join_overlapping(footprint, needed);

  Windows windows{std::move(needed)};
  for (std::size_t object = 0; object < objects.size(); ++object) {
    windows.held.push_back(
        objects[object].memory->store().window_for(device, windows.needed[object]));
  }
  add_up(footprint, device, copies, windows);
  if (!windows.misfit) return windows;
  std::ranges::transform(windows.needed, windows.held.begin(), dataflow::Planner::least_window);
  add_up(footprint, device, copies, windows);
  return windows;
}

Windows windows_of(const icd::LaunchRequest& request, const Division& division, std::size_t part,
                   const icd::PhysicalDevice& device) {
  std::vector<Range> needed;
  std::vector<unsigned> copies;
  for (const std::uint32_t parameter : parameters_of_objects(request)) {
    needed.push_back(division.split.parts[part].needs[parameter].hull());
    const std::size_t buffer = division.invocation.arguments[parameter].object->buffer;
    const auto& contentions = division.split.contentions;
    copies.push_back(
        std::ranges::count(contentions, buffer, &analysis::Contention::buffer) > 0 ? 2 : 1);
  }
  return choose_windows(request.footprint, device, std::move(needed), copies);
}

std::vector<std::uint32_t> parameters_of_objects(const icd::LaunchRequest& request) {
  std::vector<std::uint32_t> parameters;
  for (std::uint32_t index = 0; index < request.arguments.size(); ++index) {
    if (std::holds_alternative<View>(request.arguments[index])) parameters.push_back(index);
  }
  return parameters;
}

}  // namespace vcl::merge
