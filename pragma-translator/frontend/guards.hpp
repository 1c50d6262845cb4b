// Decides where guards stand. A guard must be destroyed before any variable whose memory a task
// may be using, so one follows the declarations of such variables in every block that goes on to a
// directive, and one opens every function that has a directive.
#pragma once

#include "pragma-translator/frontend/sources.hpp"
#include "pragma-translator/frontend/survey.hpp"

#include <vector>

namespace mglc {

struct Guards {
  std::vector<Guard> places;
  /// See Task::is_exposed.
  llvm::DenseSet<const Directive*> exposed;
};

Guards place_guards(const Survey& survey, const Sources& sources);

}  // namespace mglc
