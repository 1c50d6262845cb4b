#pragma once

#include "pragma-translator/model/source.hpp"

#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>

#include <optional>

namespace mglc {

/// Notes each file that a preprocessor reads, and turns its locations into extents in them.
class Sources : public clang::PPCallbacks {
 public:
  /// The preprocessor owns the result.
  static Sources& attach(clang::Preprocessor& preprocessor);

  explicit Sources(clang::Preprocessor& preprocessor);

  /// Neither end may be in a macro, and both must be in one file.
  [[nodiscard]] Extent extent(clang::SourceLocation begin, clang::SourceLocation end) const;
  /// From one token to another. None if they begin or end in the middle of a macro.
  [[nodiscard]] std::optional<Extent> extent_of_tokens(clang::SourceRange tokens) const;
  /// The empty extent after a token, or after the macro that it comes from.
  [[nodiscard]] Extent after(clang::SourceLocation token) const;
  /// The same for a statement's last token, past a semicolon that follows. None within a macro.
  [[nodiscard]] std::optional<Extent> after_statement(clang::SourceLocation last) const;
  [[nodiscard]] std::string text(const Extent& extent) const;

  [[nodiscard]] const Files& files() const { return files_; }

  void LexedFileChanged(clang::FileID id, LexedFileChangeReason reason,
                        clang::SrcMgr::CharacteristicKind kind, clang::FileID previous,
                        clang::SourceLocation location) override;
  void InclusionDirective(clang::SourceLocation hash, const clang::Token& keyword,
                          llvm::StringRef name, bool is_angled, clang::CharSourceRange name_range,
                          clang::OptionalFileEntryRef file, llvm::StringRef search_path,
                          llvm::StringRef relative_path, const clang::Module* module,
                          bool is_import, clang::SrcMgr::CharacteristicKind kind) override;
  void PragmaDirective(clang::SourceLocation hash, clang::PragmaIntroducerKind kind) override;

 private:
  clang::Preprocessor& preprocessor_;
  const clang::SourceManager& manager_;
  Files files_;
  llvm::DenseMap<clang::FileID, std::size_t> indices_;
};

}  // namespace mglc
