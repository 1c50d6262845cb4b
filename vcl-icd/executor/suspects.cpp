#include "vcl-icd/executor/suspects.hpp"

#include <algorithm>

#include "vcl-icd/executor/executor.hpp"

namespace vcl::icd {
namespace {

/// What `memory` holds of `box`, each part with another sound copy if there is one: the host's, or
/// else the oldest.
std::vector<dataflow::Gap> twins_of(const dataflow::Allocation& memory, const Box& box) {
  dataflow::GapList parts;
  memory.buffer.directory.for_each(box, [&](const Box& cell, const dataflow::Replicas& replicas) {
    bool is_here = false;
    dataflow::Allocation* twin = nullptr;
    for (const dataflow::Replica& replica : replicas.list) {
      if (!replica.is_sound()) continue;
      if (replica.allocation == &memory) {
        is_here = true;
      } else if (twin == nullptr || replica.on_host()) {
        twin = replica.allocation;
      }
    }
    if (is_here) parts.add({cell, twin});
  });
  return std::move(parts).finish(box, memory.buffer.directory.pitch());
}

}  // namespace

void Suspects::add(dataflow::Allocation& memory, Range range, Suspicion suspicion,
                   const StepRef& launch, std::uint64_t moment) {
  if (suspicion == Suspicion::strong) memory.unverified = memory.unverified.hull(range);
  Group& group = groups_[{memory.id, memory.device.get(), launch->lane, suspicion}];
  group.range = group.range.hull(range);
  // Of those that have ended, one stands for all.
  std::deque<Launch>& launches = group.launches;
  while (launches.size() > 1 && !launches[0].step->pending() && !launches[1].step->pending()) {
    launches.pop_front();
  }
  launches.push_back({launch, moment});
}

void Suspects::forget(dataflow::AllocationId allocation) {
  std::erase_if(groups_, [&](const auto& entry) { return entry.first.allocation == allocation; });
}

/// The launches at `moments`, which ascend, have been checked.
void Suspects::clear(const Key& key, const std::vector<std::uint64_t>& moments) {
  const auto found = groups_.find(key);
  if (found == groups_.end()) return;
  std::erase_if(found->second.launches, [&](const Launch& launch) {
    return std::ranges::binary_search(moments, launch.moment);
  });
  if (!found->second.launches.empty()) return;
  groups_.erase(found);
  Range& unverified = runtime().residency.find(key.allocation)->unverified = {};
  for (const auto& [other, group] : groups_) {
    if (other.allocation != key.allocation || other.suspicion != Suspicion::strong) continue;
    unverified = unverified.hull(group.range);
  }
}

/// A launch that nothing orders before the command is not waited for, or kernels that share an
/// input would run one after another.
bool Suspects::is_before(const Key& key, const Launch& launch, const Concern& concern) {
  return key.device == concern.device || !launch.step->pending() ||
         launch.moment <= concern.horizon;
}

bool Suspects::touches(const Key& key, const Group& group, const Concern& concern) {
  if (key.suspicion < concern.least || !group.range.overlaps(concern.range) ||
      key.allocation == concern.used_in) {
    return false;
  }
  const auto before = [&](const Launch& launch) { return is_before(key, launch, concern); };
  return key.lane != Lane::none ? before(group.launches.front())
                                : std::ranges::any_of(group.launches, before);
}

bool Suspects::touch(const Concern& concern) const {
  return std::ranges::any_of(
      groups_, [&](const auto& entry) { return touches(entry.first, entry.second, concern); });
}

class Suspects::Check {
 public:
  Check(std::shared_ptr<Store> store, const Concern& concern) : store_(std::move(store)) {
    Executor executor;
    for (const auto& [key, group] : store_->suspects.groups_) {
      if (touches(key, group, concern)) start(executor, key, group, concern);
    }
  }

  Range range;
  std::vector<StepRef> steps;

  /// Where copies differ, the one that is most likely to have been written wins.
  void conclude() {
    std::ranges::sort(pairs_, std::greater(),
                      [](const Pair& pair) { return std::pair(pair.key.suspicion, pair.moment); });
    for (const Pair& pair : pairs_) {
      // If a node is lost, there is nothing but the flag to go by.
      if (pair.own.step->failed() || pair.twin.step->failed()) continue;
      dataflow::Allocation* memory = runtime().residency.find(pair.key.allocation);
      if (memory == nullptr || *pair.own.digests == *pair.twin.digests) continue;
      for (const dataflow::Gap& part : twins_of(*memory, pair.box)) {
        store_->directory.claim(*memory, {part.box, memory->plain_view()});
      }
    }
    for (const auto& [key, moments] : checked_) store_->suspects.clear(key, moments);
  }

 private:
  struct Pair {
    Key key;
    std::uint64_t moment;
    Box box;
    Digesting own;
    Digesting twin;
  };

  void start(Executor& executor, const Key& key, const Group& group, const Concern& concern) {
    range = range.hull(group.range);
    Dependencies dependencies;
    std::vector<std::uint64_t>& moments = checked_[key];
    for (const Launch& launch : group.launches) {
      if (!is_before(key, launch, concern)) continue;
      moments.push_back(launch.moment);
      if (key.lane != Lane::none) dependencies = {};
      dependencies.follow(launch.step);
    }
    dataflow::Allocation& memory = *runtime().residency.find(key.allocation);
    for (const dataflow::Gap& part : twins_of(memory, Box::of(group.range))) {
      // The only copy is the newest. But a transfer would not wait for what counts as a reader.
      if (part.allocation == nullptr) {
        std::ranges::transform(dependencies.after, std::back_inserter(steps), &Step::of);
        continue;
      }
      Digesting& known = twins_[{part.allocation->id, part.box}];
      if (!known.step) known = executor.digest(*part.allocation, part.box);
      pairs_.push_back(
          {key, moments.back(), part.box, executor.digest(memory, part.box, dependencies), known});
      steps.insert(steps.end(), {pairs_.back().own.step, known.step});
    }
  }

  const std::shared_ptr<Store> store_;
  std::map<Key, std::vector<std::uint64_t>> checked_;  // the launches' moments, ascending
  std::map<std::pair<dataflow::AllocationId, Box>, Digesting> twins_;
  std::vector<Pair> pairs_;
};

StepRef Suspects::check(Store& store, const Concern& concern) {
  const auto check = std::make_shared<Check>(store.share(), concern);
  auto done = std::make_shared<Step>(SiteId::client);
  store.add_comparison(check->range, done);
  after(all_of(check->steps), [check, done] {
    check->conclude();
    done->seal();
  });
  return done;
}

}  // namespace vcl::icd
