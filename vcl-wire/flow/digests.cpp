#include "vcl-wire/flow/digests.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace vcl {
namespace {

static_assert(chunk_size % digest_block == 0);

/// Hashes what is written to it, which starts at a block's edge.
class DigestSink final : public Region {
 public:
  DigestSink(std::uint64_t size, std::shared_ptr<Digests> digests)
      : size_(size), digests_(std::move(digests)) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }
  void read(std::uint64_t /*position*/, std::span<std::byte> /*into*/, Ended ended) override {
    ended({CL_INVALID_OPERATION});
  }
  void write(std::uint64_t position, std::span<const std::byte> from, Ended ended) override {
    for (std::size_t at = 0; at < from.size(); at += digest_block) {
      (*digests_)[(position + at) / digest_block] =
          XXH3_64bits(&from[at], std::min(digest_block, from.size() - at));
    }
    ended({});
  }

 private:
  const std::uint64_t size_;
  const std::shared_ptr<Digests> digests_;
};

}  // namespace

std::shared_ptr<Digests> make_digests(std::uint64_t size) {
  return std::make_shared<Digests>((size + digest_block - 1) / digest_block);
}

std::shared_ptr<Region> region_of(const std::shared_ptr<Digests>& digests) {
  const std::span bytes = std::as_writable_bytes(std::span(*digests));
  return std::make_shared<MemoryRegion>(bytes.data(), Box::linear(0, bytes.size()), digests);
}

void digest_region(std::shared_ptr<Region> source, std::shared_ptr<Digests> digests, Ended ended) {
  auto sink = std::make_shared<DigestSink>(source->size(), std::move(digests));
  copy_region(std::move(source), std::move(sink), std::move(ended));
}

}  // namespace vcl
