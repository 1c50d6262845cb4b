#include "vcl-wire/flow/region.hpp"

#include <algorithm>
#include <cstring>

#include "vcl-wire/protocol/status.hpp"

namespace vcl {
namespace {

/// Calls `copy(offset in memory, offset in the run, size)` for each row of a run of the stream.
void for_each_row_of_run(const Box& box, std::uint64_t position, std::size_t size, auto copy) {
  std::size_t done = 0;
  box.for_each_piece(position, size, [&](const Box& piece, std::uint64_t) {
    piece.for_each_row([&](std::uint64_t offset) {
      copy(offset, done, piece.width);
      done += piece.width;
    });
  });
}

}  // namespace

// A program may read a buffer into the very memory that backs it, hence memmove.

void MemoryRegion::read(std::uint64_t position, std::span<std::byte> into) {
  for_each_row_of_run(box_, position, into.size(), [&](auto offset, auto done, auto size) {
    std::memmove(&into[done], base_ + offset, size);
  });
}

void MemoryRegion::write(std::uint64_t position, std::span<const std::byte> from) {
  for_each_row_of_run(box_, position, from.size(), [&](auto offset, auto done, auto size) {
    std::memmove(base_ + offset, &from[done], size);
  });
}

void copy_region(Region& source, Region& target) {
  const std::uint64_t size = source.size();
  if (std::byte* from = source.address()) {
    target.write(0, {from, size});
  } else if (std::byte* into = target.address()) {
    source.read(0, {into, size});
  } else {
    const Payload staging = Payload::allocate(std::min<std::uint64_t>(size, 8 * chunk_size));
    for (std::uint64_t position = 0; position < size; position += staging.bytes.size()) {
      const auto part = staging.bytes.first(std::min(staging.bytes.size(), size - position));
      source.read(position, part);
      target.write(position, part);
    }
  }
}

Outcome outcome_of_exception() {
  try {
    throw;
  } catch (const ClError& error) {
    return {error.status(), error.what()};
  } catch (const std::bad_alloc&) {
    return {CL_OUT_OF_HOST_MEMORY, "out of host memory"};
  } catch (const std::exception& error) {
    return {CL_OUT_OF_RESOURCES, error.what()};
  }
}

}  // namespace vcl
