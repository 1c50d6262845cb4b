#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include "kernel-analysis/analyser/built_in.hpp"
#include "kernel-analysis/analyser/node_table.hpp"

namespace vcl::analyser {

bool point_into_one_argument(const llvm::Value* a, const llvm::Value* b);

/// The two pointers whose distance `value` is, if it is one.
std::optional<std::pair<const llvm::Value*, const llvm::Value*>> subtracted_pointers(
    const llvm::Value* value);

/// Turns the integers, pointers and branches of a kernel into a summary's nodes, as they are asked
/// for. The kernel must have all calls inlined, and only natural loops in simplified form.
class Translator {
 public:
  Translator(llvm::Function& kernel, analysis::KernelSummary& summary);

  /// Of one lane, if it is a vector.
  NodeId value(const llvm::Value* value, unsigned lane = 0);
  /// Whether a work-item gets to the block, in the present iteration of its loops.
  NodeId guard(const llvm::BasicBlock* block);
  /// An image's coordinates. Those that are not given are 0.
  std::array<NodeId, 3> pixel_at(const llvm::Value* coordinates);
  /// The pixel that a call of read_image takes from parameter `image`.
  std::array<NodeId, 3> pixel_read_by(const llvm::CallInst& call, unsigned image);
  /// Fills in the summary's loops.
  void describe_loops();

  /// Any value that an instruction of `block` may have.
  NodeId unknown(std::uint8_t bits, const llvm::BasicBlock* block) {
    return nodes.unknown(bits, loops_.getLoopDepth(block));
  }
  [[nodiscard]] std::uint8_t bits_of(const llvm::Type* type) const;
  [[nodiscard]] bool has_only_natural_loops() const;

  NodeTable nodes;

 private:
  using Block = const llvm::BasicBlock*;

  // values.cpp
  std::optional<NodeId> translate(const llvm::Value* value, unsigned lane);
  std::optional<NodeId> operation(const llvm::Operator& operation, unsigned lane);
  std::optional<NodeId> comparison(const llvm::ICmpInst& comparison, unsigned lane);
  std::optional<NodeId> vector_element(const llvm::Instruction& instruction, unsigned lane);
  std::optional<NodeId> field_of_argument(const llvm::LoadInst& load, unsigned lane);
  std::optional<NodeId> displacement(const llvm::GEPOperator& address);

  // calls.cpp
  std::optional<NodeId> call(const llvm::CallInst& call, unsigned lane);
  std::optional<NodeId> query(const BuiltIn& function, const llvm::CallInst& call, unsigned lane);
  std::optional<NodeId> integer_function(const BuiltIn& function, const llvm::CallInst& call,
                                         unsigned lane);
  NodeId linear_id(bool is_global, std::uint8_t bits);

  // control.cpp
  NodeId phi(const llvm::PHINode& phi, unsigned lane);
  NodeId recurrence(const llvm::PHINode& phi, unsigned lane);
  std::optional<NodeId> step_from(const llvm::PHINode& phi, const llvm::Value* next, unsigned lane,
                                  unsigned depth);
  NodeId loop_node(Op op, const llvm::Loop* loop);
  [[nodiscard]] Block dominator(Block block) const;
  [[nodiscard]] bool always_leads_to(Block from, Block to) const;
  NodeId entry(Block block);
  NodeId path(Block from, Block to);
  NodeId arrival(Block predecessor, Block block);
  NodeId edge(Block from, Block to);
  void add_conditions(NodeId condition, analysis::Loop& loop);

  const llvm::Function& kernel_;
  const llvm::DataLayout& layout_;
  analysis::KernelSummary& summary_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::SmallVector<llvm::Loop*, 4> loop_list_;  // as in the summary
  std::map<std::pair<const llvm::Value*, unsigned>, NodeId> values_;
  std::map<Block, NodeId> entries_;
};

}  // namespace vcl::analyser
