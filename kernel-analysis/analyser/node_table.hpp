#pragma once

#include <algorithm>
#include <map>

#include "kernel-analysis/summary/summary.hpp"

namespace vcl::analyser {

using analysis::always;
using analysis::Node;
using analysis::NodeId;
using analysis::Op;

/// Makes a summary's nodes, each only once, and knows in which loops each may change.
class NodeTable {
 public:
  /// The greatest depths of the loops behind a node. 0 is outside all loops.
  struct Depths {
    unsigned of_unknowns = 0;
    unsigned of_iterations = 0;
  };

  explicit NodeTable(std::vector<Node>& nodes) : nodes_(nodes) { constant(1, 1); }

  NodeId add(const Node& node) { return add(node, {}); }

  NodeId add(const Node& node, Depths depths) {
    const auto [entry, is_new] = ids_.try_emplace(node, nodes_.size());
    if (!is_new) return entry->second;
    for (const NodeId operand : node.operands) {
      if (operand == always) continue;
      depths = {std::max(depths.of_unknowns, depths_[operand].of_unknowns),
                std::max(depths.of_iterations, depths_[operand].of_iterations)};
    }
    nodes_.push_back(node);
    depths_.push_back(depths);
    return entry->second;
  }

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] Depths depths(NodeId id) const { return depths_[id]; }

  NodeId constant(std::int64_t value, std::uint8_t bits) {
    return add({.bits = bits, .value = bits == 1 ? value & 1 : value});
  }

  /// A new one, which may change in every iteration of the loops down to `depth`.
  NodeId unknown(std::uint8_t bits, unsigned depth) {
    return add({.op = Op::unknown, .bits = bits, .value = std::ssize(nodes_)}, {depth});
  }

  NodeId binary(Op op, NodeId a, NodeId b) {
    return add({op, op >= Op::eq ? std::uint8_t{1} : nodes_[a].bits, {a, b}});
  }

  NodeId resize(NodeId id, std::uint8_t bits, bool is_signed) {
    if (nodes_[id].bits == bits) return id;
    return add({bits < nodes_[id].bits ? Op::trunc : is_signed ? Op::sext : Op::zext, bits, {id}});
  }

  NodeId negation(NodeId id) {
    const Node node = nodes_[id];
    if (node.op == Op::constant) return constant(node.value ^ 1, 1);
    const bool is_negation = node.op == Op::bit_xor && node.operands[1] == always;
    return is_negation ? node.operands[0] : binary(Op::bit_xor, id, always);
  }

  /// In these two the first is evaluated first.
  NodeId both(NodeId a, NodeId b) { return join(Op::bit_and, a, b, always); }
  NodeId either(NodeId a, NodeId b) { return join(Op::bit_or, a, b, constant(0, 1)); }

  NodeId select(NodeId condition, NodeId a, NodeId b) {
    if (a == b) return a;
    if (nodes_[a].bits > 1) return add({Op::select, nodes_[a].bits, {condition, a, b}});
    if (a == always) return either(condition, b);
    if (b == always) return either(negation(condition), a);
    return either(both(condition, a), both(negation(condition), b));
  }

 private:
  NodeId join(Op op, NodeId a, NodeId b, NodeId identity) {
    if (a == identity || b == identity) return a == identity ? b : a;
    const NodeId dominant = negation(identity);
    return a == dominant || b == dominant ? dominant : binary(op, a, b);
  }

  std::vector<Node>& nodes_;
  std::vector<Depths> depths_;
  std::map<Node, NodeId> ids_;
};

}  // namespace vcl::analyser
