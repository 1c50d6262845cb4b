#include "pragma-translator/emit/emit.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

namespace mglc {
namespace {

/// `repeat` counts the earlier guards with this line number.
Edit emit_guard(const Guard& guard, int repeat) {
  std::string names;
  for (const auto& [name, is_borrowed] : guard.variables) {
    names += names.empty() ? "" : ", ";
    names += is_borrowed ? "MGL::directives::borrowed(" + name + ")" : name;
  }
  return {guard.place,
          fmt::format(" const MGL::directives::Guard mgl_guard_{}{}{{{}}};", guard.place.first_line,
                      repeat == 0 ? "" : fmt::format("_{}", repeat), names)};
}

}  // namespace

std::string emit(const Program& program, const std::vector<Launch>& launches) {
  std::vector<Edit> edits;
  std::map<unsigned, int> guards_on_line;
  emit_marks(program, edits);
  for (const Loop& loop : program.loops) emit_loop(loop, edits);
  for (const Guard& guard : program.guards) {
    edits.push_back(emit_guard(guard, guards_on_line[guard.place.first_line]++));
  }
  std::set<const Kernel*> scattered;
  for (const Launch& launch : launches) {
    emit_task(launch, program.files, edits);
    if (launch.has_rows) scattered.insert(launch.kernel);
  }
  for (const Statement& wait : program.waits) {
    if (!wait.instantiation) edits.push_back(emit_wait(wait));
  }
  for (const Kernel& kernel : program.kernels) {
    edits.push_back(emit_kernel(kernel, scattered.contains(&kernel)));
  }
  for (const Extent& block : program.declare_blocks) edits.push_back({block, ""});
  for (const Extent& name : program.usings) edits.push_back({name, std::string(kernel_prefix)});

  return "// Translated by mglc. Change the source that the #line below names, not this file.\n"
         "#include <mgl/directives.hpp>\n" +
         line_marker(1, program.files.front().name) +
         rewrite(program.files, std::move(edits), Inlining::edited);
}

}  // namespace mglc
