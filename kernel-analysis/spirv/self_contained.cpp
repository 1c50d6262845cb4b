#include "kernel-analysis/spirv/self_contained.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

namespace vcl::analysis {
namespace spirv {
namespace {

using Id = std::uint32_t;
using Ids = std::unordered_set<Id>;

constexpr std::uint32_t magic = 0x07230203;
constexpr std::size_t header_words = 5;

enum class Op : std::uint16_t {
  undef = 1,
  line = 8,
  ext_inst = 12,
  entry_point = 15,
  type_vector = 23,
  type_array = 28,
  type_struct = 30,
  type_pointer = 32,
  type_forward_pointer = 39,
  spec_constant_op = 52,
  function = 54,
  function_parameter = 55,
  function_end = 56,
  function_call = 57,
  variable = 59,
  load = 61,
  store = 62,
  copy_memory = 63,
  copy_memory_sized = 64,
  access_chain = 65,
  in_bounds_access_chain = 66,
  ptr_access_chain = 67,
  in_bounds_ptr_access_chain = 70,
  decorate = 71,
  composite_construct = 80,
  composite_extract = 81,
  composite_insert = 82,
  copy_object = 83,
  convert_u_to_ptr = 120,
  ptr_cast_to_generic = 121,
  generic_cast_to_ptr = 122,
  generic_cast_to_ptr_explicit = 123,
  bitcast = 124,
  select = 169,
  phi = 245,
  type_untyped_pointer = 4417,
  function_pointer_call = 5601,
  asm_call = 5611,
};

constexpr std::uint32_t parameter_attribute = 38;
constexpr std::uint32_t linkage_attributes = 41;
constexpr std::uint32_t by_value = 2;
constexpr std::uint32_t no_write = 6;
constexpr std::uint32_t no_read_write = 7;

struct Instruction {
  /// Throws std::out_of_range.
  [[nodiscard]] std::uint32_t at(std::size_t index) const {
    if (index >= operands.size()) throw std::out_of_range("an instruction is too short");
    return operands[index];
  }
  [[nodiscard]] std::span<const std::uint32_t> from(std::size_t index) const {
    return operands.subspan(std::min(index, operands.size()));
  }
  [[nodiscard]] std::string text(std::size_t index) const {
    const auto* start = reinterpret_cast<const char*>(from(index).data());
    return {start, ::strnlen(start, from(index).size_bytes())};
  }

  Op op;
  std::span<const std::uint32_t> operands;
};

struct Function {
  std::vector<Id> parameters;
  std::vector<Instruction> body;  ///< Empty if it is imported.
};

/// Its instructions point into the words that it is made from.
struct Module {
  /// Throws std::out_of_range.
  explicit Module(std::span<const std::uint32_t> words) {
    Function* open = nullptr;
    for (words = words.subspan(header_words); !words.empty();) {
      const std::size_t length = words.front() >> 16;
      if (length == 0 || length > words.size()) throw std::out_of_range("it is cut short");
      const Instruction next{static_cast<Op>(words.front()), words.subspan(1, length - 1)};
      words = words.subspan(length);
      if (gives_pointer(next)) pointers.insert(next.at(1));
      if (next.op == Op::function) {
        open = &functions[next.at(1)];
      } else if (open == nullptr) {
        declare(next);
      } else if (next.op == Op::function_end) {
        open = nullptr;
      } else if (next.op == Op::function_parameter) {
        open->parameters.push_back(next.at(1));
      } else if (next.op != Op::line) {
        open->body.push_back(next);
      }
    }
  }

  /// An instruction that has a result names its type first.
  [[nodiscard]] bool gives_pointer(const Instruction& next) const {
    return next.operands.size() > 1 && types_with_pointers.contains(next.at(0)) &&
           next.op != Op::type_pointer && next.op != Op::type_struct;
  }

  void declare(const Instruction& next) {
    const auto has_pointer = [this](Id type) { return types_with_pointers.contains(type); };
    switch (next.op) {
      case Op::entry_point:
        return void(kernels.emplace(next.text(2), next.at(1)));
      case Op::type_pointer:
      case Op::type_forward_pointer:
      case Op::type_untyped_pointer:
        return void(types_with_pointers.insert(next.at(0)));
      case Op::type_vector:
      case Op::type_array:
      case Op::type_struct:
        if (std::ranges::any_of(next.from(1), has_pointer)) types_with_pointers.insert(next.at(0));
        return;
      case Op::spec_constant_op:
        has_constant_address |= next.at(2) == static_cast<std::uint32_t>(Op::convert_u_to_ptr);
        return;
      case Op::decorate:
        return decorate(next);
      default:
        return;
    }
  }

  void decorate(const Instruction& next) {
    const Id target = next.at(0);
    if (next.at(1) == linkage_attributes && next.text(2).starts_with("__devicelib_")) {
      library_functions.insert(target);
    }
    if (next.at(1) != parameter_attribute) return;
    if (next.at(2) == by_value) by_value_parameters.insert(target);
    if (next.at(2) == no_write || next.at(2) == no_read_write) unwritten_parameters.insert(target);
  }

  std::map<std::string, Id> kernels;
  std::unordered_map<Id, Function> functions;
  Ids types_with_pointers;
  Ids pointers;  ///< The values of those types.
  Ids by_value_parameters;
  Ids unwritten_parameters;
  Ids library_functions;  ///< SYCL's imports of the C library, which touch only their arguments.
  bool has_constant_address = false;
};

/// Compilers make an entry point that only passes its parameters on to the kernel's own function.
const Function& unwrapped(const Module& module, const Function& entry) {
  const auto& body = entry.body;
  const bool is_wrapper = body.size() == 3 && body[1].op == Op::function_call &&
                          std::ranges::equal(body[1].from(3), entry.parameters);
  return is_wrapper ? module.functions.at(body[1].at(2)) : entry;
}

/// Looks through one function for a pointer that may come from memory.
class Inspection {
 public:
  Inspection(const Module& module, const Function& function, bool is_kernel) : module_(module) {
    if (is_kernel) {
      for (const Id parameter : function.parameters) {
        (module.by_value_parameters.contains(parameter) ? in_arguments_ : given_).insert(parameter);
      }
    }
    // Definitions come before their uses, except in a phi, which is never followed.
    for (const Instruction& next : function.body) follow(next);
    is_clean = std::ranges::all_of(function.body, [this](auto& next) { return accepts(next); });
  }

  bool is_clean;
  std::vector<Id> callees;

 private:
  static bool derives_pointer(Op op) {
    return op == Op::access_chain || op == Op::in_bounds_access_chain ||
           op == Op::ptr_access_chain || op == Op::in_bounds_ptr_access_chain ||
           op == Op::ptr_cast_to_generic || op == Op::generic_cast_to_ptr ||
           op == Op::generic_cast_to_ptr_explicit;
  }

  /// Whether all the pointers in its result are among its operands, or lie in a variable's memory.
  static bool passes_pointers_on(Op op) {
    return derives_pointer(op) || op == Op::select || op == Op::phi || op == Op::copy_object ||
           op == Op::composite_construct || op == Op::composite_insert ||
           op == Op::composite_extract || op == Op::variable || op == Op::undef ||
           op == Op::function_call;
  }

  void follow(const Instruction& next) {
    const bool is_cast = next.op == Op::bitcast && module_.gives_pointer(next);
    if ((derives_pointer(next.op) || is_cast) && in_arguments_.contains(next.at(2))) {
      in_arguments_.insert(next.at(1));
    }
    const bool is_given = next.op == Op::load
                              ? in_arguments_.contains(next.at(2))
                              : next.op == Op::composite_extract && given_.contains(next.at(2));
    if (is_given) given_.insert(next.at(1));
  }

  bool accepts(const Instruction& next) {
    if (next.op == Op::function_pointer_call || next.op == Op::asm_call) return false;
    if (next.op == Op::function_call) callees.push_back(next.at(2));
    return !may_change_arguments(next) && (!module_.gives_pointer(next) || has_known_origin(next));
  }

  [[nodiscard]] bool has_known_origin(const Instruction& next) const {
    if (next.op == Op::load) return given_.contains(next.at(1));
    if (next.op == Op::convert_u_to_ptr) return given_.contains(next.at(2));
    if (next.op == Op::bitcast)
      return given_.contains(next.at(2)) || module_.pointers.contains(next.at(2));
    return passes_pointers_on(next.op);
  }

  /// A literal that happens to equal such a pointer's id counts too, which errs on the safe side.
  [[nodiscard]] bool may_change_arguments(const Instruction& next) const {
    const auto is_one = [this](Id value) { return in_arguments_.contains(value); };
    if (next.op == Op::copy_memory || next.op == Op::copy_memory_sized) return is_one(next.at(0));
    if (next.op == Op::store) return is_one(next.at(0)) || is_one(next.at(1));
    if (next.op == Op::load || next.op == Op::composite_extract) return false;
    if (next.op == Op::ext_inst) return std::ranges::any_of(next.from(4), is_one);
    const bool is_followed = module_.gives_pointer(next) && is_one(next.at(1));
    return !is_followed && std::ranges::any_of(next.operands, is_one);
  }

  const Module& module_;
  Ids in_arguments_;  // pointers into the bytes that the kernel is given by value
  Ids given_;         // values that come unchanged from its arguments
};

/// The functions that may take a pointer from memory, by themselves or through their callees.
Ids doubtful_functions(const Module& module) {
  std::unordered_multimap<Id, Id> callers;
  std::vector<Id> open;
  for (const auto& [id, function] : module.functions) {
    const Inspection found(module, function, false);
    const bool is_unknown = function.body.empty() && !module.library_functions.contains(id);
    if (!found.is_clean || is_unknown) open.push_back(id);
    for (const Id callee : found.callees) callers.emplace(callee, id);
  }
  Ids doubtful;
  while (!open.empty()) {
    const Id next = open.back();
    open.pop_back();
    if (!doubtful.insert(next).second) continue;
    for (auto [call, end] = callers.equal_range(next); call != end; ++call)
      open.push_back(call->second);
  }
  return doubtful;
}

std::map<std::string, SelfContained> find_in(const Module& module) {
  std::map<std::string, SelfContained> found;
  if (module.has_constant_address) return found;
  const Ids doubtful = doubtful_functions(module);
  const auto is_doubtful = [&](Id callee) { return doubtful.contains(callee); };
  for (const auto& [name, id] : module.kernels) {
    const Function& kernel = unwrapped(module, module.functions.at(id));
    const Inspection own(module, kernel, true);
    if (kernel.body.empty() || !own.is_clean || std::ranges::any_of(own.callees, is_doubtful))
      continue;
    std::vector<bool>& only_reads = found[name].only_reads;
    for (const Id parameter : kernel.parameters) {
      only_reads.push_back(module.unwritten_parameters.contains(parameter));
    }
  }
  return found;
}

}  // namespace
}  // namespace spirv

std::map<std::string, SelfContained> self_contained_kernels(std::string_view module) {
  std::vector<std::uint32_t> words(module.size() / sizeof(std::uint32_t));
  if (words.size() < spirv::header_words) return {};
  std::memcpy(words.data(), module.data(), std::span(words).size_bytes());
  if (words.front() != spirv::magic) return {};
  try {
    return spirv::find_in(spirv::Module(words));
  } catch (const std::out_of_range&) {
    return {};
  }
}

}  // namespace vcl::analysis
