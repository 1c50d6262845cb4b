#include "vcl-daemon/driver/node_memory.hpp"

#include <algorithm>
#include <atomic>
#include <list>

#include "common/pages.hpp"
#include "vcl-wire/io/guarded.hpp"
#include "vcl-wire/protocol/status.hpp"

namespace vcl::daemon {
namespace {

constexpr std::uint64_t most_spare_bytes = std::uint64_t{64} << 20;

struct Block {
  std::shared_ptr<std::byte> memory;
  std::uint64_t size;
};

struct SpareBlocks {
  std::list<Block> blocks;  // the newest first
  std::uint64_t bytes = 0;
};

Guarded<SpareBlocks> spare_blocks;

std::shared_ptr<std::byte> take_spare(std::uint64_t size) {
  auto spare = spare_blocks.lock();
  const auto found = std::ranges::find(spare->blocks, size, &Block::size);
  if (found == spare->blocks.end()) return nullptr;
  std::shared_ptr<std::byte> memory = std::move(found->memory);
  spare->blocks.erase(found);
  spare->bytes -= size;
  spare.unlock();
  std::memset(memory.get(), 0, size);
  return memory;
}

void keep_spare(Block block) {
  const auto spare = spare_blocks.lock();
  spare->bytes += block.size;
  spare->blocks.push_front(std::move(block));
  for (; spare->bytes > most_spare_bytes; spare->blocks.pop_back()) {
    spare->bytes -= spare->blocks.back().size;
  }
}

std::shared_ptr<std::byte> block_of(std::uint64_t size, std::size_t alignment) {
  const bool is_recycled = size >= least_mapped_size && size <= (most_spare_bytes / 2) + page_size;
  std::shared_ptr<std::byte> memory = is_recycled ? take_spare(size) : nullptr;
  if (!memory) memory = allocate_pages(size, alignment);
  if (!memory) throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the node is out of memory");
  if (!is_recycled) return memory;
  return {memory.get(),
          [memory, size](std::byte*) mutable { keep_spare({std::move(memory), size}); }};
}

}  // namespace

// Arrays that all start on a page's edge compete for the same sets of the cache, which has halved
// the speed of PyOpenCL's kernels. So each mapping is used from another offset.
std::shared_ptr<std::byte> node_memory(std::uint64_t size, std::size_t alignment) {
  if (size < least_mapped_size) return block_of(size, alignment);
  static std::atomic<std::size_t> colour;
  const std::shared_ptr<std::byte> block = block_of(std::max(size, size + page_size), page_size);
  return {block, block.get() + (colour.fetch_add(5) * alignment % page_size)};
}

void trim_node_memory() { *spare_blocks.lock() = {}; }

}  // namespace vcl::daemon
