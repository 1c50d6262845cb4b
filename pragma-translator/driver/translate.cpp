#include "pragma-translator/driver/translate.hpp"

#include "pragma-translator/check/plan.hpp"
#include "pragma-translator/emit/emit.hpp"
#include "pragma-translator/frontend/frontend.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace mglc {
namespace {

bool terminal_has_colour() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr && terminal != nullptr &&
         std::string_view(terminal) != "dumb";
}

/// Under `-w` and `-Werror`.
Diagnostics graded(const Diagnostics& diagnostics, const CommandLine& line) {
  Diagnostics result;
  bool is_shown = true;
  for (const auto& [severity, span, message] : diagnostics.list()) {
    const bool is_warning = severity == Severity::warning;
    if (severity != Severity::note) is_shown = !is_warning || !line.warnings_are_off;
    if (!is_shown) continue;
    if (is_warning && line.warnings_are_errors) {
      result.error(span, "{} [-Werror]", message);
    } else {
      result.add(severity, span, message);
    }
  }
  return result;
}

}  // namespace

std::optional<Translation> translate(const std::string& path, const Words& flags,
                                     const CommandLine& line, const Arbiter& accepts) {
  Frontend frontend({path, flags, line.has_colour.value_or(terminal_has_colour())});
  const Program& program = frontend.program();
  if (!frontend.has_directives()) {
    return Translation{program.files.front().text, false, dependencies_of(program)};
  }

  Diagnostics diagnostics;
  const std::vector<Launch> launches = plan(program, diagnostics);
  const auto is_accepted = [&] { return accepts(emit(program, launches)); };
  if (!frontend.conclude(graded(diagnostics, line), line.error_limit, is_accepted)) return {};
  return Translation{emit(program, launches), true, dependencies_of(program)};
}

}  // namespace mglc
