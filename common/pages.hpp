#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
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

/// Zeroed pages that cost nothing until they are touched, or null. They start at `wish` if the
/// addresses there are free.
inline std::shared_ptr<std::byte> reserve_pages(std::uintptr_t wish, std::size_t size,
                                                int protection = PROT_READ | PROT_WRITE) {
  void* memory = ::mmap(std::bit_cast<void*>(wish), size, protection,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(memory), [size](std::byte* pages) { ::munmap(pages, size); }};
}

inline std::size_t system_page_size() { return static_cast<std::size_t>(::getpagesize()); }

/// Makes part of such pages zero again, and gives those that lie wholly in it back to the system.
inline void wipe_pages(std::byte* bytes, std::size_t size) {
  const std::size_t page = system_page_size();
  const std::size_t head = std::min(size, (0 - reinterpret_cast<std::uintptr_t>(bytes)) % page);
  const std::size_t tail = (size - head) % page;
  std::memset(bytes, 0, head);
  if (size > head + tail) ::madvise(bytes + head, size - head - tail, MADV_DONTNEED);
  std::memset(bytes + size - tail, 0, tail);
}

}  // namespace vcl
