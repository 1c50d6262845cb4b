#include "mgl/directives/watch.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace MGL::directives {
namespace {

/// Of a smart pointer, whose length is unknown, the first byte.
Bytes known_bytes(const Memory& memory) {
  const std::size_t begin = address_of(memory.data);
  return {begin,
          begin + (memory.count == Memory::unknown ? 1 : memory.count * memory.element_size)};
}

/// Whether the holder still owns its elements, which a swap would change. It must be alive.
bool is_still_held(const Memory& source) {
  return source.reread(source.holder).data == source.data;
}

bool keeps_alive(const Memory& living, Bytes bytes, const Memory& source) {
  const Bytes known = known_bytes(living);
  const std::size_t holder = address_of(source.holder);
  return known.contains(bytes) || (living.count == Memory::unknown && living.data == source.data) ||
         (holder != 0 && known.contains({holder, holder + 1}) && is_still_held(source));
}

}  // namespace

bool Watch::guarantees(Bytes bytes, const Memory& source) const {
  return std::ranges::any_of(variables, [&](const Variable& variable) {
    // A container with a pointer's value may be new, and the pointer left from before.
    if (variable.pointer != nullptr) {
      return source.holder == nullptr && source.data == variable.pointer;
    }
    return keeps_alive(variable.object, bytes, source) ||
           (variable.contents != nullptr &&
            keeps_alive(variable.contents(variable.object.data), bytes, source));
  });
}

std::vector<Bytes> Watch::dying() const {
  std::vector<Bytes> dying;
  for (const Variable& variable : variables) {
    if (!variable.dies) continue;
    dying.push_back(known_bytes(variable.object));
    if (variable.owns_contents)
      dying.push_back(known_bytes(variable.contents(variable.object.data)));
  }
  return dying;
}

bool is_static(const Memory& source) {
  Dl_info image;
  if (source.holder == nullptr) return dladdr(source.data, &image) != 0;
  return dladdr(source.holder, &image) != 0 && is_still_held(source);
}

}  // namespace MGL::directives
