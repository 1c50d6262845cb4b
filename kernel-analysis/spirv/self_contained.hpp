// SYCL tells of every kernel that it may reach any allocation, though most use just their
// arguments. This finds those in a SPIR-V module.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace vcl::analysis {

/// A kernel that takes no pointer from memory. All that it touches is behind its arguments, or
/// behind addresses among the bytes that it is given by value.
struct SelfContained {
  std::vector<bool> only_reads;  ///< For each parameter.
};

/// By their names. Any doubt leaves a kernel out, and a damaged module has none.
std::map<std::string, SelfContained> self_contained_kernels(std::string_view module);

}  // namespace vcl::analysis
