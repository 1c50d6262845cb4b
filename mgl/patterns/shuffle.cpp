#include "mgl/patterns/shuffle.hpp"

#include <fmt/core.h>
#include <mgl/context.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace MGL::patterns {
namespace {

// Fewer pairs are not worth a task, and transfers, of their own.
constexpr std::size_t least_per_reducer = 16384;

/// Plain pairs in which no key occurs twice, in parts that are ranges of the keys' hashes.
struct Reduced {
  PairBuffer pairs;
  std::vector<std::size_t> bounds{};  ///< Where each part starts, and the last ends.

  [[nodiscard]] PairRange range(std::size_t first_part, std::size_t end_part) const {
    return {&pairs, bounds[first_part], bounds[end_part] - bounds[first_part]};
  }
};

void await_bounds(TaskBag& bag, std::vector<Reduced>& all, std::size_t parts) {
  finish_all(bag);
  for (Reduced& each : all) {
    each.bounds = {0};
    for (const std::size_t count : each.pairs.read_counts(parts)) {
      each.bounds.push_back(each.bounds.back() + count);
    }
  }
}

// Enough to give each device one, and for each to fit a buffer with room to spare.
std::size_t parts_for(const Pipeline& pipeline, std::size_t pairs) {
  const std::size_t combined = pipeline.combined_before != 0 ? pipeline.combined_before : pairs;
  const std::size_t wanted = std::max(std::min(pipeline.devices, combined / least_per_reducer),
                                      2 * pairs / pipeline.most_pairs + 1);
  return std::min(wanted, PairBuffer::most_parts);
}

/// One result for each device, or several if its logs do not fit one buffer.
std::vector<Reduced> combine(const Pipeline& pipeline, std::vector<Mapped> mapped,
                             std::size_t parts) {
  std::ranges::sort(mapped, {}, &Mapped::device);
  TaskBag bag;
  std::vector<Reduced> results;
  for (auto next = mapped.begin(); next != mapped.end();) {
    const std::size_t device = next->device;
    std::vector<PairBuffer> logs;
    std::size_t pairs = 0;
    do {
      logs.push_back(next->log);
      pairs += next->pairs;
      ++next;
    } while (next != mapped.end() && next->device == device &&
             pairs + next->pairs <= pipeline.most_pairs);

    const PairBuffer result(PairBuffer::Kind::plain, pipeline.size, pairs);
    TaskOptions options = pipeline.options_for("combine");
    options.prefer = {.device = static_cast<int>(device)};
    bag.Add(pipeline.program.combine(logs, result, parts).SetOptions(std::move(options)),
            {result.counts(parts)});
    results.push_back({result});
  }
  await_bounds(bag, results, parts);
  return results;
}

/// Gives each reducer one part of every result, or several parts if they are small.
std::vector<Reduced> reduce_across(const Pipeline& pipeline, const std::vector<Reduced>& combined,
                                   std::size_t parts) {
  const auto pairs_in = [&](std::size_t first, std::size_t end) {
    std::size_t pairs = 0;
    for (const Reduced& each : combined) pairs += each.range(first, end).count;
    return pairs;
  };
  TaskBag bag;
  std::vector<Reduced> results;
  for (std::size_t first = 0, end = 0; first < parts; first = end) {
    end = first + 1;
    while (end < parts && pairs_in(first, end) < least_per_reducer &&
           pairs_in(first, end + 1) <= pipeline.most_pairs) {
      ++end;
    }
    std::vector<PairRange> ranges;
    for (const Reduced& each : combined) {
      if (const PairRange range = each.range(first, end); range.count != 0) ranges.push_back(range);
    }
    if (ranges.empty()) continue;
    const PairBuffer result(PairBuffer::Kind::plain, pipeline.size, pairs_in(first, end));
    bag.Add(pipeline.program.reduce(ranges, result).SetOptions(pipeline.options_for("reduce")),
            {result.counts(1)});
    results.push_back({result});
  }
  await_bounds(bag, results, 1);
  return results;
}

void append_bytes(std::vector<std::byte>& to, const Buffer& from) {
  to.resize(to.size() + from.GetSize());
  from.ReadBytes(to.data() + to.size() - from.GetSize(), 0, from.GetSize());
}

detail::UntypedMapReduce::Pairs gather(const std::vector<Reduced>& results) {
  for (const Reduced& each : results) {
    (void)each.pairs.keys(0, each.bounds.back()).SyncAsync();
    (void)each.pairs.values(0, each.bounds.back()).SyncAsync();
  }
  detail::UntypedMapReduce::Pairs pairs;
  for (const Reduced& each : results) {
    append_bytes(pairs.keys, each.pairs.keys(0, each.bounds.back()));
    append_bytes(pairs.values, each.pairs.values(0, each.bounds.back()));
  }
  return pairs;
}

}  // namespace

TaskOptions Pipeline::options_for(const char* phase) const {
  TaskOptions named = options;
  named.name = options.name.empty() ? phase : fmt::format("{}: {}", options.name, phase);
  return named;
}

void finish_all(TaskBag& bag) {
  const auto failures = bag.Finish();
  if (!failures.empty()) throw Error(failures.front().error.value());
}

detail::UntypedMapReduce::Pairs shuffle(const Pipeline& pipeline, std::vector<Mapped> mapped,
                                        MapReduceReport& report) {
  std::erase_if(mapped, [](const Mapped& each) { return each.pairs == 0; });
  for (const Mapped& each : mapped) report.mapped_pairs += each.pairs;
  const std::size_t parts = parts_for(pipeline, report.mapped_pairs);

  // A lost node's pairs are made again in another order, and would not match the keys or values
  // that had already left it. A log is always used whole, so it is enough to start over from those.
  for (;;) {
    const std::uint64_t recoveries = Context::GetStatistics().recoveries;
    const std::vector<Reduced> combined = combine(pipeline, mapped, parts);
    report.combined_pairs = 0;
    for (const Reduced& each : combined) report.combined_pairs += each.bounds.back();
    const bool spread = combined.size() > 1;
    const std::vector<Reduced> reduced =
        spread ? reduce_across(pipeline, combined, parts) : combined;
    report.reducers = spread ? reduced.size() : 0;
    auto pairs = gather(reduced);
    if (Context::GetStatistics().recoveries == recoveries) return pairs;
  }
}

}  // namespace MGL::patterns
