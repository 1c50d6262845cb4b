#pragma once

#include "pragma-translator/model/source.hpp"

#include <clang/Basic/Diagnostic.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>

#include <functional>
#include <string>
#include <vector>

namespace mglc {

inline Span span_of(clang::SourceRange range) {
  return {range.getBegin().getRawEncoding(), range.getEnd().getRawEncoding()};
}

inline clang::SourceRange range_of(Span span) {
  return {clang::SourceLocation::getFromRawEncoding(span.first),
          clang::SourceLocation::getFromRawEncoding(span.last)};
}

/// Prints Clang's diagnostics and ours alike, and holds them until they can be put in order.
class Reporter : public clang::DiagnosticConsumer {
 public:
  /// Sees each of Clang's errors first, and returns true to have it dropped with its notes.
  using Filter = std::function<bool(const clang::Diagnostic&)>;

  explicit Reporter(bool has_colour);

  void set_filter(Filter filter) { filter_ = std::move(filter); }

  void report(clang::DiagnosticsEngine& engine, const Diagnostics& diagnostics);

  /// Takes over what another compilation has said, as if it had been said at `place`.
  void adopt(const Reporter& other, clang::SourceLocation place);

  /// Everything so far, in the order of the source, with at most `limit` errors if that is not 0.
  [[nodiscard]] std::string text(const clang::SourceManager& manager, unsigned limit) const;

  /// Its own are those that were reported or adopted, and did not come from the parser.
  [[nodiscard]] bool has_own_errors() const;
  void keep_only_own();

  [[nodiscard]] bool has_colour() const { return has_colour_; }

  void BeginSourceFile(const clang::LangOptions& language,
                       const clang::Preprocessor* preprocessor) override;
  void EndSourceFile() override;
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override;

 private:
  /// A warning or an error, with its notes.
  struct Entry {
    clang::SourceLocation place;
    bool is_error = false;
    bool is_own = false;
    std::string text;
  };

  bool has_colour_;
  Filter filter_;
  bool is_reporting_ = false;
  bool is_dropping_ = false;
  std::vector<Entry> entries_;
  std::string printed_;
  llvm::raw_string_ostream stream_{printed_};
  clang::TextDiagnosticPrinter printer_;
};

}  // namespace mglc
