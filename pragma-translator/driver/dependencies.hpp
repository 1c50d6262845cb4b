// Dependency files. The compiler cannot write them: it sees neither the source, nor the headers
// that have been put into it, nor those of the kernels.
#pragma once

#include "pragma-translator/driver/command_line.hpp"
#include "pragma-translator/model/program.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace mglc {

struct Dependency {
  std::string path;
  bool is_system = false;
};

/// The source, then each other file that was read for it, once.
std::vector<Dependency> dependencies_of(const Program& program);

/// A rule in make's syntax. `target` counts unless the options name some.
std::string make_rule(const std::vector<Dependency>& dependencies, const DependencyOptions& options,
                      const std::string& target);

std::string escape_for_make(std::string_view path);

}  // namespace mglc
