// The ways in which a kernel can reach a header, for the tests of each layer that has to cope.
#pragma once

#include <string>
#include <vector>

#include "tests/support/scratch.hpp"

namespace vcl::test {

/// Built in the folder "work" of `write_include_tree`, `source` gives the macro FOUND this value.
struct IncludeCase {
  std::string name;
  std::string source;
  std::string options;
  int found;
  bool works_on_pocl = true;  ///< natively; PoCL 3.1 understands no quotes after -I
};

/// Writes the headers under `root`, and returns cases that name them.
std::vector<IncludeCase> write_include_tree(const Scratch& root);

/// The kernel `report(global int*)`, which stores FOUND.
inline constexpr const char* report_found =
    "\nkernel void report(global int* out) { *out = FOUND; }\n";

}  // namespace vcl::test
