// The translator's straight-line code.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "kernel-analysis/analyser/translator.hpp"

namespace vcl::analyser {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;

const std::map<unsigned, Op> binary_operators{
    {Instruction::Add, Op::add},    {Instruction::Sub, Op::sub},     {Instruction::Mul, Op::mul},
    {Instruction::UDiv, Op::udiv},  {Instruction::SDiv, Op::sdiv},   {Instruction::URem, Op::urem},
    {Instruction::SRem, Op::srem},  {Instruction::Shl, Op::shl},     {Instruction::LShr, Op::lshr},
    {Instruction::AShr, Op::ashr},  {Instruction::And, Op::bit_and}, {Instruction::Or, Op::bit_or},
    {Instruction::Xor, Op::bit_xor}};

bool is_tracked(const llvm::Type* type) {
  return type->isPointerTy() || (type->isIntOrIntVectorTy() && type->getScalarSizeInBits() <= 64);
}

/// A kernel may assign to a struct that it takes by value.
bool is_only_read(const llvm::Value* pointer) {
  return llvm::all_of(pointer->users(), [&](const llvm::User* user) {
    if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(user)) return is_only_read(user);
    const auto* copy = dyn_cast<llvm::MemTransferInst>(user);
    return llvm::isa<llvm::LoadInst>(user) || (copy != nullptr && copy->getRawDest() != pointer);
  });
}

}  // namespace

bool point_into_one_argument(const llvm::Value* a, const llvm::Value* b) {
  llvm::SmallVector<const llvm::Value*, 2> objects;
  for (const llvm::Value* pointer : {a, b})
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  return objects.size() == 2 && objects[0] == objects[1] && llvm::isa<llvm::Argument>(objects[0]);
}

std::optional<std::pair<const llvm::Value*, const llvm::Value*>> subtracted_pointers(
    const llvm::Value* value) {
  const auto* difference = dyn_cast<llvm::SubOperator>(value);
  if (difference == nullptr) return std::nullopt;
  const auto* a = dyn_cast<llvm::PtrToIntOperator>(difference->getOperand(0));
  const auto* b = dyn_cast<llvm::PtrToIntOperator>(difference->getOperand(1));
  if (a == nullptr || b == nullptr) return std::nullopt;
  return std::pair(a->getPointerOperand(), b->getPointerOperand());
}

Translator::Translator(llvm::Function& kernel, analysis::KernelSummary& summary)
    : nodes(summary.nodes),
      kernel_(kernel),
      layout_(kernel.getParent()->getDataLayout()),
      summary_(summary),
      dominators_(kernel),
      loops_(dominators_),
      loop_list_(loops_.getLoopsInPreorder()) {}

std::uint8_t Translator::bits_of(const llvm::Type* type) const {
  return type->isIntOrIntVectorTy() ? std::min(type->getScalarSizeInBits(), 64U)
                                    : layout_.getIndexSizeInBits(0);
}

NodeId Translator::value(const llvm::Value* value, unsigned lane) {
  if (!value->getType()->isVectorTy()) lane = 0;
  if (const auto known = values_.find({value, lane}); known != values_.end()) return known->second;
  std::optional<NodeId> id = is_tracked(value->getType()) ? translate(value, lane) : std::nullopt;
  if (!id) {
    const auto* instruction = dyn_cast<Instruction>(value);
    id = unknown(bits_of(value->getType()),
                 instruction != nullptr ? instruction->getParent() : &kernel_.getEntryBlock());
  }
  return values_[{value, lane}] = *id;
}

std::optional<NodeId> Translator::translate(const llvm::Value* value, unsigned lane) {
  const std::uint8_t bits = bits_of(value->getType());
  if (const auto* number = dyn_cast<llvm::ConstantInt>(value)) {
    return nodes.constant(number->getSExtValue(), bits);
  }
  if (const auto* argument = dyn_cast<llvm::Argument>(value)) {
    if (value->getType()->isPointerTy()) return nodes.constant(0, bits);
    return nodes.add({Op::argument, bits, {}, argument->getArgNo(), lane * bits / 8});
  }
  if (const auto* joined = dyn_cast<llvm::PHINode>(value)) return phi(*joined, lane);
  if (const auto* called = dyn_cast<llvm::CallInst>(value)) return call(*called, lane);
  if (const auto* load = dyn_cast<llvm::LoadInst>(value)) return field_of_argument(*load, lane);
  if (const auto* compared = dyn_cast<llvm::ICmpInst>(value)) return comparison(*compared, lane);
  if (const auto* computed = dyn_cast<llvm::Operator>(value)) return operation(*computed, lane);
  const auto* vector = dyn_cast<llvm::Constant>(value);
  if (vector == nullptr || !value->getType()->isVectorTy()) return std::nullopt;
  const llvm::Constant* element = vector->getAggregateElement(lane);
  return element != nullptr ? translate(element, 0) : std::nullopt;
}

std::optional<NodeId> Translator::operation(const llvm::Operator& operation, unsigned lane) {
  const auto operand = [&](unsigned index) { return value(operation.getOperand(index), lane); };
  const unsigned code = operation.getOpcode();
  if (const auto ends = subtracted_pointers(&operation);
      ends && point_into_one_argument(ends->first, ends->second)) {
    const NodeId end = value(ends->first);
    return nodes.resize(nodes.binary(Op::sub, end, value(ends->second)),
                        bits_of(operation.getType()), true);
  }
  if (const auto found = binary_operators.find(code); found != binary_operators.end()) {
    const NodeId a = operand(0);
    return nodes.binary(found->second, a, operand(1));
  }
  switch (code) {
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Trunc:
      return nodes.resize(operand(0), bits_of(operation.getType()), code == Instruction::SExt);
    case Instruction::AddrSpaceCast:
    case Instruction::Freeze:
      return operand(0);
    case Instruction::Select: {
      const std::array all{operand(0), operand(1), operand(2)};
      return nodes.select(all[0], all[1], all[2]);
    }
    case Instruction::GetElementPtr: {
      const NodeId base = operand(0);
      const std::optional<NodeId> bytes = displacement(llvm::cast<llvm::GEPOperator>(operation));
      return bytes ? std::optional(nodes.binary(Op::add, base, *bytes)) : std::nullopt;
    }
    default:
      const auto* instruction = dyn_cast<Instruction>(&operation);
      return instruction != nullptr ? vector_element(*instruction, lane) : std::nullopt;
  }
}

std::optional<NodeId> Translator::displacement(const llvm::GEPOperator& address) {
  const std::uint8_t bits = bits_of(address.getType());
  llvm::MapVector<llvm::Value*, llvm::APInt> scaled;
  llvm::APInt fixed(bits, 0);
  if (!address.collectOffset(layout_, bits, scaled, fixed)) return std::nullopt;
  NodeId sum = nodes.constant(fixed.getSExtValue(), bits);
  for (const auto& [index, scale] : scaled) {
    const NodeId wide = nodes.resize(value(index), bits, true);
    const NodeId bytes = nodes.binary(Op::mul, wide, nodes.constant(scale.getSExtValue(), bits));
    sum = nodes.binary(Op::add, sum, bytes);
  }
  return sum;
}

std::optional<NodeId> Translator::comparison(const llvm::ICmpInst& comparison, unsigned lane) {
  const llvm::Value* first = comparison.getOperand(0);
  const llvm::Value* second = comparison.getOperand(1);
  const bool is_of_pointers = first->getType()->isPointerTy();
  if (!is_tracked(first->getType()) ||
      (is_of_pointers && !point_into_one_argument(first, second))) {
    return std::nullopt;
  }
  NodeId a = value(first, lane);
  NodeId b = value(second, lane);
  const llvm::CmpInst::Predicate test = comparison.getPredicate();
  if (comparison.isEquality()) {
    const NodeId same = nodes.binary(Op::eq, a, b);
    return test == llvm::CmpInst::ICMP_EQ ? same : nodes.negation(same);
  }
  if (llvm::ICmpInst::isGT(test) || llvm::ICmpInst::isLE(test)) std::swap(a, b);
  const NodeId less =
      nodes.binary(is_of_pointers || comparison.isSigned() ? Op::slt : Op::ult, a, b);
  return comparison.isStrictPredicate() ? less : nodes.negation(less);
}

std::optional<NodeId> Translator::vector_element(const Instruction& instruction, unsigned lane) {
  const auto lanes_of = [](const llvm::Value* vector) {
    return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
  };
  if (const auto* shuffle = dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    const int from = shuffle->getMaskValue(lane);
    const unsigned lanes = lanes_of(shuffle->getOperand(0));
    if (from < 0) return std::nullopt;
    return value(shuffle->getOperand(from / lanes), from % lanes);
  }
  if (!llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction)) return {};
  const llvm::Value* vector = instruction.getOperand(0);
  const auto* place =
      dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
  if (place == nullptr || place->uge(lanes_of(vector))) return std::nullopt;
  if (llvm::isa<llvm::ExtractElementInst>(instruction)) return value(vector, place->getZExtValue());
  return place->equalsInt(lane) ? value(instruction.getOperand(1)) : value(vector, lane);
}

std::optional<NodeId> Translator::field_of_argument(const llvm::LoadInst& load, unsigned lane) {
  llvm::APInt offset(bits_of(load.getPointerOperandType()), 0);
  const auto* argument = dyn_cast<llvm::Argument>(
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, offset, true));
  if (argument == nullptr || !argument->hasByValAttr() || !is_only_read(argument) ||
      !load.getType()->isIntOrIntVectorTy()) {
    return std::nullopt;
  }
  const std::uint8_t bits = bits_of(load.getType());
  return nodes.add(
      {Op::argument, bits, {}, argument->getArgNo(), offset.getSExtValue() + (lane * bits / 8)});
}

}  // namespace vcl::analyser
