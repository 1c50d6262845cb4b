// Writes, fills and copies on the merged device. Each piece goes to the member that has those bytes
// now, since that is where the next launch will most likely want them.
#include "vcl-icd/executor/shared_memory.hpp"
#include "vcl-icd/merge/merged_context.hpp"

namespace vcl::merge {
namespace {

using namespace icd;

struct Run {
  std::optional<std::size_t> member;  // none if no device has them
  Range bytes;
};

/// Bytes that are scattered in columns or small pieces count as being on no device.
std::vector<Run> holders_of(const MergedContext& merged, const Store& store, Range bytes) {
  std::vector<Run> runs;
  const bool is_simple = store.directory.all_of(
      Box::of(bytes), [&](const Box& cell, const dataflow::Replicas* replicas) {
        const dataflow::Replica* replica =
            replicas != nullptr ? replicas->on_any_device() : nullptr;
        std::optional<std::size_t> member;
        for (std::size_t index = 0; replica != nullptr && index < merged.members.size(); ++index) {
          const auto& device = merged.members[index].physical;
          if (device == replica->allocation->device && !device->is_lost()) member = index;
        }
        if (runs.empty() || runs.back().member != member) runs.push_back({member, cell.hull()});
        runs.back().bytes.end = cell.end();
        return cell.contiguous() && runs.size() <= 4 * merged.members.size();
      });
  return is_simple ? runs : std::vector<Run>{{std::nullopt, bytes}};
}

/// Under `auto`, new bytes go to the first member, so that a program which is never split loses
/// nothing.
bool is_spread(const MergedContext& merged, Store& store) {
  return merged.slice_if_needed(store) || !merged.is_automatic;
}

/// The same, with a member for every run.
std::vector<Run> places_for(const MergedContext& merged, Store& store, Range bytes) {
  constexpr std::uint64_t large = std::uint64_t{1} << 20;
  const Weights weights = merged.of_living(store.is_sliced ? merged.by_memory() : merged.weights);
  const bool spreads = store.is_sliced || (!merged.is_automatic && store.size() >= large);
  const std::vector<Share> shares =
      spreads ? divide(store.size(), weights)
              : std::vector<Share>{{divide(1, weights).front().member, {0, store.size()}}};
  std::vector<Run> placed;
  for (const Run& run : holders_of(merged, store, bytes)) {
    if (run.member) placed.push_back(run);
    for (const auto& [member, units] : shares) {
      if (run.member || !units.overlaps(run.bytes)) continue;
      placed.push_back(
          {member, {std::max(units.begin, run.bytes.begin), std::min(units.end, run.bytes.end)}});
    }
  }
  return placed;
}

/// Calls `visit(piece, its counterpart in other)` for the pieces of `box` within `bytes`.
void for_each_piece_in(Range bytes, const Box& box, const Box& other, const auto& visit) {
  const std::uint64_t first = box.bytes_below(bytes.begin);
  box.for_each_piece(
      first, box.bytes_below(bytes.end) - first,
      [&](const Box& piece, std::uint64_t at) { visit(piece, other.piece(at, piece.size())); });
}

/// Notes the write. Returns whether it can simply run on the first member.
bool stays_at_home(const MergedContext& merged, const Portion& target) {
  Store& store = target.memory->store();
  store.written_at = runtime().moment;
  return target.memory->image() || (!is_spread(merged, store) && merged.is_at_home(store));
}

}  // namespace

bool distribute_write(MergedContext& merged, const WriteRequest& request, Submission& submission) {
  Store& store = request.to.memory->store();
  const Box& box = request.to.box;
  const bool is_sample = !merged.links.is_measured() && merged.links.is_idle() &&
                         box.size() >= LinkMeter::least_sample;
  const bool is_plain = stays_at_home(merged, request.to);
  if (store.shared() != nullptr || (is_plain && !is_sample)) return false;
  if (submission.postpone(SharedMemory::write_back_around(request.memory, request.host_box)))
    return true;

  std::vector<Crossing> crossings;
  for (const Run& run :
       is_plain ? std::vector<Run>{{0, box.hull()}} : holders_of(merged, store, box.hull())) {
    for_each_piece_in(
        run.bytes, box, request.host_box, [&](const Box& piece, const Box& host_piece) {
          const WriteRequest part{{request.to.memory, piece},
                                  request.memory,
                                  host_piece,
                                  request.host_owner,
                                  !run.member && is_spread(merged, store)};
          std::ranges::move(submission.delegate(run.member.value_or(0), part, is_sample).crossings,
                            std::back_inserter(crossings));
        });
  }
  if (is_sample) merged.links.sample(std::move(crossings));
  return true;
}

bool distribute_fill(MergedContext& merged, const DriverRequest& request, Submission& submission) {
  const Portion target{request.footprint.objects.front().memory,
                       request.footprint.accesses.front().box};
  if (!std::holds_alternative<Fill>(request.action) || stays_at_home(merged, target)) return false;
  if (!submission.settle(request.footprint)) return true;

  Fill fill = std::get<Fill>(request.action);
  const auto aligned = [&](std::uint64_t at) {
    return at - ((at - target.box.offset) % fill.pattern.size());
  };
  for (const auto& [member, bytes] :
       places_for(merged, target.memory->store(), target.box.hull())) {
    fill.target.box = Box::of({aligned(bytes.begin), aligned(bytes.end)});
    submission.delegate(
        *member,
        DriverRequest{request.name, fill, Footprint::writing({target.memory, fill.target.box})});
  }
  return true;
}

bool distribute_copy(MergedContext& merged, const CopyRequest& request, Submission& submission) {
  const Portion& from = request.from;
  const Portion& to = request.to;
  Store& source = from.memory->store();
  const bool is_source_at_home = !is_spread(merged, source) && merged.is_at_home(source);
  const bool is_target_at_home = stays_at_home(merged, to);
  if (from.memory->image() || to.memory->image() || (is_source_at_home && is_target_at_home))
    return false;
  if (!submission.settle(
          {{{from.memory}, {to.memory}}, {{0, from.box, true, false}, {1, to.box, false, true}}})) {
    return true;
  }

  // A sliced target may have no room on the source's member.
  const bool follows_target = to.memory->store().is_sliced && !source.is_sliced;
  const Portion& leader = follows_target ? to : from;
  const Portion& other = follows_target ? from : to;
  for (const Run& run : places_for(merged, leader.memory->store(), leader.box.hull())) {
    for_each_piece_in(
        run.bytes, leader.box, other.box, [&](const Box& piece, const Box& counterpart) {
          submission.delegate(*run.member,
                              CopyRequest{{from.memory, follows_target ? counterpart : piece},
                                          {to.memory, follows_target ? piece : counterpart}});
        });
  }
  return true;
}

}  // namespace vcl::merge
