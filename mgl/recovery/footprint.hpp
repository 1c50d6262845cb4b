// What a step does to which bytes, as far as running it again is concerned.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "mgl/core/work.hpp"

namespace MGL::detail {

enum class Effect : std::uint8_t {
  reads,
  amends,    ///< It is given the old bytes, and writes some.
  covers,    ///< It writes some, whatever they were.
  replaces,  ///< It writes all, whatever they were.
};

/// Some parts of a task, in rising order. None stands for all.
using PartList = std::span<const std::size_t>;

/// Whether the parts' writes are runs that leave no gap in `use.bytes`.
inline bool is_written_whole(const Use& use) {
  if (!use.partition) return true;
  std::size_t written = 0;
  for (const Share& share : use.partition->shares) {
    if (share.layout.write.global_pitch != 0) return false;
    written += share.layout.write.size;
  }
  return written == use.bytes.size();
}

/// Calls `visit(use, bytes, effect)` for what `parts` do to each buffer of `step`. A rectangle
/// counts as the run that spans it.
template <class Visit>
void for_each_effect(const Step& step, PartList parts, const Visit& visit) {
  step.for_each_use([&](const Use& use) {
    const auto writing = [&](bool whole) {
      if (use.access != OVERWRITE) return Effect::amends;
      return whole ? Effect::replaces : Effect::covers;
    };
    if (parts.empty() || !use.partition) {
      if (use.reads()) visit(use, use.bytes, Effect::reads);
      if (use.writes()) visit(use, use.bytes, writing(is_written_whole(use)));
      return;
    }
    for (const std::size_t part : parts) {
      const Layout& layout = use.partition->share(part).layout;
      layout.for_each_read([&](const Segment& read) {
        if (use.reads() && read.size != 0) visit(use, global_span(read), Effect::reads);
      });
      if (use.writes() && layout.write.size != 0) {
        visit(use, global_span(layout.write), writing(layout.write.global_pitch == 0));
      }
    }
  });
}

}  // namespace MGL::detail
