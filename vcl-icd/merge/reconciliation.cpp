// Where parts contend for bytes of a buffer, each works on a copy. The buffer stays as it was until
// all are planned, and the copies are then brought into it, on the members that made them.
#include "common/descriptor.hpp"
#include "vcl-icd/merge/helper_kernels.hpp"
#include "vcl-icd/merge/parts.hpp"

namespace vcl::merge {

using namespace icd;
using analysis::Contention;
using analysis::Effect;

/// Bytes that were never written differ from device to device, and would pass for changes.
void Parts::define_old_bytes(const Contention& contention) const {
  if (contention.effect != Effect::write) return;
  Store& store = memory(contention.buffer)->store();
  for (const Range changed : contention.changed) {
    std::vector<Box> unwritten;
    std::ignore =
        store.directory.all_of(Box::of(changed), [&](const Box& cell, const auto* replicas) {
          if (replicas == nullptr) unwritten.push_back(cell);
          return true;
        });
    if (!unwritten.empty()) store.host_memory();
    for (const Box& cell : unwritten) store.claim_for_host(cell);
  }
}

void Parts::make_copies(std::size_t part, bool is_rehearsal) {
  const std::size_t member = division_->shares[part].member;
  const std::vector<Contention>& contentions = division_->split.contentions;
  const auto need_of = [&](std::size_t object) -> auto& {
    return division_->split.parts[part].needs[parameters_[object]];
  };
  Copies& copies = copies_[part];
  for (std::size_t object = 0; object < parameters_.size(); ++object) {
    const std::size_t buffer = buffer_of(object);
    const bool is_contended = std::ranges::count(contentions, buffer, &Contention::buffer) > 0;
    if (copies.contains(buffer) || !(is_rehearsal ? need_of(object).writes() : is_contended))
      continue;
    const Store& store = memory(object)->store();
    (copies[buffer] = make_scratch(merged_.context, store.size()))->store().is_sliced =
        store.is_sliced;
  }

  std::set<std::pair<std::size_t, Box>> copied;
  for (std::size_t object = 0; object < parameters_.size(); ++object) {
    const std::size_t buffer = buffer_of(object);
    const Range needed = windows_[part].needed[object];
    const bool starts_afresh = std::ranges::any_of(contentions, [&](const Contention& each) {
      return each.buffer == buffer && each.effect != Effect::write &&
             each.changed[part].contains(needed);
    });
    if (!copies.contains(buffer) || starts_afresh ||
        !copied.emplace(buffer, Box::of(needed)).second)
      continue;
    delegate(member,
             CopyRequest{{memory(object), Box::of(needed)}, {copies[buffer], Box::of(needed)}});
  }
  for (const Contention& each : contentions) {
    if (each.effect == Effect::write) continue;
    const Portion counters{copies[each.buffer], Box::of(each.changed[part])};
    const Fill identity{{.box = counters.box}, identity_of(each.effect, each.element_size)};
    delegate(member, DriverRequest{"fill", identity, Footprint::writing(counters)});
  }
}

// A long run that many parts have changed is shared out among them, as in a reduce-scatter.
void Parts::reconcile(const Contention& contention) {
  constexpr std::uint64_t least_slice = std::uint64_t{256} << 10;
  std::set<std::uint64_t> ends;
  for (const Range changed : contention.changed) ends.insert({changed.begin, changed.end});
  for (std::uint64_t begin = 0; const std::uint64_t end : ends) {
    const Range run{std::exchange(begin, end), end};
    std::vector<std::size_t> parts;
    for (std::size_t part = 0; part < contention.changed.size(); ++part) {
      if (!run.empty() && contention.changed[part].contains(run)) parts.push_back(part);
    }
    if (parts.empty()) continue;
    const std::uint64_t size = contention.element_size;
    const Weights equal(std::clamp<std::uint64_t>(run.size() / least_slice, 1, parts.size()), 1);
    for (const auto& [taker, elements] : divide(run.size() / size, equal)) {
      reconcile_on(division_->shares[parts[taker]].member, contention,
                   {run.begin + (elements.begin * size), run.begin + (elements.end * size)}, parts);
    }
  }
}

void Parts::reconcile_on(std::size_t owner, const Contention& contention, Range bytes,
                         const std::vector<std::size_t>& parts) {
  const Box box = Box::of(bytes);
  const std::shared_ptr<Memory>& target = memory(contention.buffer);
  const bool merges = contention.effect == Effect::write;
  if (merges && parts.size() == 1) {
    delegate(owner,
             CopyRequest{{copies_[parts.front()].at(contention.buffer), box}, {target, box}});
    return;
  }
  const std::shared_ptr<Memory> old =
      make_scratch(merged_.context, merges ? bytes.size() : contention.element_size);
  if (merges) delegate(owner, CopyRequest{{target, box}, {old, old->whole()}});

  const PhysicalDevice& device = *merged_.members[owner].physical;
  const std::shared_ptr<Executable>& helpers = merged_.reconciling_program().result.executable;
  const std::uint64_t size = contention.element_size;
  const std::uint32_t kernel =
      helpers->find_kernel(fmt::format("{}_{}", operation_name(contention.effect), size)).value();
  const std::uint64_t count = bytes.size() / size;
  const std::uint64_t group =
      std::min<std::uint64_t>(64, helpers->built.kernels[kernel].work_group_size);
  const Launch launch{.kernel = kernel,
                      .global = {(count + group - 1) / group * group, 1, 1},
                      .local = {group, 1, 1}};
  for (const std::size_t part : parts) {
    const std::shared_ptr<Memory>& copy = copies_[part].at(contention.buffer);
    const Range to = target->store().window_for(device, bytes);
    const Range from = dataflow::Planner::window_around(copy->store(), device, bytes, 0);
    const std::array<cl_ulong, 4> at{(bytes.begin - to.begin) / size,
                                     (bytes.begin - from.begin) / size, 0, count};
    const Footprint footprint{
        {{target, to, true},
         {copy, from, true},
         {old, old->store().window_for(device, old->span()), true}},
        {{0, box, true, true}, {1, box, true, false}, {2, old->whole(), true, false}}};
    delegate(owner,
             LaunchRequest{
                 helpers, launch, {View{}, View{}, View{}, std::string(bytes_of(at))}, footprint});
  }
}

}  // namespace vcl::merge
