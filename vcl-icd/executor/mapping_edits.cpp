#include "vcl-icd/executor/mapping_edits.hpp"

#include <algorithm>

#include "vcl-icd/executor/executor.hpp"

namespace vcl::icd {
namespace {

/// After a mapping that was mostly rewritten, so many are taken to be the same.
constexpr unsigned maps_between_comparisons = 7;

/// So many unchanged blocks cost less to send than one more transfer does.
constexpr std::size_t bridged_blocks = 4;

bool is_on_any_device(const Store& store, const Box& box) {
  return !store.directory.all_of(box, [](const Box&, const dataflow::Replicas* replicas) {
    return replicas == nullptr || replicas->on_any_device() == nullptr;
  });
}

std::vector<bool> blocks_to_send(const Digests& before, const Digests& after) {
  std::vector<bool> sent(before.size());
  std::optional<std::size_t> last;
  for (std::size_t block = 0; block < sent.size(); ++block) {
    if (before[block] == after[block]) continue;
    const bool bridges = last && block - *last <= bridged_blocks + 1;
    for (std::size_t each = bridges ? *last : block; each <= block; ++each) sent[each] = true;
    last = block;
  }
  return sent;
}

}  // namespace

StepRef MappingEdits::begin(Store& store, const Box& box) {
  if (box.size() <= inline_limit || !is_on_any_device(store, box)) return nullptr;
  if (store.maps_until_comparison > 0) {
    --store.maps_until_comparison;
    return nullptr;
  }
  uploads_ = store.uploads;
  before_ = Executor().digest(store.host, box.simplified());
  return before_.step;
}

StepRef MappingEdits::claim(Store& store, const Box& box) {
  // A device that took bytes meanwhile may have caught an edit which the program then undid.
  const auto is_comparable = [&](const Digesting& digesting) {
    return digesting.step && digesting.step->status == CL_COMPLETE && uploads_ == store.uploads;
  };
  if (is_comparable(before_) && !after_.step) {
    after_ = Executor().digest(store.host, box.simplified());
  }
  if (after_.step && after_.step->pending()) return after_.step;
  if (!is_comparable(after_)) {
    store.claim_for_host(box);
    return nullptr;
  }

  const std::vector<bool> sent = blocks_to_send(*before_.digests, *after_.digests);
  if (2 * std::ranges::count(sent, true) > std::ssize(sent)) {
    store.maps_until_comparison = maps_between_comparisons;
  }
  for (const Box& part : blocks_where(box.simplified(), [&](auto block) { return sent[block]; })) {
    store.claim_for_host(part);
  }
  return nullptr;
}

}  // namespace vcl::icd
