#include "vcl-icd/merge/merged_context.hpp"

#include "vcl-icd/merge/calibration.hpp"
#include "vcl-icd/merge/helper_kernels.hpp"
#include "vcl-wire/protocol/overloaded.hpp"

namespace vcl::merge {

using namespace icd;

Context& open_context(const DeviceList& devices, const std::function<Context&()>& open) {
  if (!devices.front()->is_merged()) return open();
  rank_members(*devices.front());
  Context& context = open();
  context.distributor = std::make_unique<MergedContext>(context);
  return context;
}

MergedContext::MergedContext(Context& owner)
    : context(owner), members(owner.bindings().front()->members) {
  follow_binding();
}

void MergedContext::follow_binding() {
  weights.clear();
  for (const Member& member : members) weights.push_back(member.device->speed);
  least_latency_ = 0;
}

bool MergedContext::distribute(const Request& request, Submission& submission) {
  // Where each part of a buffer will be wanted is not known until a launch says so.
  const auto ignores = [&](const MigrateRequest& migration) {
    return (migration.flags & CL_MIGRATE_MEM_OBJECT_HOST) == 0 &&
           std::ranges::any_of(migration.portions, [&](const Portion& portion) {
             Store& store = portion.memory->store();
             return !is_automatic || slice_if_needed(store) || !is_at_home(store);
           });
  };
  // Only the first member has the addresses of pointers.
  bool has_pointers = false;
  if (!std::holds_alternative<LaunchRequest>(request)) {
    for_each_access(request, [&](const Store& store, const Box&, bool, bool) {
      has_pointers |= store.block() != nullptr;
    });
  }
  if (has_pointers) return false;
  return std::visit(Overloaded{[&](const LaunchRequest& each) {
                                 return !each.empty() && distribute_launch(*this, each, submission);
                               },
                               [&](const WriteRequest& each) {
                                 return !each.empty() && distribute_write(*this, each, submission);
                               },
                               [&](const DriverRequest& each) {
                                 return !each.empty() && distribute_fill(*this, each, submission);
                               },
                               [&](const CopyRequest& each) {
                                 return !each.empty() && distribute_copy(*this, each, submission);
                               },
                               ignores, [](const auto& /*other*/) { return false; }},
                    request);
}

bool MergedContext::wait_for(const StepRef& step, Submission& submission) const {
  if (!step || !step->pending()) return false;
  context.note_obstacle(step);
  return submission.postpone(step);
}

bool MergedContext::slice_if_needed(Store& store) const {
  constexpr std::uint64_t small_part = 64;
  const PhysicalDevice& home = *members.front().physical;
  const bool is_crowded =
      context.memory_bytes > home.capacity && store.size() >= home.capacity / small_part;
  if (!store.image() && !store.block() && (is_crowded || store.size() > home.largest_allocation))
    store.is_sliced = true;
  return store.is_sliced;
}

bool MergedContext::is_at_home(const Store& store) const {
  return store.allocations.size() == store.allocations.count(members.front().physical.get());
}

Weights MergedContext::of_living(Weights all) const {
  for (std::size_t member = 0; member < all.size(); ++member) {
    if (members[member].physical->is_lost()) all[member] = 0;
  }
  // With none left, commands fail as they do on any lost device.
  if (std::ranges::max(all) == 0) all.front() = 1;
  return all;
}

Weights MergedContext::by_memory() const {
  Weights sizes;
  for (const Member& member : members)
    sizes.push_back(static_cast<double>(member.physical->capacity));
  return sizes;
}

// A node's own figure ages, and rises while its link is busy with the parts' messages.
double MergedContext::latency() {
  std::int64_t longest = 0;
  for (const Member& member : members)
    longest = std::max(longest, member.device->node().round_trip.get());
  least_latency_ = least_latency_ == 0 ? longest : std::min(least_latency_, longest);
  return static_cast<double>(least_latency_);
}

const OwnProgram& MergedContext::reconciling_program() {
  if (!reconciling_)
    reconciling_ = OwnProgram::start(context.bindings().front(), reconciling_source);
  return *reconciling_;
}

}  // namespace vcl::merge
