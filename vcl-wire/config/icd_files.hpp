// The OpenCL drivers that the loader is set to find.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace vcl {

struct Registration {
  std::string place;    ///< a file, or a variable
  std::string library;  ///< as it is written there; empty if the file cannot be read

  [[nodiscard]] bool is_vcl() const;
};

/// Gives a variable of some process's environment, or nothing.
using VariableSource = std::function<std::string(const char* name)>;

std::string own_variable(const char* name);

/// Where ocl-icd looks: a folder, an .icd file, or a library itself.
std::string vendors_place(const VariableSource& variable);

/// In the order of their names.
std::vector<Registration> registered_drivers(const VariableSource& variable);

}  // namespace vcl
