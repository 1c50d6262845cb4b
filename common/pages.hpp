#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace vcl {

/// Zeroed, page-aligned memory, or null. A large block costs nothing until it is touched, and goes
/// back to the system when it is freed. It asks for no huge pages: the first touch of one can take
/// milliseconds, and a thread that reads a socket into it would hold up every message.
inline std::shared_ptr<std::byte> allocate_pages(std::size_t size) {
  constexpr std::size_t page = 4096;
  constexpr std::size_t large = std::size_t{256} << 10;
  if (size < large) {
    const std::size_t rounded = (size + page - 1) / page * page;
    void* memory = std::aligned_alloc(page, rounded);
    if (memory == nullptr) return nullptr;
    return {static_cast<std::byte*>(std::memset(memory, 0, rounded)), std::free};
  }
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<std::byte*>(memory), [size](std::byte* pages) { ::munmap(pages, size); }};
}

}  // namespace vcl
