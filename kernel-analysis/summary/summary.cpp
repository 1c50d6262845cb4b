#include "kernel-analysis/summary/summary.hpp"

#include <algorithm>
#include <bit>

namespace vcl::analysis {
namespace {

bool names_loop(Op op) { return op == Op::iteration || op == Op::in_loop; }
bool names_parameter(Op op) { return op == Op::argument || op == Op::image_size; }

/// Calls `visit(node)` for `nodes` and all that they depend on, through loops' conditions too.
void for_each_behind(const KernelSummary& kernel, std::vector<NodeId> nodes, const auto& visit) {
  std::vector<bool> seen(kernel.nodes.size());
  while (!nodes.empty()) {
    const NodeId id = nodes.back();
    nodes.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const Node& node = kernel.nodes[id];
    visit(node);
    nodes.insert(nodes.end(), node.operands.begin(), node.operands.end());
    if (names_loop(node.op)) {
      std::ranges::copy(kernel.loops[node.index].conditions, std::back_inserter(nodes));
    }
  }
}

}  // namespace

bool is_well_formed(const KernelSummary& kernel) {
  const auto all_below = [](const auto& ids, std::size_t limit) {
    return std::ranges::all_of(ids, [&](NodeId id) { return id < limit; });
  };
  const std::size_t count = kernel.nodes.size();
  if (count == 0 || kernel.nodes.front() != Node{.value = 1}) return false;
  for (std::size_t id = 1; id < count; ++id) {
    const Node& node = kernel.nodes[id];
    if (node.op > Op::slt || node.bits == 0 || node.bits > 64 || !all_below(node.operands, id) ||
        (names_loop(node.op) && node.index >= kernel.loops.size()) ||
        (names_parameter(node.op) && node.index >= kernel.parameters.size())) {
      return false;
    }
  }
  for (std::uint32_t open = 0; const Loop& loop : kernel.loops) {
    if (loop.depth == 0 || loop.depth > open + 1 || !all_below(loop.conditions, count))
      return false;
    open = loop.depth;
  }
  return std::ranges::all_of(kernel.accesses, [&](const Access& access) {
    return access.parameter < kernel.parameters.size() && access.effect <= Effect::bit_xor &&
           access.guard < count && all_below(access.address, count) &&
           std::has_single_bit(access.granule) && access.granule <= sizeof(std::uint64_t);
  });
}

std::vector<bool> parameters_behind(const KernelSummary& kernel, std::vector<NodeId> nodes) {
  std::vector<bool> parameters(kernel.parameters.size());
  for_each_behind(kernel, std::move(nodes), [&](const Node& node) {
    if (names_parameter(node.op)) parameters[node.index] = true;
  });
  return parameters;
}

bool follows_data(const KernelSummary& kernel, NodeId node) {
  bool found = false;
  for_each_behind(kernel, {node}, [&](const Node& behind) { found |= behind.op == Op::unknown; });
  return found;
}

}  // namespace vcl::analysis
