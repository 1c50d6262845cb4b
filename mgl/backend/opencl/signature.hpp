// Checking a launch's arguments against a kernel's parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mgl/backend/opencl/cl.hpp"
#include "mgl/core/work.hpp"

namespace MGL::detail {

struct Parameter {
  /// The kinds that MGL can pass are in the order of Operand's alternatives.
  enum class Kind : std::uint8_t { memory, value, local, unsupported, unknown };

  Kind kind = Kind::unknown;
  std::string declaration;     ///< Such as "float* x".
  std::optional<Type> scalar;  ///< Of the value or of what it points to, if that is built in.
  std::size_t width = 1;       ///< How many scalars make up that type.
};

/// Needs a program that was built with -cl-kernel-arg-info. Without it all kinds are unknown.
std::vector<Parameter> parameters_of(cl_kernel kernel);

/// Converts the numbers among the operands to their parameters' types. Throws ERROR_ARGUMENT for
/// an operand that does not suit its parameter.
void bind_operands(Step& step, const std::vector<Parameter>& parameters);

}  // namespace MGL::detail
