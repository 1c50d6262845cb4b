#include "mgl/executors/opencl/driver/signature.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>
#include <utility>

namespace MGL::detail {
namespace {

using TypeKind = Type::Kind;

constexpr auto built_in_types = std::to_array<std::pair<std::string_view, Type>>({
    {"char", Type::Of<cl_char>()},
    {"uchar", Type::Of<cl_uchar>()},
    {"short", Type::Of<cl_short>()},
    {"ushort", Type::Of<cl_ushort>()},
    {"int", Type::Of<cl_int>()},
    {"uint", Type::Of<cl_uint>()},
    {"long", Type::Of<cl_long>()},
    {"ulong", Type::Of<cl_ulong>()},
    {"float", Type::Of<cl_float>()},
    {"double", Type::Of<cl_double>()},
});

// Reads names such as "uint", "float4" and "float4*".
void parse_type(std::string_view name, Parameter& parameter) {
  name = name.substr(0, name.find_first_of("* "));
  const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
  std::size_t width = 1;
  const char* const end = name.data() + name.size();
  if (digits != name.size() && std::from_chars(&name[digits], end, width).ptr != end) return;
  if (width != 1 && width != 2 && width != 3 && width != 4 && width != 8 && width != 16) return;
  for (const auto& [known, type] : built_in_types) {
    if (known != name.substr(0, digits)) continue;
    parameter.scalar = type;
    parameter.width = width == 3 ? 4 : width;
    parameter.size = type.size * parameter.width;
  }
}

// An image is known by its access qualifier, since a type of the program's may have any name.
Parameter::Kind kind_of(cl_kernel_arg_address_qualifier space,
                        cl_kernel_arg_access_qualifier access, std::string_view type) {
  const bool is_image = access != 0 && access != CL_KERNEL_ARG_ACCESS_NONE && !type.ends_with('*');
  if (is_image || type == "sampler_t") return Parameter::Kind::unsupported;
  switch (space) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL:
    case CL_KERNEL_ARG_ADDRESS_CONSTANT:
      return Parameter::Kind::memory;
    case CL_KERNEL_ARG_ADDRESS_LOCAL:
      return Parameter::Kind::local;
    case CL_KERNEL_ARG_ADDRESS_PRIVATE:
      return Parameter::Kind::value;
    default:
      return Parameter::Kind::unknown;
  }
}

/// Calls `visit(T{})` with the C++ type that is `type`. Returns false if there is none.
template <class Visit>
bool with_number_type(Type type, const Visit& visit) {
  return [&]<class... T>(T... zero) {
    return ((type == Type::Of<T>() && (visit(zero), true)) || ...);
  }(cl_char{}, cl_uchar{}, cl_short{}, cl_ushort{}, cl_int{}, cl_uint{}, cl_long{}, cl_ulong{},
         cl_float{}, cl_double{});
}

std::string name_of(Type type) {
  for (const auto& [name, known] : built_in_types) {
    if (known == type) return std::string(name);
  }
  return fmt::format("{}-byte", type.size);
}

// Every 64-bit integer and every double fits a long double of x86-64 or AArch64 exactly.
using Number = long double;

[[noreturn]] void refuse_operand(const std::string& why) { throw Error(ERROR_ARGUMENT, why); }

void convert(ValueArgument& value, Type wanted) {
  if (value.type.kind == TypeKind::floating && wanted.kind != TypeKind::floating) {
    refuse_operand("needs an integer, but got a floating-point number");
  }
  std::string converted;
  for (std::size_t at = 0; at < value.bytes.size(); at += value.type.size) {
    Number number = 0;
    const bool known = with_number_type(value.type, [&](auto given) {
      std::memcpy(&given, &value.bytes[at], sizeof(given));
      number = static_cast<Number>(given);
    });
    if (!known) refuse_operand(fmt::format("cannot take a {} number", name_of(value.type)));
    const bool is_amount = value.stepped && at != 0;
    if (is_amount && value.type == Type::Of<cl_uint>() && wanted != Type::Of<cl_uint>() &&
        number > std::numeric_limits<cl_int>::max()) {
      refuse_operand(
          "is stepped by an unsigned amount that may mean a negative one; make it signed");
    }
    with_number_type(wanted, [&]<class T>(T /*zero*/) {
      using Limits = std::numeric_limits<T>;
      // Unsigned numbers wrap, and so can count down too.
      if (is_amount && number < 0 && !Limits::is_signed)
        number += static_cast<Number>(Limits::max()) + 1;
      if (std::isfinite(number) && (number < Limits::lowest() || number > Limits::max())) {
        refuse_operand(fmt::format("cannot hold {}", number));
      }
      const T result = static_cast<T>(number);
      converted += BytesOf<T>({&result, 1});
    });
  }
  value.bytes = std::move(converted);
  value.type = wanted;
}

void bind_value(ValueArgument& value, const Parameter& parameter) {
  if (parameter.scalar && value.type.kind != TypeKind::other) {
    if (parameter.width != 1) refuse_operand("needs a vector, but got one number");
    if (value.type != *parameter.scalar) convert(value, *parameter.scalar);
  }
  if (value.stepped && value.type.size < sizeof(cl_int)) {
    refuse_operand("is stepped, which only numbers of 4 and 8 bytes can be");
  }
  const std::size_t given = value_for(value, 0).size();
  if (parameter.size != 0 && given != parameter.size) {
    refuse_operand(fmt::format("takes {} bytes, but got {}", parameter.size, given));
  }
}

bool needs_probe(const Parameter& parameter) {
  return parameter.kind == Parameter::Kind::value && !parameter.scalar;
}

std::string probe_name(std::size_t index) { return fmt::format("mgl_probe_{}", index); }

// Signs may differ, and bytes may stand for anything.
void check_elements(const Use& use, const Parameter& parameter) {
  const Type given = use.element;
  if (!parameter.scalar || given.kind == TypeKind::other) return;
  const Type wanted = *parameter.scalar;
  if (given.size == 1 || wanted.size == 1) return;
  if (given.size != wanted.size ||
      (given.kind == TypeKind::floating) != (wanted.kind == TypeKind::floating)) {
    refuse_operand(fmt::format("got an array of {}", name_of(given)));
  }
}

void bind_operand(Operand& operand, const Parameter& parameter) {
  constexpr auto kinds = std::to_array<std::string_view>({"a buffer", "a value", "local memory"});
  if (parameter.kind == Parameter::Kind::unknown) return;
  if (parameter.kind == Parameter::Kind::unsupported) {
    refuse_operand("is an image or a sampler, which MGL cannot pass");
  }
  const auto wanted = static_cast<std::size_t>(parameter.kind);
  if (operand.index() != wanted) {
    refuse_operand(
        fmt::format("needs {}, but got {}", kinds.at(wanted), kinds.at(operand.index())));
  }
  if (auto* value = std::get_if<ValueArgument>(&operand)) bind_value(*value, parameter);
  if (const auto* use = std::get_if<Use>(&operand)) check_elements(*use, parameter);
}

}  // namespace

std::vector<Parameter> parameters_of(cl_kernel kernel) {
  std::vector<Parameter> parameters(
      cl::query<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  for (cl_uint index = 0; index < parameters.size(); ++index) {
    const auto text = [&](cl_kernel_arg_info name) {
      return cl::query<std::string>(clGetKernelArgInfo, kernel, index, name);
    };
    const auto qualifier = [&](cl_kernel_arg_info name) {
      return cl::query<cl_uint>(clGetKernelArgInfo, kernel, index, name);
    };
    const std::string type = text(CL_KERNEL_ARG_TYPE_NAME);
    Parameter& parameter = parameters[index];
    parameter.kind = kind_of(qualifier(CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                             qualifier(CL_KERNEL_ARG_ACCESS_QUALIFIER), type);
    parameter.read_only = (cl::query<cl_kernel_arg_type_qualifier>(
                               clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER) &
                           CL_KERNEL_ARG_TYPE_CONST) != 0;
    parameter.type = type;
    parameter.declaration = fmt::format("{} {}", type, text(CL_KERNEL_ARG_NAME));
    parse_type(type, parameter);
  }
  return parameters;
}

// A kernel's required work-group size is the one constant that the host can ask for. Here it holds
// the type's size, and its place among the built-in types counted from 2.
std::string probe_for(const std::vector<Parameter>& parameters) {
  std::string probe;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!needs_probe(parameters[index])) continue;
    const std::string& type = parameters[index].type;
    probe += fmt::format("\n\n__attribute__((reqd_work_group_size(sizeof({}), 1", type);
    for (std::size_t place = 0; place < built_in_types.size(); ++place) {
      const std::string_view name = built_in_types[place].first;
      const bool optional = name == "double";
      probe += fmt::format("{}\n+ {} * __builtin_types_compatible_p({}, {})\n{}",
                           optional ? "\n#ifdef cl_khr_fp64" : "", place + 1, type, name,
                           optional ? "#endif\n" : "");
    }
    probe += fmt::format(", 1))) kernel void {}(global int* x) {{}}\n", probe_name(index));
  }
  return probe;
}

void read_probe(cl_program probe, cl_device_id device, std::vector<Parameter>& parameters) {
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!needs_probe(parameters[index])) continue;
    const cl::Kernel kernel(clCreateKernel(probe, probe_name(index).c_str(), nullptr));
    if (!kernel) continue;
    const auto [size, place, one] = cl::query<std::array<std::size_t, 3>>(
        clGetKernelWorkGroupInfo, kernel.get(), device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    parameters[index].size = size;
    if (place >= 2 && place - 2 < built_in_types.size()) {
      parameters[index].scalar = built_in_types[place - 2].second;
    }
  }
}

void bind_operands(Stage& stage, const std::vector<Parameter>& parameters) {
  if (stage.operands.size() != parameters.size()) {
    std::string list;
    for (const Parameter& each : parameters) list += (list.empty() ? "" : ", ") + each.declaration;
    refuse_operand(fmt::format("kernel {}({}) takes {} argument{}, but got {}", stage.kernel->name,
                               list, parameters.size(), parameters.size() == 1 ? "" : "s",
                               stage.operands.size()));
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    try {
      bind_operand(stage.operands[index], parameters[index]);
    } catch (const Error& error) {
      refuse_operand(fmt::format("argument {} ({}) of kernel {} {}", index,
                                 parameters[index].declaration, stage.kernel->name, error.what()));
    }
  }
}

}  // namespace MGL::detail
