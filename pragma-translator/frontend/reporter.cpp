#include "pragma-translator/frontend/reporter.hpp"

#include <clang/Basic/DiagnosticOptions.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>
#include <array>
#include <list>
#include <utility>

namespace mglc {
namespace {

clang::DiagnosticOptions* printer_options(bool has_colour) {
  auto* options = new clang::DiagnosticOptions;  // counted, and owned by the printer
  options->ShowColors = has_colour;
  options->ShowPresumedLoc = true;  // a device program is made of the user's lines
  return options;
}

}  // namespace

Reporter::Reporter(bool has_colour)
    : has_colour_(has_colour), printer_(stream_, printer_options(has_colour)) {
  stream_.enable_colors(has_colour);
}

void Reporter::report(clang::DiagnosticsEngine& engine, const Diagnostics& diagnostics) {
  using Engine = clang::DiagnosticsEngine;
  static constexpr std::array levels{Engine::Note, Engine::Warning, Engine::Error, Engine::Fatal};
  const llvm::SaveAndRestore reporting(is_reporting_, true);
  for (const auto& [severity, span, message] : diagnostics.list()) {
    const clang::SourceRange range = range_of(span);
    const auto level = levels.at(static_cast<std::size_t>(severity));
    engine.Report(range.getBegin(), engine.getCustomDiagID(level, "%0")) << message << range;
  }
}

void Reporter::adopt(const Reporter& other, clang::SourceLocation place) {
  for (const Entry& entry : other.entries_)
    entries_.push_back({place, entry.is_error, true, entry.text});
  NumErrors += other.NumErrors;
  is_dropping_ = false;
}

bool Reporter::has_own_errors() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.is_own && entry.is_error; });
}

void Reporter::keep_only_own() {
  std::erase_if(entries_, [](const Entry& entry) { return !entry.is_own; });
  NumErrors = static_cast<unsigned>(std::ranges::count_if(entries_, &Entry::is_error));
}

std::string Reporter::text(const clang::SourceManager& manager, unsigned limit) const {
  std::list<Entry> entries(entries_.begin(), entries_.end());
  entries.sort([&](const Entry& a, const Entry& b) {
    if (a.place.isInvalid() || b.place.isInvalid()) return a.place.isValid() && b.place.isInvalid();
    return manager.isBeforeInTranslationUnit(a.place, b.place);
  });

  std::string text;
  unsigned errors = 0;
  for (const Entry& entry : entries) {
    if (limit != 0 && errors == limit) break;
    text += entry.text;
    errors += entry.is_error ? 1 : 0;
  }
  if (NumErrors > 0) {
    text += std::to_string(NumErrors) + (NumErrors == 1 ? " error" : " errors") + " generated" +
            (errors < NumErrors ? "; -fmax-errors=0 shows all.\n" : ".\n");
  }
  return text;
}

void Reporter::BeginSourceFile(const clang::LangOptions& language,
                               const clang::Preprocessor* preprocessor) {
  printer_.BeginSourceFile(language, preprocessor);
}

void Reporter::EndSourceFile() { printer_.EndSourceFile(); }

void Reporter::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                const clang::Diagnostic& diagnostic) {
  if (level != clang::DiagnosticsEngine::Note) {
    const bool is_error = level >= clang::DiagnosticsEngine::Error;
    is_dropping_ = is_error && !is_reporting_ && filter_ && filter_(diagnostic);
    if (!is_dropping_) entries_.push_back({diagnostic.getLocation(), is_error, is_reporting_, ""});
  }
  if (is_dropping_ || entries_.empty()) return;
  DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
  printer_.HandleDiagnostic(level, diagnostic);
  entries_.back().text += std::exchange(printed_, "");
}

}  // namespace mglc
