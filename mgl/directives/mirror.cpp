#include "mgl/directives/mirror.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

namespace MGL::directives {
namespace {

// Small enough that one changed number costs little, large enough that the table stays small.
constexpr std::size_t block_size = std::size_t{64} << 10;

template <class Visit>
void for_each_block(Bytes bytes, const Visit& visit) {
  for (std::size_t at = bytes.begin; at < bytes.end;) {
    const std::size_t end = std::min(bytes.end, (at / block_size + 1) * block_size);
    visit(Bytes{at, end});
    at = end;
  }
}

/// The first of the fingerprints that end after `address`.
auto first_after(auto& fingerprints, std::size_t address) {
  const auto next = fingerprints.upper_bound(address);
  return next != fingerprints.begin() && std::prev(next)->second.end > address ? std::prev(next)
                                                                               : next;
}

}  // namespace

Mirror::Mirror() : buffer_(reinterpret_cast<void*>(addresses.begin), addresses.size()) {
  buffer_.SetName("the program's memory");
}

Buffer Mirror::slice(Bytes bytes) const {
  return buffer_.Slice(bytes.empty() ? 0 : bytes.begin - addresses.begin, bytes.size());
}

void Mirror::begin_use(Bytes bytes, Access access) {
  states_.for_each(bytes, [&](Bytes run, const State& state) {
    if (state.users == 0) compare(run, access);
  });
  states_.update(bytes, [](State& state) { ++state.users; });
}

void Mirror::end_use(Bytes bytes) {
  states_.update(bytes, [](State& state) { --state.users; });
}

// No task uses these bytes, so HostChanged does not wait.
void Mirror::compare(Bytes bytes, Access access) {
  Bytes changed{bytes.begin, bytes.begin};
  const auto drop_changed = [&] {
    if (!changed.empty()) slice(changed).HostChanged();
  };
  for_each_block(bytes, [&](Bytes block) {
    const auto known = fingerprints_.find(block.begin);
    const bool is_comparable = known != fingerprints_.end() && access != OVERWRITE;
    // What a task writes gets its fingerprint when the result is back.
    const Fingerprint print = is_comparable || access == INPUT ? fingerprint(block) : Fingerprint{};
    if (is_comparable && known->second == print) {
      drop_changed();
      changed.begin = block.end;
    } else if (access == INPUT) {
      remember(block, print);
    } else {
      forget(block);
    }
    changed.end = block.end;
  });
  drop_changed();
}

void Mirror::begin_writing(Bytes bytes) {
  forget(bytes);
  states_.update(bytes, [](State& state) { ++state.writers; });
}

void Mirror::end_writing(Bytes bytes, bool is_fetched) {
  states_.update(bytes, [](State& state) { --state.writers; });
  states_.for_each(bytes, [&](Bytes run, const State& state) {
    if (state.writers > 0) return;
    // Otherwise an eviction would write the device's copy to memory that the program is using
    // again.
    if (!is_fetched) return slice(run).HostChanged();
    for_each_block(run, [&](Bytes block) { remember(block, fingerprint(block)); });
  });
}

void Mirror::compact() {
  states_.compact([](State& /*unchanged*/) {});
}

void Mirror::forget(Bytes bytes) {
  if (bytes.empty()) return;
  fingerprints_.erase(first_after(fingerprints_, bytes.begin),
                      fingerprints_.lower_bound(bytes.end));
}

void Mirror::retire(Bytes bytes) {
  // Less than a block is not worth freeing, and is often reallocated at the same address.
  if (bytes.size() < block_size) return;
  bool is_idle = first_after(fingerprints_, bytes.begin) != fingerprints_.lower_bound(bytes.end);
  states_.for_each(bytes, [&](Bytes /*run*/, const State& state) { is_idle &= state == State{}; });
  if (!is_idle) return;
  forget(bytes);
  slice(bytes).Discard();
}

void Mirror::remember(Bytes block, const Fingerprint& print) {
  forget(block);
  fingerprints_.emplace(block.begin, print);
}

Mirror::Fingerprint Mirror::fingerprint(Bytes block) {
  const XXH128_hash_t hash = XXH3_128bits(reinterpret_cast<const void*>(block.begin), block.size());
  return {block.end, hash.low64, hash.high64};
}

}  // namespace MGL::directives
