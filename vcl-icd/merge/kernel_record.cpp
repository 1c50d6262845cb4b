#include "vcl-icd/merge/kernel_record.hpp"

#include "kernel-analysis/ranges/footprint.hpp"
#include "vcl-icd/merge/windows.hpp"

namespace vcl::merge {
namespace {

using icd::LaunchRequest;

/// Where the program leaves it to the driver, all parts get one size, so that a driver which
/// compiles for each size does so once. It divides the grid, and leaves groups enough to share out.
std::array<std::uint64_t, 3> choose_local_size(const LaunchRequest& request, std::size_t members) {
  constexpr std::uint64_t usual_size = 256;
  constexpr std::uint64_t deepest = 64;  // what every device allows in the third dimension
  constexpr std::uint64_t narrowest = 16;
  constexpr std::uint64_t groups_for_each = 4;
  const Launch& launch = request.launch;
  std::uint64_t room = std::clamp<std::uint64_t>(
      request.executable->built.kernels[launch.kernel].work_group_size, 1, usual_size);
  std::array<std::uint64_t, 3> local{1, 1, 1};
  for (std::size_t axis = 0; axis < launch.dimensions; ++axis) {
    // Where rows can be shared out, neighbours in a row are better kept together.
    const bool has_rows =
        axis == 0 && launch.global[1] * launch.global[2] >= groups_for_each * members;
    const std::uint64_t shareable = launch.global[axis] / (groups_for_each * members);
    const std::uint64_t most =
        std::min({room, axis == 2 ? deepest : room, std::max(shareable, has_rows ? narrowest : 1)});
    for (std::uint64_t size = 2; size <= most; ++size) {
      if (launch.global[axis] % size == 0) local[axis] = size;
    }
    room /= local[axis];
  }
  return local;
}

}  // namespace

KernelRecord::KernelRecord(const analysis::KernelSummary& kernel, std::size_t members)
    : summary(kernel), members_(members) {
  std::vector<analysis::NodeId> nodes;
  for (const analysis::Loop& loop : summary.loops) {
    nodes.insert(nodes.end(), loop.conditions.begin(), loop.conditions.end());
  }
  for (std::uint32_t index = 0; const bool is_used : analysis::parameters_behind(summary, nodes)) {
    if (is_used) loop_parameters_.push_back(index);
    ++index;
  }
  for (const analysis::Access& access : summary.accesses) {
    nodes.push_back(access.guard);
    nodes.insert(nodes.end(), access.address.begin(), access.address.end());
  }
  steers_access_ = analysis::parameters_behind(summary, nodes);
}

bool KernelRecord::has_last_size(const LaunchRequest& request) const {
  const auto sizes = [](const Launch& launch) {
    return std::tie(launch.dimensions, launch.offset, launch.global, launch.local);
  };
  const auto argument = [&](std::uint32_t index) -> auto& { return request.arguments[index]; };
  return size_class_ != nullptr && sizes(request.launch) == sizes(last_launch_) &&
         std::ranges::equal(loop_parameters_, last_loop_arguments_, {}, argument);
}

void KernelRecord::consider(const LaunchRequest& request) {
  if (has_last_size(request)) return;
  const Launch& launch = last_launch_ = request.launch;
  last_loop_arguments_.clear();
  for (const std::uint32_t index : loop_parameters_)
    last_loop_arguments_.push_back(request.arguments[index]);

  const analysis::Grid grid{
      launch.dimensions, launch.offset, launch.global,
      launch.local[0] != 0 ? launch.local : choose_local_size(request, members_)};
  if (std::exchange(grid_, grid) != grid) dimension.reset();
  work_ = analysis::estimate_work(summary, invocation_of(request));
  const auto [entry, is_new] = size_classes_.try_emplace(std::ilogb(work_) / 2);
  size_class_ = &entry->second;
  if (is_new && std::next(entry) != size_classes_.end()) {
    size_class_->meter.estimate_from(std::next(entry)->second.meter);
  }
}

/// Values that no access depends on are left out, so that more launches are equal.
analysis::Invocation KernelRecord::invocation_of(const LaunchRequest& request) const {
  analysis::Invocation invocation{grid_, std::vector<analysis::Argument>(request.arguments.size())};
  const auto& objects = request.footprint.objects;
  const auto store_of = [](const icd::Footprint::Object& object) {
    return &object.memory->store();
  };
  auto next = objects.begin();
  for (std::size_t index = 0; index < request.arguments.size(); ++index) {
    const auto* bytes = std::get_if<std::string>(&request.arguments[index]);
    if (bytes != nullptr && steers_access_[index]) invocation.arguments[index].value = *bytes;
    if (!std::holds_alternative<View>(request.arguments[index])) continue;
    const icd::Memory& memory = *next->memory;
    const auto first = std::ranges::find(objects, store_of(*next++), store_of);
    invocation.arguments[index].object = {static_cast<std::size_t>(first - objects.begin()),
                                          memory.whole(),
                                          memory.image() ? memory.image()->pixel_size : 0};
  }
  return invocation;
}

DivisionRef KernelRecord::divide(const LaunchRequest& request, std::uint8_t along,
                                 std::vector<Share> shares) {
  constexpr std::size_t kept = 6;
  Division wanted{invocation_of(request), along, std::move(shares)};
  const auto known = std::ranges::find_if(divisions_, [&](const DivisionRef& division) {
    return division->dimension == along && division->shares == wanted.shares &&
           division->invocation == wanted.invocation;
  });
  if (known != divisions_.end()) {
    divisions_.splice(divisions_.begin(), divisions_, known);
    return divisions_.front();
  }
  std::vector<analysis::Slab> slabs;
  slabs.reserve(wanted.shares.size());
  for (const Share& share : wanted.shares) slabs.push_back({along, share.units});
  wanted.split = analysis::split(summary, wanted.invocation, slabs);
  if (divisions_.size() == kept) divisions_.pop_back();
  return divisions_.emplace_front(std::make_shared<const Division>(std::move(wanted)));
}

std::optional<std::vector<icd::Footprint::Access>> exact_writes(
    const LaunchRequest& request, const analysis::KernelSummary* summary,
    std::shared_ptr<KernelRecord>& record) {
  if (summary == nullptr || !summary->opacity.empty() || !summary->pinning.empty()) return {};
  if ((summary->sees_groups && request.launch.local[0] == 0) || request.uses_pointers()) return {};
  if (!record) record = std::make_shared<KernelRecord>(*summary, 1);
  record->consider(request);
  const DivisionRef whole = record->divide(request, 0, {{0, {0, record->grid().groups(0)}}});
  if (!whole->split.refusal.empty()) return {};

  std::vector<icd::Footprint::Access> writes;
  for (std::size_t object = 0; const std::uint32_t parameter : parameters_of_objects(request)) {
    const auto& [read, updated, overwritten] = whole->split.parts.front().needs[parameter];
    for (const Box& box : updated) writes.push_back({object, box, true, true});
    for (const Box& box : overwritten) writes.push_back({object, box, false, true});
    ++object;
  }
  return writes;
}

}  // namespace vcl::merge
