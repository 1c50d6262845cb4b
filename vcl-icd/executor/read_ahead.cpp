#include "vcl-icd/executor/read_ahead.hpp"

#include "vcl-icd/executor/executor.hpp"

namespace vcl::icd {
namespace {

constexpr std::uint64_t read_ahead_block = inline_limit;
constexpr std::uint64_t longest_kept_read = std::uint64_t{1} << 20;
constexpr std::uint64_t most_kept_bytes = std::uint64_t{16} << 20;  // of one store

constexpr unsigned most_misses_of_store = 4;
constexpr unsigned most_misses_of_queue = 16;

/// An image's transfers are of whole pixels, so it is taken whole or not widened.
Box around(const Store& store, const Box& box, Range object) {
  if (store.image()) return store.size() <= read_ahead_block ? store.whole() : box;
  const std::uint64_t begin = box.offset - ((box.offset - object.begin) % read_ahead_block);
  const std::uint64_t end = std::min(begin + read_ahead_block, object.end);
  return box.end() <= end ? Box::of({begin, end}) : box;
}

/// Whether the bytes can come in one transfer that waits and fails just as a read of any one would.
bool share_their_fate(const std::vector<dataflow::Gap>& gaps) {
  if (gaps.size() != 1) return false;
  const dataflow::Gap& gap = gaps.front();
  return !gap.allocation->on_host() && !gap.allocation->device->is_lost() &&
         gap.allocation->hazards.has_one_writer(gap.view.locate(gap.box));
}

}  // namespace

void ReadAhead::fetch(Executor& executor, Store& store, const Box& box, Range object,
                      const PhysicalDevice& near, Misses& of_queue) {
  if (box.hull().size() > longest_kept_read) return;
  if (latest_.overlaps(box.hull())) misses_ = of_queue = {};
  if (store.directory.host_bytes() > 0 && executor.missing_on_host(store, box).empty()) return;

  const Box wanted = around(store, box, object);
  latest_ = wanted.hull();
  misses_.count = std::min(misses_.count, most_misses_of_store) + 1;
  of_queue.count = std::min(of_queue.count, most_misses_of_queue) + 1;
  if (misses_.count > most_misses_of_store || of_queue.count > most_misses_of_queue) return;

  // A second copy would make each suspected launch cost a comparison.
  if (store.is_seen_by_program() || !store.suspects.empty() ||
      store.directory.host_bytes() >= most_kept_bytes ||
      !share_their_fate(executor.missing_on_host(store, wanted)) ||
      attempt([&] { store.host_memory(); }).failed()) {
    return;
  }
  executor.fetch_to_host(store, wanted, &near);
}

}  // namespace vcl::icd
