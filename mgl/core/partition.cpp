#include "mgl/core/partition.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <algorithm>
#include <string_view>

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

}  // namespace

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
}

Partition::Partition(const Partition& whole, std::span<const std::size_t> parts)
    : span(whole.span), pitch(whole.pitch), largest(whole.largest), offset(whole.offset) {
  shares.reserve(parts.size());
  for (const std::size_t part : parts) shares.push_back(whole.shares[part]);
}

std::optional<std::string> Partition::find_write_fault(std::size_t parts) const {
  if (parts == writable_by_) return std::nullopt;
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
  if (!found) writable_by_ = parts;
  return found;
}

}  // namespace MGL::detail
