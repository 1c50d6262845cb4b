// What a kernel may reach through pointers that are not its arguments. Its launch reads all of
// those allocations, and writes them unless their flags forbid it.
#pragma once

#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

/// As clSetKernelExecInfo declares it.
struct DeclaredReach {
  std::vector<const void*> svm_pointers;
  std::vector<const void*> usm_pointers;
  VirtualMemory::Kinds kinds;
};

/// Adds the allocations that it names to the launch's footprint, and sets its `reached_kinds`. What
/// is known of the kernel may narrow the declaration, or stand in for a missing one.
void add_reach(LaunchRequest& launch, const std::optional<DeclaredReach>& declared,
               VirtualMemory& pointers, const PhysicalDevice& device);

/// Adds every allocation of those kinds that `device` can address.
void add_allocations(Footprint& footprint, VirtualMemory::Kinds kinds,
                     const VirtualMemory& pointers, const PhysicalDevice& device);

}  // namespace vcl::icd
