#include "vcl-icd/core/suspects.hpp"

#include <algorithm>

#include "vcl-icd/core/mover.hpp"

namespace vcl::icd {
namespace {

plan::Range hull_of(plan::Range a, plan::Range b) {
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace

void Suspects::add(plan::Place place, plan::Range range, Suspicion suspicion, const StepRef& launch,
                   std::uint64_t moment) {
  Group& group = groups_.try_emplace({place, launch->lane, suspicion}, range).first->second;
  group.range = hull_of(group.range, range);
  // Of those that have ended, one stands for all.
  std::deque<Launch>& launches = group.launches;
  while (launches.size() > 1 && !launches[0].step->pending() && !launches[1].step->pending()) {
    launches.pop_front();
  }
  launches.push_back({launch, moment});
}

void Suspects::forget(plan::Place place) {
  std::erase_if(groups_, [&](const auto& entry) { return entry.first.place == place; });
}

std::optional<plan::Range> Suspects::strong_at(plan::Place place) const {
  std::optional<plan::Range> hull;
  for (const auto& [key, group] : groups_) {
    if (key.place != place || key.suspicion != Suspicion::strong) continue;
    hull = hull_of(hull.value_or(group.range), group.range);
  }
  return hull;
}

/// A launch that nothing orders before the command is not waited for, or kernels that share an
/// input would take turns.
bool Suspects::is_before(const Key& key, const Launch& launch, const Concern& concern) {
  return key.place == concern.place || !launch.step->pending() || launch.moment <= concern.horizon;
}

bool Suspects::touches(const Key& key, const Group& group, const Concern& concern) {
  if (key.suspicion < concern.least || !group.range.meets(concern.range) ||
      (key.place == concern.place && !concern.leaves)) {
    return false;
  }
  const auto before = [&](const Launch& launch) { return is_before(key, launch, concern); };
  return key.lane != QueueId::none ? before(group.launches.front())
                                   : std::ranges::any_of(group.launches, before);
}

bool Suspects::touch(const Concern& concern) const {
  return std::ranges::any_of(
      groups_, [&](const auto& entry) { return touches(entry.first, entry.second, concern); });
}

class Suspects::Check {
 public:
  Check(std::shared_ptr<Store> store, const Concern& concern) : store_(std::move(store)) {
    Issuer issuer({}, {});
    Mover mover(issuer);
    for (const auto& [key, group] : store_->suspects.groups_) {
      if (touches(key, group, concern)) start(mover, key, group, concern);
    }
  }

  plan::Range range{~std::uint64_t{0}, 0};
  std::vector<StepRef> steps;

  /// Where copies differ, the one that is most likely to have been written wins.
  void conclude() {
    std::ranges::sort(pairs_, std::greater(),
                      [](const Pair& pair) { return std::pair(pair.key.suspicion, pair.moment); });
    for (const Pair& pair : pairs_) {
      // If a node is lost, there is nothing but the flag to go by.
      if (pair.own.step->failed() || pair.twin.step->failed()) continue;
      if (*pair.own.digests == *pair.twin.digests) continue;
      const plan::Place place = pair.key.place;
      for (const auto& [part, twin] :
           store_->directory.twins_of(place, pair.range, runtime().lost())) {
        plan::Edges none;
        store_->directory.write(place, Box::linear(part.begin, part.size()), nullptr, none);
      }
    }
    auto& groups = store_->suspects.groups_;
    for (const auto& [key, checked] : checked_) {
      const auto found = groups.find(key);
      if (found == groups.end()) continue;
      std::erase_if(found->second.launches, [&moments = checked](const Launch& launch) {
        return std::ranges::binary_search(moments, launch.moment);
      });
      if (found->second.launches.empty()) groups.erase(found);
    }
  }

 private:
  struct Pair {
    Key key;
    std::uint64_t moment;
    plan::Range range;
    Digesting own;
    Digesting twin;
  };

  void start(Mover& mover, const Key& key, const Group& group, const Concern& concern) {
    range = hull_of(range, group.range);
    plan::Edges edges;
    std::vector<std::uint64_t>& moments = checked_[key];
    for (const Launch& launch : group.launches) {
      if (!is_before(key, launch, concern)) continue;
      moments.push_back(launch.moment);
      if (key.lane != QueueId::none) edges = {};
      edges.follow(launch.step);
    }
    for (const auto& [part, twin] :
         store_->directory.twins_of(key.place, group.range, runtime().lost())) {
      if (!twin) continue;
      const Box box = Box::linear(part.begin, part.size());
      Digesting& known = twins_[{*twin, box}];
      if (!known.step) known = mover.digest({store_.get(), *twin, box});
      pairs_.push_back(
          {key, moments.back(), part, mover.digest({store_.get(), key.place, box}, edges), known});
      steps.insert(steps.end(), {pairs_.back().own.step, known.step});
    }
  }

  const std::shared_ptr<Store> store_;
  std::map<Key, std::vector<std::uint64_t>> checked_;  // the launches' moments, ascending
  std::map<std::pair<plan::Place, Box>, Digesting> twins_;
  std::vector<Pair> pairs_;
};

StepRef Suspects::check(const std::shared_ptr<Store>& store, const Concern& concern) {
  const auto check = std::make_shared<Check>(store, concern);
  auto done = std::make_shared<Step>(SiteId::client);
  store->add_comparison(check->range, done);
  after(all_of(check->steps), [check, done] {
    check->conclude();
    done->seal();
  });
  return done;
}

}  // namespace vcl::icd
