// The translator's built-in functions.
#include "kernel-analysis/analyser/translator.hpp"

namespace vcl::analyser {
namespace {

const std::map<std::string, Op, std::less<>> work_item_functions{
    {"get_global_id", Op::global_id},    {"get_local_id", Op::local_id},
    {"get_group_id", Op::group_id},      {"get_global_size", Op::global_size},
    {"get_local_size", Op::local_size},  {"get_enqueued_local_size", Op::enqueued_local_size},
    {"get_num_groups", Op::group_count}, {"get_global_offset", Op::global_offset}};

const std::map<std::string, unsigned, std::less<>> image_axes{
    {"get_image_width", 0}, {"get_image_height", 1}, {"get_image_depth", 2}};

/// Samplers that take the nearest pixel at plain coordinates, as opencl-c-base.h numbers them.
enum Sampler : std::uint8_t { unchecked = 0x10, clamping_to_edge = 0x12, clamping = 0x14 };

/// Nothing if it is not known until the kernel runs.
std::optional<std::uint64_t> sampler_of(const llvm::CallInst& read) {
  if (read.arg_size() == 2) return unchecked;
  const auto* made = llvm::dyn_cast<llvm::CallInst>(read.getArgOperand(1));
  if (read.arg_size() != 3 || made == nullptr ||
      made->getCalledOperand()->getName() != "__translate_sampler_initializer") {
    return std::nullopt;
  }
  const auto* modes = llvm::dyn_cast<llvm::ConstantInt>(made->getArgOperand(0));
  return modes != nullptr ? std::optional(modes->getZExtValue()) : std::nullopt;
}

}  // namespace

std::array<NodeId, 3> Translator::pixel_at(const llvm::Value* coordinates) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(coordinates->getType());
  std::array<NodeId, 3> pixel{};
  for (unsigned axis = 0; axis < pixel.size(); ++axis) {
    const bool is_given = axis < (vector != nullptr ? vector->getNumElements() : 1);
    pixel[axis] = is_given ? value(coordinates, axis) : nodes.constant(0, 32);
  }
  return pixel;
}

// Any other sampler, or an unchecked read outside the image, may take any pixel.
std::array<NodeId, 3> Translator::pixel_read_by(const llvm::CallInst& call, unsigned image) {
  const llvm::Value* coordinates = call.getArgOperand(call.arg_size() - 1);
  const std::optional<std::uint64_t> sampler =
      coordinates->getType()->isIntOrIntVectorTy(32) ? sampler_of(call) : std::nullopt;
  std::array<NodeId, 3> any{};
  for (NodeId& coordinate : any) coordinate = unknown(32, call.getParent());
  if (sampler != unchecked && sampler != clamping_to_edge && sampler != clamping) return any;

  std::array<NodeId, 3> pixel = pixel_at(coordinates);
  NodeId is_inside = always;
  for (unsigned axis = 0; axis < pixel.size(); ++axis) {
    const NodeId size = nodes.add({Op::image_size, 32, {}, image, axis});
    if (sampler == unchecked) {
      is_inside = nodes.both(is_inside, nodes.binary(Op::ult, pixel[axis], size));
    } else {
      const NodeId last = nodes.binary(Op::sub, size, nodes.constant(1, 32));
      const NodeId positive = nodes.binary(Op::smax, pixel[axis], nodes.constant(0, 32));
      pixel[axis] = nodes.binary(Op::smin, positive, last);
    }
  }
  for (unsigned axis = 0; axis < pixel.size(); ++axis) {
    if (sampler == unchecked) pixel[axis] = nodes.select(is_inside, pixel[axis], any[axis]);
  }
  return pixel;
}

std::optional<NodeId> Translator::call(const llvm::CallInst& call, unsigned lane) {
  if (call.getCalledFunction() == nullptr || !call.getType()->isIntOrIntVectorTy()) return {};
  const BuiltIn function(call.getCalledFunction()->getName());
  if (function.name.starts_with("get_")) return query(function, call, lane);
  const bool takes_integers = llvm::all_of(
      call.args(), [](const llvm::Use& use) { return use->getType()->isIntOrIntVectorTy(); });
  return takes_integers && !function.parameters.empty() ? integer_function(function, call, lane)
                                                        : std::nullopt;
}

std::optional<NodeId> Translator::query(const BuiltIn& function, const llvm::CallInst& call,
                                        unsigned lane) {
  const std::string& name = function.name;
  const std::uint8_t bits = bits_of(call.getType());
  if (name == "get_work_dim") return nodes.add({Op::dimensions, bits});
  if (name == "get_global_linear_id" || name == "get_local_linear_id") {
    return linear_id(name == "get_global_linear_id", bits);
  }
  if (call.arg_size() != 1) return std::nullopt;
  if (const auto found = work_item_functions.find(name); found != work_item_functions.end()) {
    return nodes.add({found->second, bits, {value(call.getArgOperand(0))}});
  }
  const auto* image = llvm::dyn_cast<llvm::Argument>(call.getArgOperand(0));
  if (image == nullptr || (name != "get_image_dim" && !image_axes.contains(name))) return {};
  return nodes.add({Op::image_size,
                    bits,
                    {},
                    image->getArgNo(),
                    name == "get_image_dim" ? lane : image_axes.at(name)});
}

NodeId Translator::linear_id(bool is_global, std::uint8_t bits) {
  NodeId id = nodes.constant(0, bits);
  for (const int dimension : {2, 1, 0}) {
    const auto ask = [&](Op op) { return nodes.add({op, bits, {nodes.constant(dimension, 32)}}); };
    id = nodes.binary(Op::mul, id, ask(is_global ? Op::global_size : Op::local_size));
    id = nodes.binary(Op::add, id, ask(is_global ? Op::global_id : Op::local_id));
    if (is_global) id = nodes.binary(Op::sub, id, ask(Op::global_offset));
  }
  return id;
}

std::optional<NodeId> Translator::integer_function(const BuiltIn& function,
                                                   const llvm::CallInst& call, unsigned lane) {
  const std::string& name = function.name;
  const bool is_signed = function.parameters.front().is_signed;
  const std::uint8_t bits = bits_of(call.getType());
  std::array<NodeId, 3> given{};
  if (call.arg_size() > given.size()) return std::nullopt;
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    given[index] = value(call.getArgOperand(index), lane);
  }
  const auto [a, b, c] = given;
  const Op least = is_signed ? Op::smin : Op::umin;
  const Op most = is_signed ? Op::smax : Op::umax;
  const NodeId zero = nodes.constant(0, bits);

  if (name == "min" || name == "max") return nodes.binary(name == "min" ? least : most, a, b);
  if (name == "clamp") return nodes.binary(least, nodes.binary(most, a, b), c);
  if (name == "abs") return is_signed ? nodes.binary(most, a, nodes.binary(Op::sub, zero, a)) : a;
  if (name.starts_with("convert_") && name.find("_sat") == std::string::npos) {
    return nodes.resize(a, bits, is_signed);
  }
  if (name == "select") {  // a vector's lanes are chosen by their highest bits
    const bool is_vector = call.getType()->isVectorTy();
    const NodeId test = nodes.binary(is_vector ? Op::slt : Op::eq, c, zero);
    return nodes.select(is_vector ? test : nodes.negation(test), b, a);
  }
  if (name != "mul24" && name != "mad24") return std::nullopt;

  // Beyond 24 bits, the result is the driver's choice.
  const auto fits = [&](NodeId factor) {
    const NodeId moved =
        nodes.binary(Op::add, factor, nodes.constant(is_signed ? 1 << 23 : 0, bits));
    return nodes.binary(Op::ult, moved, nodes.constant(1 << 24, bits));
  };
  const std::array both_fit{fits(a), fits(b)};
  const NodeId exact = nodes.binary(Op::mul, a, b);
  const NodeId any = unknown(bits, call.getParent());
  const NodeId product = nodes.select(nodes.both(both_fit[0], both_fit[1]), exact, any);
  return name == "mad24" ? nodes.binary(Op::add, product, c) : product;
}

}  // namespace vcl::analyser
