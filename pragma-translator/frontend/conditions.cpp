#include "pragma-translator/frontend/conditions.hpp"

#include "pragma-translator/frontend/raw_lexer.hpp"
#include "pragma-translator/frontend/reporter.hpp"

namespace mglc {

void ConditionWatcher::SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation endif) {
  if (manager_.isInSystemHeader(range.getBegin())) return;
  const auto [file, begin] = manager_.getDecomposedLoc(range.getBegin());
  const std::size_t end = manager_.getFileOffset(range.getEnd());
  RawLexer lexer(manager_.getBufferData(file), begin);
  while (!lexer.is_done() && lexer.peek().offset < end) {
    const RawToken token = lexer.next();
    if (token.starts_directive() && lexer.next().text == "pragma" && lexer.peek().text == "mgl") {
      skipped_.push_back(manager_.getComposedLoc(file, static_cast<unsigned>(token.offset)));
    }
  }
  // Clang tells of a last branch only after its #endif.
  if (endif == last_endif_) judge(last_opening_);
}

void ConditionWatcher::Endif(clang::SourceLocation endif, clang::SourceLocation opening) {
  last_endif_ = endif;
  last_opening_ = opening;
  judge(opening);
}

void ConditionWatcher::judge(clang::SourceLocation opening) {
  while (!skipped_.empty() && manager_.isWrittenInSameFile(opening, skipped_.back()) &&
         opening < skipped_.back()) {
    const llvm::StringRef condition =
        llvm::StringRef(manager_.getCharacterData(opening)).split('\n').first;
    if (condition.contains("__clang")) {
      diagnostics_.warning(span_of(skipped_.back()),
                           "this directive is not translated, whichever compiler is used: mglc "
                           "reads the source as Clang does");
    }
    skipped_.pop_back();
  }
}

}  // namespace mglc
