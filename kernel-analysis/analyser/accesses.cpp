// Finds every instruction that touches a buffer or an image, and all else that bears on splitting.
#include "kernel-analysis/analyser/accesses.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <numeric>
#include <set>

namespace vcl::analyser {
namespace {

using analysis::Access;
using analysis::Effect;

/// SPIR's numbers.
enum AddressSpace : unsigned { private_space, global_space, constant_space, local_space };

/// The effect of an atomic function whose result is unused.
Effect effect_of_atomic(const BuiltIn& function) {
  static const std::map<std::string_view, Effect> effects{
      {"add", Effect::add},     {"sub", Effect::add},     {"inc", Effect::add},
      {"dec", Effect::add},     {"and", Effect::bit_and}, {"or", Effect::bit_or},
      {"xor", Effect::bit_xor}, {"min", Effect::umin},    {"max", Effect::umax}};
  std::string_view name = function.name;
  if (name.ends_with("_explicit")) name.remove_suffix(std::string_view("_explicit").size());
  const auto found = effects.find(name.substr(name.rfind('_') + 1));
  const BuiltIn::Type& type = function.parameters.front();
  if (found == effects.end() || !type.is_integer || type.size < 4) return Effect::ordered_atomic;
  if (!type.is_signed || (found->second != Effect::umin && found->second != Effect::umax)) {
    return found->second;
  }
  return found->second == Effect::umin ? Effect::smin : Effect::smax;
}

class AccessFinder {
 public:
  AccessFinder(llvm::Function& kernel, analysis::KernelSummary& summary)
      : summary_(summary),
        layout_(kernel.getParent()->getDataLayout()),
        translator_(kernel, summary) {
    if (!translator_.has_only_natural_loops()) throw Failure("it jumps into a loop");
    for (analysis::Parameter& parameter : summary.parameters) parameter.may_be_written = false;
    for (const llvm::Instruction& instruction : llvm::instructions(kernel)) {
      instruction_ = &instruction;
      visit();
    }
    translator_.describe_loops();
  }

 private:
  /// Where an access lies, from its pointer on.
  struct Extent {
    std::uint32_t size;  // 0 if it may be anywhere in the argument
    std::uint32_t granule = 1;
    bool is_certain = false;
    std::optional<NodeId> offset;
  };

  [[nodiscard]] std::string place() const {
    const llvm::DILocation* location = instruction_->getDebugLoc().get();
    if (location != nullptr && location->getLine() != 0) {
      return place_in_source(location->getFilename(), location->getLine());
    }
    const llvm::DISubprogram* kernel = instruction_->getFunction()->getSubprogram();
    return kernel != nullptr ? place_in_source(kernel->getFilename(), kernel->getLine()) : "";
  }

  [[nodiscard]] std::string with_place(const std::string& reason) const {
    return reason + " (" + place() + ')';
  }

  /// Addresses differ from device to device, and one argument must not lead into another.
  void check_addresses() {
    const auto is_buffer = [](const llvm::Value* value) {
      return value->getType()->isPointerTy() &&
             value->getType()->getPointerAddressSpace() == global_space;
    };
    const auto ends = subtracted_pointers(instruction_);
    if (ends && is_buffer(ends->first) && !point_into_one_argument(ends->first, ends->second)) {
      throw Failure(with_place("it may take the distance between two buffers"));
    }
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction_);
    if (store == nullptr || !is_buffer(store->getPointerOperand())) return;
    const llvm::Value* stored = store->getValueOperand();
    if (is_buffer(stored) || llvm::isa<llvm::PtrToIntOperator>(stored)) pin("it stores an address");
  }

  void visit() {
    check_addresses();
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction_)) {
      add(load->getPointerOperand(), Effect::read, extent_of(load->getType(), load->getAlign()));
    } else if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(instruction_)) {
      add(store->getPointerOperand(), Effect::write,
          extent_of(store->getValueOperand()->getType(), store->getAlign()));
    } else if (const auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(instruction_)) {
      visit_block_operation(*block);
    } else if (const auto* call = llvm::dyn_cast<llvm::CallInst>(instruction_)) {
      visit_call(*call);
    } else if (instruction_->mayReadOrWriteMemory() && !llvm::isa<llvm::FenceInst>(instruction_)) {
      throw Failure(with_place("it uses an atomic operation of the compiler's"));
    }
  }

  /// The fourth element of a 3-vector may or may not be touched.
  Extent extent_of(llvm::Type* type, llvm::Align alignment) const {
    const std::uint64_t size = layout_.getTypeAllocSize(type);
    const std::uint64_t scalar = type->isAggregateType() ? 1 : type->getScalarSizeInBits() / 8;
    return {static_cast<std::uint32_t>(size),
            static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
                std::bit_floor(std::min(scalar, alignment.value())), 1, sizeof(std::uint64_t))),
            !type->isAggregateType() && size == layout_.getTypeStoreSize(type)};
  }

  /// Any of `count` elements, `stride` bytes apart.
  NodeId one_of(const llvm::Value* count, NodeId stride) {
    NodeTable& nodes = translator_.nodes;
    const std::uint8_t bits = nodes[stride].bits;
    const NodeId all = nodes.resize(translator_.value(count), bits, false);
    const NodeId last = nodes.binary(Op::sub, all, nodes.constant(1, bits));
    const NodeId any = translator_.unknown(bits, instruction_->getParent());
    return nodes.binary(Op::mul, nodes.binary(Op::umin, any, last), stride);
  }

  NodeId bytes(std::uint64_t count) {
    return translator_.nodes.constant(static_cast<std::int64_t>(count),
                                      layout_.getIndexSizeInBits(0));
  }

  // A driver may skip a struct's padding, so a copy is not certain to write every byte.
  void visit_block_operation(const llvm::MemIntrinsic& block) {
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(block.getLength());
    Extent extent{1};
    if (length != nullptr && length->getValue().isIntN(31)) {
      extent.size = length->getZExtValue();
      if (extent.size == 0) return;
      extent.granule = std::gcd(
          extent.size, std::min<std::uint32_t>(block.getDestAlign().valueOrOne().value(), 8));
    } else {
      extent.offset = one_of(block.getLength(), bytes(1));
    }
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&block)) {
      add(copy->getRawSource(), Effect::read, extent);
    }
    add(block.getRawDest(), Effect::write, extent);
  }

  void visit_call(const llvm::CallInst& call) {
    const llvm::Function* callee = call.getCalledFunction();
    if (call.isInlineAsm()) throw Failure(with_place("it has inline assembly"));
    if (callee == nullptr) throw Failure(with_place("it makes a call that cannot be followed"));
    const std::string symbol = callee->getName().str();
    if (symbol == "printf") return pin("it prints");
    if (symbol == "__translate_sampler_initializer" || llvm::isa<llvm::AssumeInst>(call) ||
        call.isLifetimeStartOrEnd() ||
        callee->getIntrinsicID() == llvm::Intrinsic::experimental_noalias_scope_decl ||
        (callee->isIntrinsic() && call.doesNotAccessMemory())) {
      return;
    }
    const BuiltIn function(symbol);
    if (!callee->isDeclaration() || function.name.empty()) {
      throw Failure(with_place("its call of " + symbol + " cannot be followed"));
    }
    note_queries(function, call);
    if (function.parameters.size() != call.arg_size() || !visit_known(function, call)) {
      visit_unknown(call);
    }
  }

  void note_queries(const BuiltIn& function, const llvm::CallInst& call) {
    summary_.sees_groups |=
        function.name.find("group") != std::string::npos ||
        function.starts_with_any({"barrier", "get_local_", "get_enqueued_local_size"});
    if (!function.starts_with_any({"get_group_id", "get_num_groups", "get_global_size",
                                   "get_global_offset", "get_global_linear_id"})) {
      return;
    }
    const auto* dimension =
        call.arg_empty() ? nullptr : llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
    summary_.grid_queries |= dimension != nullptr ? 1U << dimension->getLimitedValue(3) : 7U;
  }

  bool visit_known(const BuiltIn& function, const llvm::CallInst& call) {
    if (function.starts_with_any({"prefetch", "wait_group_events", "get_image_"})) return true;
    if (function.starts_with_any({"vload", "vstore"})) {
      visit_vector_access(function, call);
    } else if (function.starts_with_any({"read_image", "write_image"})) {
      visit_pixel_access(function.name.starts_with("write"), call);
    } else if (function.name == "async_work_group_copy" ||
               function.name == "async_work_group_strided_copy") {
      visit_group_copy(function, call);
    } else if (function.name.starts_with("atom") &&
               call.getArgOperand(0)->getType()->isPointerTy()) {
      const std::uint32_t size = function.parameters.front().size;
      const Effect effect = call.use_empty() ? effect_of_atomic(function) : Effect::ordered_atomic;
      add(call.getArgOperand(0), effect, {size, std::max(size, 1U)});
      // A compare-and-exchange writes back what it has found.
      if (function.name.starts_with("atomic_compare")) add(call.getArgOperand(1), effect, {size});
    } else if (function.starts_with_any(
                   {"fract", "frexp", "lgamma_r", "modf", "remquo", "sincos"})) {
      add(call.getArgOperand(call.arg_size() - 1), Effect::write,
          {function.parameters.back().size});
    } else {
      return false;
    }
    return true;
  }

  void visit_unknown(const llvm::CallInst& call) {
    for (const llvm::Value* argument : call.args()) {
      if (argument->getType()->isTargetExtTy()) {
        throw Failure(with_place("it uses an image in a way that cannot be followed"));
      }
      if (!argument->getType()->isPointerTy()) continue;
      add(argument, Effect::read, {0});
      add(argument, Effect::write, {0});
    }
  }

  void visit_vector_access(const BuiltIn& function, const llvm::CallInst& call) {
    NodeTable& nodes = translator_.nodes;
    const std::uint32_t scalar = function.parameters.back().scalar_size;
    const bool is_aligned = function.starts_with_any({"vloada", "vstorea"});
    const std::uint32_t size =
        scalar * (is_aligned ? std::bit_ceil(function.width()) : function.width());
    const NodeId index = translator_.value(call.getArgOperand(call.arg_size() - 2));
    add(call.getArgOperand(call.arg_size() - 1),
        function.name.starts_with("vload") ? Effect::read : Effect::write,
        {size, std::max(scalar, 1U), size == scalar * function.width(),
         nodes.binary(Op::mul, index, bytes(size))});
  }

  void visit_group_copy(const BuiltIn& function, const llvm::CallInst& call) {
    const BuiltIn::Type& type = function.parameters.front();
    NodeId stride = bytes(type.size);
    if (function.name.ends_with("strided_copy")) {
      stride = translator_.nodes.binary(Op::mul, stride, translator_.value(call.getArgOperand(3)));
    }
    const Extent extent{type.size, std::max(type.scalar_size, 1U), false,
                        one_of(call.getArgOperand(2), stride)};
    add(call.getArgOperand(1), Effect::read, extent);
    add(call.getArgOperand(0), Effect::write, extent);
  }

  void visit_pixel_access(bool writes, const llvm::CallInst& call) {
    const auto* image = llvm::dyn_cast<llvm::Argument>(call.getArgOperand(0));
    if (image == nullptr) throw Failure(with_place("it chooses an image as it runs"));
    add({.parameter = image->getArgNo(),
         .effect = writes ? Effect::write : Effect::read,
         .address = writes ? translator_.pixel_at(call.getArgOperand(1))
                           : translator_.pixel_read_by(call, image->getArgNo()),
         .is_certain = writes});
  }

  void pin(const std::string& reason) {
    if (summary_.pinning.empty()) summary_.pinning = with_place(reason);
  }

  /// The parameter that an object is, if it is a buffer.
  std::optional<unsigned> parameter_of(const llvm::Value* object) {
    const unsigned space = object->getType()->getPointerAddressSpace();
    summary_.sees_groups |= space == local_space;
    const bool is_made_up = llvm::Operator::getOpcode(object) == llvm::Instruction::IntToPtr;
    if ((space == private_space && !is_made_up) || space == local_space) return std::nullopt;
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(object)) return argument->getArgNo();
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(object)) {
      if (!variable->isConstant()) pin("it uses a variable of the program's");
    } else if (!llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(object)) {
      throw Failure(with_place("it uses a pointer that cannot be traced to an argument"));
    }
    return std::nullopt;
  }

  void add(const llvm::Value* pointer, Effect effect, const Extent& extent) {
    if (!pointer->getType()->isPointerTy()) return;
    llvm::SmallVector<const llvm::Value*, 2> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    for (const llvm::Value* object : objects) {
      const std::optional<unsigned> parameter = parameter_of(object);
      if (!parameter) continue;
      NodeId address = translator_.value(pointer);
      if (extent.offset) address = translator_.nodes.binary(Op::add, address, *extent.offset);
      add({.parameter = *parameter,
           .effect = effect,
           .address = {address},
           .size = extent.size,
           .granule = extent.granule,
           .is_certain = extent.is_certain && effect == Effect::write && objects.size() == 1});
    }
  }

  void add(Access access) {
    access.guard = translator_.guard(instruction_->getParent());
    access.place = place();
    summary_.parameters[access.parameter].may_be_written |= access.effect != Effect::read;
    const auto& [parameter, effect, guard, address, size, granule, is_certain, where] = access;
    if (seen_.emplace(parameter, effect, guard, address, size, granule).second) {
      summary_.accesses.push_back(std::move(access));
    }
  }

  analysis::KernelSummary& summary_;
  const llvm::DataLayout& layout_;
  Translator translator_;
  const llvm::Instruction* instruction_ = nullptr;
  std::set<std::tuple<unsigned, Effect, NodeId, std::array<NodeId, 3>, unsigned, unsigned>> seen_;
};

}  // namespace

void add_accesses(llvm::Function& kernel, analysis::KernelSummary& summary) {
  const AccessFinder finder(kernel, summary);
}

}  // namespace vcl::analyser
