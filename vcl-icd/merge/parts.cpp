#include "vcl-icd/merge/parts.hpp"

#include "common/descriptor.hpp"
#include "vcl-icd/objects/analysis.hpp"

namespace vcl::merge {

using namespace icd;

// With a global offset and whole buffers, most kernels run in parts as they are.
Parts::Parts(MergedContext& merged, const LaunchRequest& request, const KernelRecord& record,
             DivisionRef division)
    : merged_(merged),
      request_(request),
      division_(std::move(division)),
      parameters_(parameters_of_objects(request)),
      grid_queries_(record.summary.grid_queries),
      global_size_(request.launch.global) {
  const std::vector<Share>& shares = division_->shares;
  const bool is_whole = shares.front().units.size() == record.grid().groups(division_->dimension);
  needs_rewriting_ = !is_whole && (grid_queries_ >> division_->dimension & 1U) != 0;
  for (std::size_t part = 0; part < shares.size(); ++part) {
    const PhysicalDevice& device = *merged.members[shares[part].member].physical;
    const Windows& windows = windows_.emplace_back(windows_of(request, *division_, part, device));
    for (std::size_t object = 0; object < parameters_.size(); ++object) {
      const Store& store = memory(object)->store();
      needs_rewriting_ |= store.is_sliced || windows.held[object].size() != store.size();
    }
  }
}

std::optional<std::size_t> Parts::misfit() const {
  const auto found =
      std::ranges::find_if(windows_, [](auto& each) { return each.misfit.has_value(); });
  return found != windows_.end() ? std::optional(found - windows_.begin()) : std::nullopt;
}

StepRef Parts::build_programs() const {
  std::vector<StepRef> builds;
  if (needs_rewriting_) builds.push_back(request_.executable->analysis->program_for_parts().built);
  if (is_contended()) builds.push_back(merged_.reconciling_program().built);
  const auto pending = std::ranges::find_if(builds, &Step::pending);
  return pending != builds.end() ? *pending : nullptr;
}

const std::shared_ptr<Executable>& Parts::executable() const {
  return needs_rewriting_ ? request_.executable->analysis->program_for_parts().result.executable
                          : request_.executable;
}

std::string Parts::why_unbuilt() const {
  const KernelFacts& kernel = request_.executable->built.kernels[request_.launch.kernel];
  const auto& [x, y, z] = division_->invocation.grid.local;
  const std::size_t added =
      1 + std::ranges::count(kernel.parameters, ParameterKind::buffer, &ParameterFacts::kind);
  for (const auto& [member, groups] : division_->shares) {
    const PhysicalDevice& device = *merged_.members[member].physical;
    if (is_contended()) {
      const auto& helpers = merged_.reconciling_program().result.executable;
      if (!helpers || helpers->on(device) == nullptr)
        return "a node cannot build the kernels that merge results";
    }
    if (!needs_rewriting_) continue;
    const std::shared_ptr<Executable>& rewritten = executable();
    const bool is_built = rewritten && rewritten->on(device) != nullptr;
    const auto index = is_built ? rewritten->find_kernel(kernel.name) : std::nullopt;
    if (!index ||
        rewritten->built.kernels[*index].parameters.size() != kernel.parameters.size() + added) {
      return "a node cannot build it as rewritten to run in parts";
    }
    if (x * y * z > std::max(rewritten->built.kernels[*index].work_group_size,
                             merged_.members[member].device->limits().unreported_group_size)) {
      return "its work-groups are too large once it is rewritten to run in parts";
    }
  }
  return "";
}

std::uint64_t Parts::narrow(std::uint64_t wanted) {
  const analysis::Grid& grid = division_->invocation.grid;
  std::uint64_t left = grid.group_count() / grid.groups(division_->dimension) *
                       division_->shares.front().units.size();
  for (std::size_t axis = grid.dimensions; axis-- > 0;) {
    const bool would_tell = !needs_rewriting_ && (grid_queries_ >> axis & 1U) != 0;
    if (axis == division_->dimension || would_tell) continue;
    const std::uint64_t others = left / grid.groups(axis);
    const std::uint64_t kept = std::min(grid.groups(axis), (wanted + others - 1) / others);
    global_size_[axis] = std::min(grid.global[axis], kept * grid.local[axis]);
    left = others * kept;
  }
  return left;
}

StepRef Parts::delegate(std::size_t member, const Request& request, bool is_timed) {
  Submission::Delegated done = submission_->delegate(member, request, is_timed);
  std::ranges::move(done.crossings, std::back_inserter(outcome_.crossings));
  return done.last;
}

Parts::Outcome Parts::run(Submission& submission, bool is_timed, bool is_rehearsal) {
  const auto& [refusal, parts, contentions] = division_->split;
  submission_ = &submission;
  copies_.resize(parts.size());
  for (const analysis::Contention& contention : contentions) define_old_bytes(contention);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    if (is_rehearsal || is_contended()) make_copies(part, is_rehearsal);
    outcome_.launches.push_back(
        delegate(division_->shares[part].member, launch_of(part), is_timed));
  }
  for (const analysis::Contention& contention : contentions) reconcile(contention);
  copies_.clear();
  return std::move(outcome_);
}

Footprint::Object Parts::object_of(std::size_t part, std::size_t object) const {
  const Windows& windows = windows_[part];
  const std::shared_ptr<Memory>& given = memory(object);
  const auto copy = copies_[part].find(buffer_of(object));
  const bool is_window = needs_rewriting_ && !given->image();
  if (copy == copies_[part].end()) return {given, windows.held[object], is_window};

  const PhysicalDevice& device = *merged_.members[division_->shares[part].member].physical;
  const Range window = copy->second->store().window_for(device, windows.needed[object]);
  if (is_window || given->parent() == nullptr) return {copy->second, window, is_window};
  return {std::make_shared<Memory>(*copy->second,
                                   Memory::Description{CL_MEM_READ_WRITE, {}, given->size()},
                                   given->offset()),
          window};
}

LaunchRequest Parts::launch_of(std::size_t part) const {
  const Range groups = division_->shares[part].units;
  const std::string& name = request_.executable->built.kernels[request_.launch.kernel].name;
  LaunchRequest result{executable(), request_.launch, request_.arguments};
  result.launch.kernel = result.executable->find_kernel(name).value();

  const analysis::Grid& grid = division_->invocation.grid;
  if (const std::size_t axis = division_->dimension; groups.size() != grid.groups(axis)) {
    const std::uint64_t first = groups.begin * grid.local[axis];
    result.launch.local = grid.local;
    result.launch.global = global_size_;
    result.launch.offset[axis] += first;
    result.launch.global[axis] =
        std::min(groups.size() * grid.local[axis], grid.global[axis] - first);
    if (trace::enabled()) {
      result.name = fmt::format("{} [groups {}-{} of {} in dimension {}]", name, groups.begin,
                                groups.end - 1, grid.groups(axis), axis);
    }
  }

  auto& [objects, accesses] = result.footprint;
  for (std::size_t object = 0; object < parameters_.size(); ++object) {
    objects.push_back(object_of(part, object));
    const auto& [read, updated, overwritten] =
        division_->split.parts[part].needs[parameters_[object]];
    for (const Box& box : read) accesses.push_back({object, box, true, false});
    for (const Box& box : updated) accesses.push_back({object, box, true, true});
    for (const Box& box : overwritten) accesses.push_back({object, box, false, true});
  }
  if (needs_rewriting_) add_part_arguments(part, result);
  return result;
}

void Parts::add_part_arguments(std::size_t part, LaunchRequest& launch) const {
  const auto& parameters = request_.executable->built.kernels[request_.launch.kernel].parameters;
  for (std::uint32_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].kind != ParameterKind::buffer) continue;
    const std::size_t object = std::ranges::find(parameters_, index) - parameters_.begin();
    const bool is_null = object == parameters_.size();
    const std::uint64_t shift =
        is_null ? 0 : launch.footprint.objects[object].bytes.begin - memory(object)->offset();
    launch.arguments.emplace_back(std::string(bytes_of(shift)));
  }
  const analysis::Grid& grid = division_->invocation.grid;
  analysis::PartGrid whole{};
  for (std::size_t axis = 0; axis < grid.global.size(); ++axis) {
    whole.global_size[axis] = grid.global[axis];
    whole.global_offset[axis] = grid.offset[axis];
    whole.group_count[axis] = grid.groups(axis);
  }
  whole.first_group[division_->dimension] = division_->shares[part].units.begin;
  launch.arguments.emplace_back(std::string(bytes_of(whole)));
}

}  // namespace vcl::merge
