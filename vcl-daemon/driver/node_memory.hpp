// The node's memory for storages. Array libraries make a new buffer for each result, and the page
// faults of a new mapping can cost more than the kernel. So blocks are used again, as they would be
// by the malloc under a CPU's own driver. Thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace vcl::daemon {

inline constexpr std::size_t page_size = 4096;

/// Zeroed, and aligned to `alignment`, a power of two, or at least to a page. Throws ClError.
std::shared_ptr<std::byte> node_memory(std::uint64_t size, std::size_t alignment = page_size);

/// Gives the blocks that are kept for that back to the system.
void trim_node_memory();

}  // namespace vcl::daemon
