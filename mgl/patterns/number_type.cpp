#include "mgl/patterns/number_type.hpp"

#include <fmt/core.h>
#include <mgl/array.hpp>
#include <mgl/run.hpp>

#include <cmath>
#include <limits>

#include "mgl/core/numbers.hpp"

namespace MGL::patterns {
namespace {

using detail::Type;

// The comparisons compile only for scalars.
std::optional<Type> ask_device(const SweepKernel& kernel, const std::string& type) {
  const std::string probe = fmt::format(
      "kernel void mgl_probe(global int* mgl_facts) {{\n"
      "  mgl_facts[0] = sizeof({0});\n"
      "  mgl_facts[1] = ({0})0.5f != ({0})0;\n"
      "  mgl_facts[2] = ({0})-1 < ({0})0;\n"
      "}}\n",
      type);
  const Array<int> facts(3);
  try {
    Run(kernel.task, Kernel(surround("", kernel.source, probe), "mgl_probe", kernel.build_options),
        1, overwrite(facts));
  } catch (const Error& error) {
    if (error.GetCode() != ERROR_BUILD) throw;
    return std::nullopt;
  }
  const std::vector<int> read = facts.Read();
  const auto size = static_cast<std::size_t>(read[0]);
  if (read[1] != 0)
    return size >= 4 ? std::optional(Type{Type::Kind::floating, size}) : std::nullopt;
  return Type{read[2] != 0 ? Type::Kind::signed_integer : Type::Kind::unsigned_integer, size};
}

}  // namespace

std::vector<Type> number_types_of(const SweepKernel& kernel,
                                  std::span<const Declaration> parameters) {
  std::vector<Type> types;
  for (const Declaration& parameter : parameters) {
    const vcl::BuiltInType built_in = vcl::built_in_type(parameter.type);
    auto type = built_in.width == 1 ? detail::type_of(built_in.scalar) : std::nullopt;
    if (!type) type = ask_device(kernel, parameter.type);
    if (!type) {
      Kernel(kernel.source, kernel.name, kernel.build_options).Build();  // the likelier cause
      throw Error(ERROR_ARGUMENT,
                  fmt::format("parameter '{}' is of type {}; a sweep takes only integers, float "
                              "and double",
                              parameter.name, parameter.type));
    }
    types.push_back(*type);
  }
  return types;
}

std::optional<std::string> encode(long double value, Type type) {
  std::optional<std::string> bytes;
  with_number_type(type, [&]<class T>(T /*zero*/) {
    using Limits = std::numeric_limits<T>;
    const bool within = value >= Limits::lowest() && value <= Limits::max();
    if (Limits::is_integer ? within && value == std::floor(value)
                           : within || !std::isfinite(value)) {
      const auto number = static_cast<T>(value);
      bytes = detail::BytesOf<T>({&number, 1});
    }
  });
  return bytes;
}

Sweep::Number decode(const void* bytes, Type type) {
  Sweep::Number result;
  with_number_type(type, [&]<class T>(T /*zero*/) {
    using Integer = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;
    result = static_cast<std::conditional_t<std::is_integral_v<T>, Integer, T>>(
        detail::number_at<T>(bytes));
  });
  return result;
}

}  // namespace MGL::patterns
