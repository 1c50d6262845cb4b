// The OpenCL drivers that the loader is set to find.
#pragma once

#include <string>
#include <vector>

#include "common/process/child.hpp"

namespace vcl {

struct Registration {
  std::string place;    ///< a file, or a variable
  std::string library;  ///< as it is written there; empty if the file cannot be read

  [[nodiscard]] bool is_vcl() const;
};

/// Where ocl-icd looks: a folder, an .icd file, or a library itself.
std::string vendors_place(const process::Variables& environment);

/// In the order of their names.
std::vector<Registration> registered_drivers(const process::Variables& environment);

}  // namespace vcl
