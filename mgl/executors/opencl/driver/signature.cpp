#include "mgl/executors/opencl/driver/signature.hpp"

#include <fmt/core.h>
#include <mgl/error.hpp>

#include <array>
#include <cmath>
#include <limits>
#include <mgl/reduction.hpp>
#include <string_view>
#include <utility>

#include "common/text.hpp"
#include "mgl/core/numbers.hpp"

namespace MGL::detail {
namespace {

using TypeKind = Type::Kind;

// An image is known by its access qualifier, since a type of the program's may have any name.
Parameter::Kind kind_of(cl_kernel_arg_address_qualifier space,
                        cl_kernel_arg_access_qualifier access, std::string_view type) {
  const bool is_image = access != 0 && access != CL_KERNEL_ARG_ACCESS_NONE && !type.ends_with('*');
  if (is_image) return Parameter::Kind::image;
  if (type == "sampler_t") return Parameter::Kind::sampler;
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
    const bool known = with_number_type(value.type, [&]<class T>(T /*zero*/) {
      number = static_cast<Number>(number_at<T>(&value.bytes[at]));
    });
    if (!known) refuse_operand(fmt::format("cannot take a {} number", NameOf(value.type)));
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

// Signs may differ, and bytes may stand for anything.
void check_elements(const Use& use, const Parameter& parameter) {
  const Type given = use.element;
  if (!parameter.scalar) return;
  if (given.kind == TypeKind::other) {
    if (parameter.width == 1 || given.size % parameter.size == 0 ||
        parameter.size % given.size == 0)
      return;
    refuse_operand(
        fmt::format("has elements of {} bytes, but got an array whose elements have {}; pad them "
                    "to that size, or take a pointer to {} and use vload",
                    parameter.size, given.size, NameOf(*parameter.scalar)));
  }
  const Type wanted = *parameter.scalar;
  if (given.size == 1 || wanted.size == 1) return;
  if (given.size != wanted.size ||
      (given.kind == TypeKind::floating) != (wanted.kind == TypeKind::floating)) {
    refuse_operand(fmt::format("got an array of {}", NameOf(given)));
  }
}

Parameter::Kind kind_of(const Operand& operand) {
  const auto* use = std::get_if<Use>(&operand);
  const auto* value = std::get_if<ValueArgument>(&operand);
  if (use != nullptr && use->image) return Parameter::Kind::image;
  if (value != nullptr && value->is_sampler) return Parameter::Kind::sampler;
  return static_cast<Parameter::Kind>(operand.index());
}

void check_image(const Use& use, const Parameter& parameter) {
  const auto type = fmt::format("image{}d_t", 3 - std::ranges::count(use.image->size, 0U));
  if (parameter.type.starts_with("image") && parameter.type != type)
    refuse_operand("got an " + type);
}

void bind_operand(Operand& operand, const Parameter& parameter) {
  constexpr auto kinds = std::to_array<std::string_view>(
      {"a buffer", "a value", "local memory", "an Image", "a Sampler"});
  if (parameter.kind == Parameter::Kind::unknown) return;
  if (kind_of(operand) != parameter.kind) {
    refuse_operand(fmt::format("needs {}, but got {}",
                               kinds.at(static_cast<std::size_t>(parameter.kind)),
                               kinds.at(static_cast<std::size_t>(kind_of(operand)))));
  }
  if (auto* value = std::get_if<ValueArgument>(&operand)) bind_value(*value, parameter);
  auto* use = std::get_if<Use>(&operand);
  if (use == nullptr) return;
  use->image ? check_image(*use, parameter) : check_elements(*use, parameter);
  if (use->reduction && use->reduction->type.empty()) {
    Reduction typed = *use->reduction;
    typed.type = parameter.type.substr(0, parameter.type.find('*'));
    use->reduction = std::make_shared<const Reduction>(std::move(typed));
  }
}

}  // namespace

std::vector<Parameter> parameters_of(cl_kernel kernel) {
  std::vector<Parameter> parameters(
      vcl::query<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS));
  for (cl_uint index = 0; index < parameters.size(); ++index) {
    const auto text = [&](cl_kernel_arg_info name) {
      return vcl::query<std::string>(clGetKernelArgInfo, kernel, index, name);
    };
    const auto qualifier = [&](cl_kernel_arg_info name) {
      return vcl::query<cl_uint>(clGetKernelArgInfo, kernel, index, name);
    };
    const std::string type = text(CL_KERNEL_ARG_TYPE_NAME);
    Parameter& parameter = parameters[index];
    parameter.kind = kind_of(qualifier(CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                             qualifier(CL_KERNEL_ARG_ACCESS_QUALIFIER), type);
    parameter.read_only = (vcl::query<cl_kernel_arg_type_qualifier>(
                               clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER) &
                           CL_KERNEL_ARG_TYPE_CONST) != 0;
    parameter.type = type;
    parameter.declaration = fmt::format("{} {}", type, text(CL_KERNEL_ARG_NAME));
    const vcl::BuiltInType built_in =
        vcl::built_in_type(vcl::text::trim(type.substr(0, type.find('*'))));
    parameter.scalar = type_of(built_in.scalar);
    parameter.width = built_in.width;
    parameter.size = built_in.size();
  }
  return parameters;
}

std::string probe_for(const std::vector<Parameter>& parameters) {
  std::string probe;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (needs_probe(parameters[index])) probe += vcl::probe_source(parameters[index].type, index);
  }
  return probe;
}

void read_probe(cl_program probe, cl_device_id device, std::vector<Parameter>& parameters) {
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto probed =
        needs_probe(parameters[index]) ? vcl::read_probe(probe, device, index) : std::nullopt;
    if (!probed) continue;
    parameters[index].size = probed->size;
    parameters[index].scalar = type_of(probed->scalar);
  }
}

void bind_operands(Stage& stage, const std::vector<Parameter>& parameters) {
  if (stage.operands.size() != parameters.size()) {
    const std::string list = vcl::text::join(parameters, ", ", &Parameter::declaration);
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
