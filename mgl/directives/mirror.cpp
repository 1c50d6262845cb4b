#include "mgl/directives/mirror.hpp"

namespace MGL::directives {

Mirror::Mirror() : buffer_(reinterpret_cast<void*>(addresses.begin), addresses.size()) {
  buffer_.TrustHost();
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

bool Mirror::is_in_use(Bytes bytes) const {
  bool found = false;
  states_.for_each(bytes, [&](Bytes /*run*/, const State& state) { found |= state.users > 0; });
  return found;
}

// No task uses these bytes, so HostChanged does not wait.
void Mirror::compare(Bytes bytes, Access access) {
  Bytes changed{bytes.begin, bytes.begin};
  const auto drop_changed = [&] {
    if (!changed.empty()) slice(changed).HostChanged();
  };
  Fingerprints::for_each_block(bytes, [&](Bytes block) {
    const Fingerprints::Print* known = fingerprints_.find(block.begin);
    const bool is_comparable = known != nullptr && access != OVERWRITE;
    // What a task writes gets its fingerprint when the result is back.
    const auto print =
        is_comparable || access == INPUT ? fingerprints_.take(block) : Fingerprints::Print{};
    if (is_comparable && *known == print) {
      drop_changed();
      changed.begin = block.end;
    } else if (access == INPUT) {
      fingerprints_.remember(block, print);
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
    Fingerprints::for_each_block(
        run, [&](Bytes block) { fingerprints_.remember(block, fingerprints_.take(block)); });
  });
}

void Mirror::compact() {
  states_.compact([](State& /*unchanged*/) {});
}

void Mirror::forget(Bytes bytes) { fingerprints_.forget(bytes); }

void Mirror::retire(Bytes bytes) {
  // Less than a block is not worth freeing, and is often reallocated at the same address.
  if (bytes.size() < Fingerprints::block_size) return;
  bool is_idle = !fingerprints_.first_in(bytes).empty();
  states_.for_each(bytes, [&](Bytes /*run*/, const State& state) { is_idle &= state == State{}; });
  if (!is_idle) return;
  forget(bytes);
  slice(bytes).Discard();
}

}  // namespace MGL::directives
