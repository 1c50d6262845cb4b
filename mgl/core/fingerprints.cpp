#include "mgl/core/fingerprints.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace MGL::detail {

Fingerprints::Print Fingerprints::take(Range block) const {
  const XXH128_hash_t hash =
      XXH3_128bits(reinterpret_cast<const void*>(start_ + block.begin), block.size());
  return {block.end, hash.low64, hash.high64};
}

const Fingerprints::Print* Fingerprints::find(std::size_t begin) const {
  const auto found = prints_.find(begin);
  return found != prints_.end() ? &found->second : nullptr;
}

dataflow::Range Fingerprints::first_in(Range bytes) const {
  const auto first = first_after(bytes.begin);
  if (first == prints_.end() || first->first >= bytes.end) return {bytes.end, bytes.end};
  return {first->first, first->second.end};
}

void Fingerprints::remember(Range block, const Print& print) {
  forget(block);
  prints_.emplace(block.begin, print);
}

void Fingerprints::forget(Range bytes) {
  if (bytes.empty() || prints_.empty()) return;
  prints_.erase(first_after(bytes.begin), prints_.lower_bound(bytes.end));
}

Fingerprints::Prints::const_iterator Fingerprints::first_after(std::size_t position) const {
  const auto next = prints_.upper_bound(position);
  return next != prints_.begin() && std::prev(next)->second.end > position ? std::prev(next) : next;
}

}  // namespace MGL::detail
