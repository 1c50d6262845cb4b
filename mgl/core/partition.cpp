#include "mgl/core/partition.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <algorithm>
#include <atomic>
#include <mgl/argument.hpp>
#include <string_view>

#include "common/hash.hpp"
#include "dataflow/region_map.hpp"

namespace MGL::detail {
namespace {

constexpr int most_boundaries = 1 << 16;

bool is_absurd(const Segment& segment) {
  const std::size_t row = std::max({segment.size, segment.global_pitch, segment.local_pitch});
  return segment.global_offset > most_bytes || segment.local_offset > most_bytes ||
         (row != 0 && segment.rows > most_bytes / row);
}

// Whether two runs put different bytes of the buffer in the same place.
bool clash(const dataflow::Segment& a, const dataflow::Segment& b) {
  return a.global_pitch == 0 && b.global_pitch == 0 &&
         a.local().hull().overlaps(b.local().hull()) &&
         a.local_offset - a.global_offset != b.local_offset - b.global_offset;
}

/// Asks a handler about one part. Throws Error for an answer that makes no sense.
class ShareReader {
 public:
  ShareReader(Partition& partition, const ScatterHandler& handler, int part, std::size_t offset)
      : partition_(partition),
        handler_(handler),
        part_(part),
        offset_(offset),
        size_(handler.GetSubTaskSize(part)) {}

  Share share() {
    Share share{.layout = layout(), .grid = handler_.GetSubTaskGlobalDim(part_)};
    if (const auto overlap = handler_.GetOverlap(part_)) {
      share.overlap = {accept(overlap->needs, "overlap"), accept(overlap->computes, "overlap")};
      const dataflow::Segment& read = share.layout.read;
      if (!read.contains(share.overlap->needs) || !read.contains(share.overlap->computes)) {
        refuse("overlap", "does not lie within its read segment");
      }
    }
    return share;
  }

 private:
  Layout layout() {
    Layout layout{.size = size_,
                  .read = accept(handler_.GetReadSegment(part_), "read segment"),
                  .write = accept(handler_.GetWriteSegment(part_), "write segment")};
    const int boundaries = handler_.GetNumBoundaries(part_);
    if (boundaries < 0 || boundaries > most_boundaries) {
      refuse("number of boundaries", fmt::format("is not from 0 to {}", most_boundaries));
    }
    for (int index = 0; index < boundaries; ++index) {
      const auto boundary = accept(handler_.GetBoundary(part_, index), "boundary");
      if (layout.read.contains(boundary)) continue;
      if (clash(boundary, layout.read)) refuse("boundary", "takes the place of other bytes");
      layout.boundaries.push_back(boundary);
    }
    partition_.largest = std::max(partition_.largest, size_);
    return layout;
  }

  dataflow::Segment accept(const Segment& given, std::string_view what) {
    if (is_absurd(given)) refuse(what, "is larger than any buffer");
    auto segment = dataflow::Segment{given.global_offset, given.local_offset, given.size,
                                     given.rows,          given.global_pitch, given.local_pitch}
                       .normalized();
    if (segment.size == 0) return segment;
    segment.global_offset += offset_;
    if (segment.global_pitch != 0) accept_pitch(segment, what);
    if (segment.local().end() > size_) {
      refuse(what, fmt::format("ends at byte {} of a sub-task buffer of {} bytes",
                               segment.local().end(), size_));
    }
    partition_.span = partition_.span.hull(segment.global().hull());
    return segment;
  }

  void accept_pitch(const dataflow::Segment& segment, std::string_view what) {
    if (segment.size > std::min(segment.global_pitch, segment.local_pitch)) {
      refuse(what, "has rows that are longer than its pitch");
    }
    if (partition_.pitch != 0 && partition_.pitch != segment.global_pitch) {
      refuse(what, fmt::format("has a global pitch of {} bytes, but others have {}",
                               segment.global_pitch, partition_.pitch));
    }
    partition_.pitch = segment.global_pitch;
  }

  [[noreturn]] void refuse(std::string_view what, std::string_view why) const {
    throw Error(ERROR_SCATTER, fmt::format("the {} of sub-task {} {}", what, part_, why));
  }

  Partition& partition_;
  const ScatterHandler& handler_;
  int part_;
  std::size_t offset_;
  std::size_t size_;
};

std::uint64_t digest_of(const std::vector<Share>& shares) {
  std::vector<std::uint64_t> words;
  for (const Share& share : shares) {
    const Grid& grid = share.grid;
    words.insert(words.end(), {share.layout.size, static_cast<std::uint64_t>(grid.dimensions)});
    for (const auto* sizes : {&grid.global, &grid.local, &grid.offset}) {
      words.insert(words.end(), sizes->begin(), sizes->end());
    }
    share.layout.for_each_segment([&](const dataflow::Segment& segment) {
      words.insert(words.end(),
                   {segment.local_offset, segment.size, segment.rows, segment.local_pitch});
    });
  }
  return vcl::fnv1a(BytesOf<std::uint64_t>(words));
}

}  // namespace

Partition::Partition(std::vector<Share> given) : shares(std::move(given)) {
  for (const Share& share : shares) largest = std::max(largest, share.layout.size);
}

Partition::Partition(const ScatterHandler& handler, std::size_t start) : offset(start) {
  const int parts = handler.GetNumSubTasks();
  if (parts < 0 || parts > most_parts) {
    fault = fmt::format("it has {} sub-tasks, and the limit is {}", parts, most_parts);
    return;
  }
  uniform = parts == 0;
  shares.reserve(static_cast<std::size_t>(parts));
  try {
    for (int part = 0; part < std::max(parts, 1); ++part) {
      shares.push_back(ShareReader(*this, handler, part, offset).share());
    }
  } catch (const Error& error) {
    fault = error.what();
  }
  digest = digest_of(shares);
}

Partition::Partition(const Partition& whole, std::span<const std::size_t> parts)
    : span(whole.span),
      pitch(whole.pitch),
      largest(whole.largest),
      offset(whole.offset),
      is_windowed(whole.is_windowed),
      alignment(whole.alignment) {
  shares.reserve(parts.size());
  for (const std::size_t part : parts) shares.push_back(whole.shares[part]);
}

// One part shows no halo, so the digest then takes in a cut that does.
void Partition::set_source(std::shared_ptr<const Divisible> given) {
  source = std::move(given);
  if (!source || shares.size() != 1 || source->shape.units < 2) return;
  try {
    digest ^= source->partition({2}, *this)->digest;
  } catch (...) {  // the program's Tiling::grid rejects the size
    source = nullptr;
  }
}

std::optional<std::string> Partition::find_write_fault(std::size_t parts) const {
  const std::atomic_ref writable_by(writable_by_);
  if (is_windowed || parts == writable_by) return std::nullopt;
  dataflow::RegionMap<std::optional<std::size_t>> writers;
  std::optional<std::string> found;
  for (std::size_t part = 0; part < parts && !found; ++part) {
    const Layout& layout = share(part).layout;
    layout.for_each_read([&](const dataflow::Segment& read) {
      if (!clash(read, layout.write)) return;
      found = fmt::format("sub-task {} writes in the place of other bytes that it reads", part);
    });
    const dataflow::Box written = layout.write.global();
    writers.align(written);
    writers.for_each(written, [&](const dataflow::Box& box, std::optional<std::size_t> writer) {
      if (!writer || found) return;
      found = fmt::format("the write segments of sub-tasks {} and {} overlap at byte {}", *writer,
                          part, box.offset);
    });
    writers.overwrite(written, [&](std::optional<std::size_t>& writer) { writer = part; });
  }
  if (!found) writable_by = parts;
  return found;
}

std::string wrong_element_size(std::string_view argument, std::size_t of_handler,
                               std::size_t of_array) {
  return fmt::format(
      "{}: its handler has elements of {} bytes, but the array's have {}; give the handler that "
      "element_size",
      argument, of_handler, of_array);
}

}  // namespace MGL::detail
