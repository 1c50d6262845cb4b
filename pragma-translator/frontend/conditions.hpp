#pragma once

#include "pragma-translator/model/source.hpp"

#include <clang/Basic/SourceManager.h>
#include <clang/Lex/PPCallbacks.h>

#include <vector>

namespace mglc {

/// Warns of a directive that is skipped under a condition on `__clang__`. The translator is Clang,
/// but the compiler may not be, and would pass over the directive in silence.
class ConditionWatcher : public clang::PPCallbacks {
 public:
  ConditionWatcher(const clang::SourceManager& manager, Diagnostics& diagnostics)
      : manager_(manager), diagnostics_(diagnostics) {}

  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation endif) override;
  void Endif(clang::SourceLocation endif, clang::SourceLocation opening) override;

 private:
  void judge(clang::SourceLocation opening);

  const clang::SourceManager& manager_;
  Diagnostics& diagnostics_;
  std::vector<clang::SourceLocation> skipped_;  // directives whose conditional has not ended
  clang::SourceLocation last_endif_;
  clang::SourceLocation last_opening_;
};

}  // namespace mglc
