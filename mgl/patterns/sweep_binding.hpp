// A sweep's axes and outputs, matched by name to the parameters of a kernel.
#pragma once

#include <mgl/sweep.hpp>

#include <cstddef>
#include <string>
#include <vector>

#include "mgl/patterns/outline.hpp"

namespace MGL::patterns {

struct SweepBinding {
  /// An axis, with its values in the parameter's type.
  struct Swept {
    detail::Type type;
    std::string bytes;
    std::size_t count = 0;
    std::size_t period = 1;  ///< Points from one value to the next.

    [[nodiscard]] const char* at(std::size_t point) const {
      return &bytes[point / period % count * type.size];
    }
  };

  struct Output {
    detail::Type type;
    std::size_t count = 0;  ///< At each point.
  };

  /// A parameter takes an axis, an output or a fixed argument, by its index among those.
  struct Slot {
    enum class Kind : unsigned char { swept, output, fixed };

    Declaration declaration;
    Kind kind = Kind::fixed;
    std::size_t index = 0;
  };

  /// Throws ERROR_ARGUMENT, or ERROR_BUILD, if they do not match.
  SweepBinding(const Sweep& sweep, SweepKernel given);

  SweepKernel kernel;  ///< With its name.
  bool may_use_local_memory = false;
  std::vector<Slot> slots;
  std::vector<Swept> swept;
  std::vector<Output> outputs;
  std::vector<std::string> columns;
};

}  // namespace MGL::patterns
