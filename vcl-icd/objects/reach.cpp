#include "vcl-icd/objects/reach.hpp"

#include "common/opencl.hpp"
#include "common/text.hpp"

namespace vcl::icd {
namespace {

/// Programs keep pointers in structs, in arrays of pointers and in integers of 64 bits.
bool could_hold_pointers(const ParameterFacts& parameter) {
  if (parameter.kind != ParameterKind::buffer && parameter.kind != ParameterKind::unknown)
    return false;
  const std::string_view type = parameter.type;
  const ScalarType* scalar = built_in_type(text::trim(type.substr(0, type.rfind('*')))).scalar;
  return scalar == nullptr || std::string_view(scalar->name).ends_with("long");
}

/// A struct may be packed, so an address may start at any byte.
std::vector<const void*> addresses_among(const std::vector<ArgumentValue>& arguments,
                                         VirtualMemory& pointers) {
  std::vector<const void*> found;
  for (const ArgumentValue& argument : arguments) {
    const auto* bytes = std::get_if<std::string>(&argument);
    for (std::size_t at = 0; bytes != nullptr && at + sizeof(void*) <= bytes->size(); ++at) {
      const void* word = nullptr;
      std::memcpy(static_cast<void*>(&word), &(*bytes)[at], sizeof word);
      if (pointers.find(word) != nullptr) found.push_back(word);
    }
  }
  return found;
}

void add_allocation(Footprint& footprint, const std::shared_ptr<Memory>& memory,
                    const PhysicalDevice& device) {
  if (!memory->store().can_be_on(device)) return;
  footprint.accesses.push_back(
      {footprint.objects.size(), memory->whole(), true, !memory->has(CL_MEM_READ_ONLY)});
  footprint.objects.push_back({memory, memory->span()});
}

}  // namespace

void add_reach(LaunchRequest& launch, const std::optional<DeclaredReach>& declared,
               VirtualMemory& pointers, const PhysicalDevice& device) {
  Executable& executable = *launch.executable;
  const std::uint32_t index = launch.launch.kernel;
  const analysis::KernelSummary* summary = executable.trusted_summary(index);
  if (summary != nullptr && summary->opacity.empty()) return;

  const auto add_all = [&](const std::vector<const void*>& named) {
    for (const void* pointer : named) {
      if (const auto* found = pointers.find(pointer))
        add_allocation(launch.footprint, found->memory, device);
    }
  };
  const std::vector<const void*> by_value = addresses_among(launch.arguments, pointers);
  add_all(by_value);
  const KernelFacts& kernel = executable.built.kernels[index];
  if (executable.self_contained(kernel.name) != nullptr) return;
  if (declared) {
    add_all(declared->svm_pointers);
    add_all(declared->usm_pointers);
    launch.reached_kinds = declared->kinds;
    return;
  }
  // SYCL, which gives no source, declares unified shared memory only on a platform that lists it.
  // VCL's does not, since every loader would then wait for the nodes.
  if (executable.inputs->build.input != Build::Input::source) {
    using Kind = VirtualMemory::Kind;
    for (const Kind kind : {Kind::host, Kind::device, Kind::shared})
      launch.reached_kinds.set(raw(kind));
  }
  // Most drivers let a kernel follow pointers of which they were not told, and programs rely on it.
  std::optional<bool>& could_follow = executable.kernel(index).could_follow_pointers;
  if (!could_follow) {
    could_follow =
        executable.has_variables() || std::ranges::any_of(kernel.parameters, could_hold_pointers);
  }
  if (*could_follow || !by_value.empty()) launch.reached_kinds.set();
}

void add_allocations(Footprint& footprint, VirtualMemory::Kinds kinds,
                     const VirtualMemory& pointers, const PhysicalDevice& device) {
  if (kinds.none()) return;
  for (const auto& [start, each] : pointers.allocations()) {
    // What the program has mapped is its own, and a copy of that could overwrite its edits.
    const bool is_lent =
        !each.is_coherent() && each.memory->is_mapped_for_writing(each.memory->whole());
    if (kinds[raw(each.kind)] && !is_lent) add_allocation(footprint, each.memory, device);
  }
}

}  // namespace vcl::icd
