// Checks each directive against its kernel and its types, and decides what it does.
#pragma once

#include "pragma-translator/model/program.hpp"

#include <vector>

namespace mglc {

/// Host memory that a task names, once however often its clauses and its call repeat it.
struct Datum {
  const Item* item = nullptr;     ///< Its first mention, which is the one that is evaluated.
  const Item* written = nullptr;  ///< Its first mention in a clause that writes.
  ClauseKind access = ClauseKind::input;  ///< The one clause that says what all of them do.
  bool is_implied = false;
  bool is_passed_by_value = false;
  bool is_scattered = false;
  const Expression* halo = nullptr;
  const Clause* image = nullptr;  ///< That gives its sizes, if the kernel takes it as one.
  std::vector<const Parameter*> parameters;  ///< Those that point to it.
};

struct Launch {
  const Task* task = nullptr;
  const Kernel* kernel = nullptr;
  std::vector<Datum> data;
  /// The buffer arguments that no clause names. Their access is found from the kernel.
  Clause implied{.kind = ClauseKind::inout, .name = "infer"};
  bool is_scattered = false;
  bool has_rows = false;  ///< Its clauses say how to split it, in case MGL cannot tell.
};

/// One launch for each task directive. It points into the program, and is whole only if no error
/// was reported.
std::vector<Launch> plan(const Program& program, Diagnostics& diagnostics);

}  // namespace mglc
