#include "mgl/core/chaining.hpp"

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

namespace MGL::detail {
namespace {

bool needs_exchanges(const Use& use) {
  return use.partition && std::ranges::any_of(use.partition->shares, [&](const Share& share) {
           return share.overlap || (use.writes() && share.layout.has_halo());
         });
}

// `uses` are of one buffer, and overlap.
void examine_overlapping(std::span<const Use* const> uses, std::size_t parts, Chaining& chaining) {
  const bool written = std::ranges::any_of(uses, &Use::writes);
  const Use* last = nullptr;
  for (const Use* use : uses) {
    if (needs_exchanges(*use) || use->is_windowed() || use->image) chaining.is_possible = false;
    if (last != nullptr && same_layouts(*last, *use, parts)) continue;
    if (last != nullptr && written) chaining.is_possible = false;
    chaining.memory += use->largest();
    last = use;
  }
}

}  // namespace

bool same_layouts(const Use& a, const Use& b, std::size_t parts) {
  if (a.is_windowed() || b.is_windowed())
    return a.is_windowed() == b.is_windowed() && a.bytes == b.bytes;
  Share whole_a;
  Share whole_b;
  for (std::size_t part = 0; part < parts; ++part) {
    if (a.share(part, whole_a).layout != b.share(part, whole_b).layout) return false;
  }
  return true;
}

Chaining examine_chaining(const Work& work) {
  std::vector<const Use*> uses;
  work.for_each_use([&](const Use& use) {
    if (!use.bytes.empty()) uses.push_back(&use);
  });
  std::ranges::sort(uses, {}, [](const Use* use) {
    return std::tuple(use->storage.get(), use->bytes.begin, use->bytes.end);
  });

  Chaining chaining;
  std::size_t pitch = 0;
  for (auto first = uses.begin(); first != uses.end();) {
    const auto& buffer = (*first)->storage;
    if (first != uses.begin() && first[-1]->storage != buffer) pitch = 0;
    auto next = first;
    for (std::size_t end = (*first)->bytes.end;
         next != uses.end() && (*next)->storage == buffer && (*next)->bytes.begin < end; ++next) {
      end = std::max(end, (*next)->bytes.end);
      const std::size_t own = (*next)->partition ? (*next)->partition->pitch : 0;
      if (own == 0 || own == pitch) continue;
      if (pitch != 0) chaining.is_possible = false;
      pitch = own;
    }
    examine_overlapping({first, next}, work.parts, chaining);
    first = next;
  }
  return chaining;
}

}  // namespace MGL::detail
