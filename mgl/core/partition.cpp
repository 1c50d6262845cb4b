#include "mgl/core/partition.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <algorithm>
#include <string_view>

namespace MGL::detail {
namespace {

constexpr int most_boundaries = 1 << 16;

bool is_absurd(const Segment& segment) {
  const std::size_t row = std::max({segment.size, segment.global_pitch, segment.local_pitch});
  return segment.global_offset > most_bytes || segment.local_offset > most_bytes ||
         (row != 0 && segment.rows > most_bytes / row);
}

// Whether `outer` holds all of `inner`, in the same place.
bool holds(const Segment& outer, const Segment& inner, std::size_t pitch) {
  const auto wholes = pieces_of(outer, pitch);
  return std::ranges::all_of(pieces_of(inner, pitch), [&](const Piece& piece) {
    std::size_t held = 0;
    for (const Piece& whole : wholes) {
      if (whole.view != piece.view || !whole.box.overlaps(piece.box)) continue;
      const auto common = [](Interval a, Interval b) {
        return std::min(a.end, b.end) - std::max(a.begin, b.begin);
      };
      held += common(whole.box.rows, piece.box.rows) * common(whole.box.columns, piece.box.columns);
    }
    return held == piece.box.bytes();
  });
}

// Whether two runs put different bytes of the buffer in the same place.
bool clash(const Segment& a, const Segment& b) {
  return a.global_pitch == 0 && b.global_pitch == 0 && local_span(a).overlaps(local_span(b)) &&
         a.local_offset - a.global_offset != b.local_offset - b.global_offset;
}

/// Asks a handler about one part. Throws Error for an answer that makes no sense.
class Interview {
 public:
  Interview(Partition& partition, const ScatterHandler& handler, int part, std::size_t offset)
      : partition_(partition),
        handler_(handler),
        part_(part),
        offset_(offset),
        size_(handler.GetSubTaskSize(part)) {}

  Share share() {
    Share share{.layout = layout(), .grid = handler_.GetSubTaskGlobalDim(part_)};
    if (const auto overlap = handler_.GetOverlap(part_)) {
      share.overlap = {accept(overlap->needs, "overlap"), accept(overlap->computes, "overlap")};
      if (!holds(share.layout.read, share.overlap->needs, pitch()) ||
          !holds(share.layout.read, share.overlap->computes, pitch())) {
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
      const Segment boundary = accept(handler_.GetBoundary(part_, index), "boundary");
      if (holds(layout.read, boundary, pitch())) continue;
      if (clash(boundary, layout.read)) refuse("boundary", "takes the place of other bytes");
      layout.boundaries.push_back(boundary);
    }
    partition_.largest = std::max(partition_.largest, size_);
    return layout;
  }

  Segment accept(const Segment& given, std::string_view what) {
    if (is_absurd(given)) refuse(what, "is larger than any buffer");
    Segment segment = normalized(given);
    if (segment.size == 0) return segment;
    segment.global_offset += offset_;
    if (segment.global_pitch != 0) accept_pitch(segment, what);
    if (local_span(segment).end > size_) {
      refuse(what, fmt::format("ends at byte {} of a sub-task buffer of {} bytes",
                               local_span(segment).end, size_));
    }
    const Interval span = global_span(segment);
    Interval& all = partition_.span;
    all =
        all.empty() ? span : Interval{std::min(all.begin, span.begin), std::max(all.end, span.end)};
    return segment;
  }

  void accept_pitch(const Segment& segment, std::string_view what) {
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

  [[nodiscard]] std::size_t pitch() const {
    return partition_.pitch != 0 ? partition_.pitch : flat;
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
      shares.push_back(Interview(*this, handler, part, offset).share());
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
  const std::size_t row = pitch != 0 ? pitch : flat;
  RegionMap<std::optional<std::size_t>> writers;
  std::optional<std::string> found;
  for (std::size_t part = 0; part < parts && !found; ++part) {
    const Layout& layout = share(part).layout;
    layout.for_each_read([&](const Segment& read) {
      if (!clash(read, layout.write)) return;
      found = fmt::format("sub-task {} writes in the place of other bytes that it reads", part);
    });
    for (const Piece& piece : pieces_of(layout.write, row)) {
      writers.for_each(piece.box, [&](const Box& box, std::optional<std::size_t> writer) {
        if (!writer || found) return;
        found = fmt::format("the write segments of sub-tasks {} and {} overlap at byte {}", *writer,
                            part, box.first_byte(row));
      });
      writers.assign(piece.box, part);
    }
  }
  if (!found) writable_by_ = parts;
  return found;
}

}  // namespace MGL::detail
