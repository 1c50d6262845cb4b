// The translated source: the user's text, with calls of <mgl/directives.hpp> for the directives.
#pragma once

#include "pragma-translator/check/plan.hpp"
#include "pragma-translator/emit/rewrite.hpp"

#include <string>
#include <vector>

namespace mglc {

/// The program must have no errors.
std::string emit(const Program& program, const std::vector<Launch>& launches);

/// A class that describes the kernel, in place of its directive and its code.
Edit emit_kernel(const Kernel& kernel, bool is_scattered);

/// One expression in place of the directive and the call, with each of the user's on its own line.
void emit_task(const Launch& launch, const Files& files, std::vector<Edit>& edits);

Edit emit_wait(const Statement& wait);

/// In place of the directive. emit_marks() closes what it opens.
void emit_loop(const Loop& loop, std::vector<Edit>& edits);

/// The ends of all parallel loops, and the waits for them.
void emit_marks(const Program& program, std::vector<Edit>& edits);

}  // namespace mglc
