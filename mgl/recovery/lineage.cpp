#include "mgl/recovery/lineage.hpp"

#include <ranges>

namespace MGL::detail {

void ByteSet::add(const std::shared_ptr<Storage>& buffer, Interval bytes) {
  if (!bytes.empty()) buffers_[buffer].join(bytes) = true;
}

void ByteSet::remove(const std::shared_ptr<Storage>& buffer, Interval bytes) {
  const auto found = buffers_.find(buffer);
  if (found != buffers_.end() && !bytes.empty()) found->second.join(bytes) = false;
}

bool ByteSet::overlaps(const std::shared_ptr<Storage>& buffer, Interval bytes) const {
  const auto found = buffers_.find(buffer);
  if (found == buffers_.end()) return false;
  bool any = false;
  found->second.for_each(bytes, [&](Interval, bool member) { any |= member; });
  return any;
}

std::vector<Interval> ByteSet::within(const std::shared_ptr<Storage>& buffer,
                                      Interval bytes) const {
  std::vector<Interval> runs;
  const auto found = buffers_.find(buffer);
  if (found == buffers_.end()) return runs;
  found->second.for_each(bytes, [&](Interval run, bool member) {
    if (member) append_run(runs, run);
  });
  return runs;
}

std::vector<Extent> ByteSet::extents() const {
  std::vector<Extent> all;
  for (const auto& [buffer, members] : buffers_) {
    for (const Interval run : within(buffer, {0, Interval::unbounded}))
      all.push_back({buffer, run});
  }
  return all;
}

bool contributes(const Work& work, PartList parts, const ByteSet& needed) {
  bool found = false;
  for (const Step& step : work.steps) {
    for_each_effect(step, parts, [&](const Use& use, Interval bytes, Effect effect) {
      found = found || (effect != Effect::reads && needed.overlaps(use.storage, bytes));
    });
  }
  return found;
}

void step_back(const Work& work, PartList parts, ByteSet& needed) {
  for (const Step& step : std::views::reverse(work.steps)) {
    for_each_effect(step, parts, [&](const Use& use, Interval bytes, Effect effect) {
      if (effect == Effect::replaces) needed.remove(use.storage, bytes);
    });
    for_each_effect(step, parts, [&](const Use& use, Interval bytes, Effect effect) {
      if (effect == Effect::reads || effect == Effect::amends) needed.add(use.storage, bytes);
    });
  }
}

}  // namespace MGL::detail
