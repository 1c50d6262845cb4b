#include "dataflow/checkpoint.hpp"

#include <algorithm>
#include <functional>

namespace dataflow {
namespace {

void for_each_run(const Box& box, const auto& visit) {
  const Box rows = box.simplified();
  rows.for_each_row([&](std::uint64_t offset) { visit(Range{offset, offset + rows.width}); });
}

std::vector<Range> runs_where(const Buffer& buffer, Range bytes, const auto& wanted) {
  std::vector<Range> found;
  buffer.directory.for_each(Box::of(bytes), [&](const Box& box, const Replicas& replicas) {
    if (wanted(replicas)) for_each_run(box, [&](Range run) { found.push_back(run); });
  });
  std::ranges::sort(found, {}, &Range::begin);
  std::vector<Range> joined;
  for (const Range run : found) append_run(joined, run);
  return joined;
}

// A narrow rectangle, such as a matrix's border, costs less to fetch than to track row by row.
std::optional<Exemption::Kind> exemption_of(const Box& box, const Replicas& replicas) {
  using Kind = Exemption::Kind;
  if (replicas.is_lost()) return Kind::lost;
  if (replicas.backup) return Kind::backed_up;
  const Replica* on_host = replicas.on(nullptr);
  if (on_host == nullptr) return std::nullopt;
  const bool has_arrived = !on_host->arrival || !on_host->arrival->pending();
  if (replicas.on_any_device() == nullptr) return has_arrived ? Kind::at_host : Kind::arriving;
  return has_arrived && box.contiguous() ? std::optional(Kind::at_host) : std::nullopt;
}

}  // namespace

std::vector<Exemption> exemptions(const Extent& extent) {
  std::vector<Exemption> found;
  extent.buffer->directory.for_each(
      Box::of(extent.bytes), [&](auto& box, const Replicas& replicas) {
        if (const auto kind = exemption_of(box, replicas)) {
          for_each_run(box, [&](Range run) { found.push_back({run, *kind, replicas.backup}); });
        }
      });
  return found;
}

const Replica* checkpoint_source(const Box& box, const Replicas& replicas) {
  return exemption_of(box, replicas) ? nullptr : replicas.on_any_device();
}

std::vector<Range> runs_on_devices(const Extent& extent) {
  return runs_where(*extent.buffer, extent.bytes, std::mem_fn(&Replicas::on_any_device));
}

std::vector<Range> lost_runs(const Buffer& buffer) {
  return runs_where(buffer, {0, buffer.size()},
                    [](const Replicas& at) { return at.is_lost() && !at.abandoned; });
}

}  // namespace dataflow
