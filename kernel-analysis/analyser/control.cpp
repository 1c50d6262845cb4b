// The translator's branches and loops.
//
// A block's guard is its dominator's, and the condition for getting from there to it. A loop that
// the block is not in counts as one step: it is taken to end, but not known by which exit.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/CFG.h>

#include "kernel-analysis/analyser/translator.hpp"

namespace vcl::analyser {

bool Translator::has_only_natural_loops() const {
  llvm::ReversePostOrderTraversal<const llvm::Function*> order(&kernel_);
  return !llvm::containsIrreducibleCFG<Block>(order, loops_) &&
         llvm::all_of(loop_list_, std::mem_fn(&llvm::Loop::isLoopSimplifyForm));
}

/// The nearest that is in no loop which `block` is outside of. Null for the first block.
Translator::Block Translator::dominator(Block block) const {
  for (const auto* above = dominators_.getNode(block)->getIDom(); above != nullptr;
       above = above->getIDom()) {
    const llvm::Loop* loop = loops_.getLoopFor(above->getBlock());
    if (loop == nullptr || loop->contains(block)) return above->getBlock();
  }
  return nullptr;
}

/// Within one iteration of their loop.
bool Translator::always_leads_to(Block from, Block to) const {
  const llvm::Loop* loop = loops_.getLoopFor(to);
  llvm::SmallPtrSet<Block, 16> seen{to};
  for (std::vector<Block> open{from}; !open.empty();) {
    const Block block = open.back();
    open.pop_back();
    if (llvm::succ_empty(block)) return false;
    for (const Block next : llvm::successors(block)) {
      if (loop != nullptr && (next == loop->getHeader() || !loop->contains(next))) return false;
      if (seen.insert(next).second) open.push_back(next);
    }
  }
  return true;
}

NodeId Translator::edge(Block from, Block to) {
  const llvm::Instruction* last = from->getTerminator();
  if (from->getUniqueSuccessor() == to) return always;
  if (const auto* branch = llvm::dyn_cast<llvm::BranchInst>(last)) {
    const NodeId condition = value(branch->getCondition());
    return branch->getSuccessor(0) == to ? condition : nodes.negation(condition);
  }
  const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(last);
  if (choice == nullptr) return unknown(1, from);
  const bool is_default = choice->getDefaultDest() == to;
  const NodeId chosen = value(choice->getCondition());
  NodeId any = nodes.constant(0, 1);  // of the cases that do not go where the default does
  for (const auto& label : choice->cases()) {
    if ((label.getCaseSuccessor() == to) == is_default) continue;
    any = nodes.either(any, nodes.binary(Op::eq, chosen, value(label.getCaseValue())));
  }
  return is_default ? nodes.negation(any) : any;
}

/// Whether a work-item at the block's dominator comes to it by way of `predecessor`.
NodeId Translator::arrival(Block predecessor, Block block) {
  if (!dominators_.isReachableFromEntry(predecessor)) return nodes.constant(0, 1);
  if (loops_.getLoopFor(predecessor) != loops_.getLoopFor(block)) return unknown(1, block);
  const NodeId before = path(dominator(block), predecessor);
  return nodes.both(before, edge(predecessor, block));
}

/// Whether a work-item at the block's dominator comes to it at all.
NodeId Translator::entry(Block block) {
  if (const auto known = entries_.find(block); known != entries_.end()) return known->second;
  NodeId any = nodes.constant(0, 1);
  if (loops_.isLoopHeader(block)) {
    any = loop_node(Op::in_loop, loops_.getLoopFor(block));
  } else if (always_leads_to(dominator(block), block)) {
    any = always;
  } else {
    llvm::SmallPtrSet<Block, 4> seen;
    for (const Block before : llvm::predecessors(block)) {
      if (seen.insert(before).second) any = nodes.either(any, arrival(before, block));
    }
  }
  return entries_[block] = any;
}

/// `from` dominates `to`.
NodeId Translator::path(Block from, Block to) {
  std::vector<Block> blocks;
  for (Block block = to; block != from; block = dominator(block)) blocks.push_back(block);
  NodeId all = always;
  for (const Block block : llvm::reverse(blocks)) all = nodes.both(all, entry(block));
  return all;
}

NodeId Translator::guard(const llvm::BasicBlock* block) {
  return path(&kernel_.getEntryBlock(), block);
}

NodeId Translator::phi(const llvm::PHINode& phi, unsigned lane) {
  if (loops_.isLoopHeader(phi.getParent())) return recurrence(phi, lane);
  NodeId result = value(phi.getIncomingValue(0), lane);
  for (unsigned index = 1; index < phi.getNumIncomingValues(); ++index) {
    const NodeId comes = arrival(phi.getIncomingBlock(index), phi.getParent());
    result = nodes.select(comes, value(phi.getIncomingValue(index), lane), result);
  }
  return result;
}

// ---- Loops ----

NodeId Translator::loop_node(Op op, const llvm::Loop* loop) {
  const auto index = static_cast<std::uint32_t>(llvm::find(loop_list_, loop) - loop_list_.begin());
  return nodes.add({op, static_cast<std::uint8_t>(op == Op::in_loop ? 1 : 64), {}, index},
                   {.of_iterations = loop->getLoopDepth()});
}

/// A variable that changes by the same amount in each iteration is its start plus a multiple of
/// that. Any other is unknown.
NodeId Translator::recurrence(const llvm::PHINode& phi, unsigned lane) {
  const llvm::Loop* loop = loops_.getLoopFor(phi.getParent());
  const std::uint8_t bits = bits_of(phi.getType());
  const NodeId any = values_[{&phi, lane}] = unknown(bits, phi.getParent());  // the step may use it
  const std::optional<NodeId> step =
      step_from(phi, phi.getIncomingValueForBlock(loop->getLoopLatch()), lane, 0);
  if (!step || bits == 1) return any;
  const auto [of_unknowns, of_iterations] = nodes.depths(*step);
  if (std::max(of_unknowns, of_iterations) >= loop->getLoopDepth()) return any;

  const NodeId start = value(phi.getIncomingValueForBlock(loop->getLoopPreheader()), lane);
  const NodeId iteration = nodes.resize(loop_node(Op::iteration, loop), bits, false);
  return nodes.binary(Op::add, start, nodes.binary(Op::mul, *step, iteration));
}

/// `next` less `phi`, in the width of `phi`, if `next` is a sum with that among its terms.
std::optional<NodeId> Translator::step_from(const llvm::PHINode& phi, const llvm::Value* next,
                                            unsigned lane, unsigned depth) {
  const std::uint8_t bits = bits_of(phi.getType());
  if (next == &phi) return nodes.constant(0, bits);
  const auto* last = llvm::dyn_cast<llvm::Instruction>(next);
  if (last == nullptr || depth > 8 || bits_of(next->getType()) < bits) return std::nullopt;
  const auto step_to = [&](unsigned operand) {
    return step_from(phi, last->getOperand(operand), lane, depth + 1);
  };
  const auto with = [&](Op op, NodeId step, NodeId more) {
    return nodes.binary(op, step, nodes.resize(more, bits, false));
  };

  if (llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst>(last)) return step_to(0);
  if (const auto* address = llvm::dyn_cast<llvm::GEPOperator>(last)) {
    const std::optional<NodeId> step = step_to(0);
    const std::optional<NodeId> bytes = step ? displacement(*address) : std::nullopt;
    return bytes ? std::optional(with(Op::add, *step, *bytes)) : std::nullopt;
  }
  const bool adds = last->getOpcode() == llvm::Instruction::Add;
  if (!adds && last->getOpcode() != llvm::Instruction::Sub) return std::nullopt;
  if (const std::optional<NodeId> step = step_to(0)) {
    return with(adds ? Op::add : Op::sub, *step, value(last->getOperand(1), lane));
  }
  const std::optional<NodeId> step = adds ? step_to(1) : std::nullopt;
  return step ? std::optional(with(Op::add, *step, value(last->getOperand(0), lane))) : step;
}

/// Keeps those parts of `condition` that can be evaluated for any iteration.
void Translator::add_conditions(NodeId condition, analysis::Loop& loop) {
  const Node node = nodes[condition];
  const Node inner = nodes[node.operands[0]];
  if (node.op == Op::bit_and) {
    add_conditions(node.operands[0], loop);
    add_conditions(node.operands[1], loop);
  } else if (node.op == Op::bit_xor && node.operands[1] == always && inner.op == Op::bit_or) {
    add_conditions(nodes.negation(inner.operands[0]), loop);
    add_conditions(nodes.negation(inner.operands[1]), loop);
  } else if (const auto [of_unknowns, of_iterations] = nodes.depths(condition);
             of_unknowns >= loop.depth || of_iterations > loop.depth) {
    loop.has_other_conditions = true;
  } else if (condition != always) {
    loop.conditions.push_back(condition);
  }
}

void Translator::describe_loops() {
  for (const llvm::Loop* loop : loop_list_) {
    analysis::Loop& described = summary_.loops.emplace_back(loop->getLoopDepth());
    add_conditions(path(loop->getHeader(), loop->getLoopLatch()), described);
    add_conditions(edge(loop->getLoopLatch(), loop->getHeader()), described);
  }
  for (const llvm::BasicBlock& block : kernel_) {
    const auto* const place = llvm::find(loop_list_, loops_.getLoopFor(&block));
    (place == loop_list_.end() ? summary_.instructions
                               : summary_.loops[place - loop_list_.begin()].instructions) +=
        block.size();
  }
}

}  // namespace vcl::analyser
