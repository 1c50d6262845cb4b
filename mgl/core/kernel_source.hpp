#pragma once

#include <string>
#include <string_view>

namespace MGL::detail {

struct ProgramSource {
  std::string text;
  std::string options;
};

struct KernelSource {
  const ProgramSource* program;
  std::string name;
};

/// The one record, for the life of the process, of the kernel `name` of a program. Its address and
/// its program's are their identities. Thread-safe.
const KernelSource& intern_kernel(std::string_view text, std::string_view options,
                                  std::string_view name);

}  // namespace MGL::detail
