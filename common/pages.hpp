#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace vcl {

inline constexpr std::size_t least_mapped_size = std::size_t{256} << 10;

/// Zeroed memory, or null. A large block costs nothing until it is touched, and goes
/// back to the system when it is freed. It asks for no huge pages: the first touch of one can take
/// milliseconds, and a thread that reads a socket into it would hold up every message.
inline std::shared_ptr<std::byte> allocate_pages(std::size_t size, std::size_t alignment = 4096,
                                                 int map_flags = 0) {
  if (size < least_mapped_size) {
    const std::size_t rounded = (size + alignment - 1) / alignment * alignment;
    void* memory = std::aligned_alloc(alignment, rounded);
    if (memory == nullptr) return nullptr;
    return {static_cast<std::byte*>(std::memset(memory, 0, rounded)), std::free};
  }
  void* memory =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | map_flags, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(memory), [size](std::byte* pages) { ::munmap(pages, size); }};
}

}  // namespace vcl
