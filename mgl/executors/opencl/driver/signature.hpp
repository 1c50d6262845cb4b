// Checking a launch's arguments against a kernel's parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/executors/opencl/driver/cl.hpp"

namespace MGL::detail {

struct Parameter {
  /// The first three are in the order of Operand's alternatives.
  enum class Kind : std::uint8_t { memory, value, local, image, sampler, unknown };

  Kind kind = Kind::unknown;
  bool read_only = false;      ///< It points to const.
  std::string type;            ///< As the kernel spells it, such as "float*".
  std::string declaration;     ///< With its name.
  std::optional<Type> scalar;  ///< Of the value or of what it points to, if that is built in.
  std::size_t width = 1;       ///< How many scalars make up that type.
  std::size_t size = 0;        ///< Of a value, if it is known.
};

/// Needs a program that was built with -cl-kernel-arg-info. Without it all kinds are unknown.
std::vector<Parameter> parameters_of(cl_kernel kernel);

/// Drivers give only the name of a typedef or a struct, and some take any bytes for it. This is
/// OpenCL C to put after the program's, which makes the compiler tell more. It is empty if all the
/// parameters that take values have built-in types.
std::string probe_for(const std::vector<Parameter>& parameters);

/// Completes `parameters` from a program that was built with their probe.
void read_probe(cl_program probe, cl_device_id device, std::vector<Parameter>& parameters);

/// Converts the numbers among the operands to their parameters' types. Throws ERROR_ARGUMENT for
/// an operand that does not suit its parameter.
void bind_operands(Stage& stage, const std::vector<Parameter>& parameters);

}  // namespace MGL::detail
