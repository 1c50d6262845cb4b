// A hash of each block of a stream, so that two sites can find where their copies differ without
// sending them.
#pragma once

#include <vector>

#include "vcl-wire/flow/region.hpp"

namespace vcl {

/// A multiple of every pixel size, and a divisor of `chunk_size`.
inline constexpr std::size_t digest_block = std::size_t{6} << 10;

using Digests = std::vector<std::uint64_t>;

/// Room for those of a stream of `size` bytes.
std::shared_ptr<Digests> make_digests(std::uint64_t size);

/// The digests as a stream.
std::shared_ptr<Region> region_of(const std::shared_ptr<Digests>& digests);

/// Fills `digests`. A source in memory is hashed on this thread.
void digest_region(std::shared_ptr<Region> source, std::shared_ptr<Digests> digests, Ended ended);

}  // namespace vcl
