#include "pragma-translator/frontend/sources.hpp"

#include "pragma-translator/frontend/raw_lexer.hpp"

#include <clang/Basic/FileManager.h>
#include <llvm/Support/Path.h>

namespace mglc {

/// A file's name as GCC gives it in `__FILE__`: without the "./" that Clang puts before it.
static std::string plain_name(llvm::StringRef name) {
  return llvm::sys::path::remove_leading_dotslash(name).str();
}

Sources& Sources::attach(clang::Preprocessor& preprocessor) {
  auto owned = std::make_unique<Sources>(preprocessor);
  Sources& sources = *owned;
  preprocessor.addPPCallbacks(std::move(owned));
  return sources;
}

Sources::Sources(clang::Preprocessor& preprocessor)
    : preprocessor_(preprocessor), manager_(preprocessor.getSourceManager()) {}

Extent Sources::extent(clang::SourceLocation begin, clang::SourceLocation end) const {
  const auto [id, offset] = manager_.getDecomposedLoc(begin);
  const clang::PresumedLoc last = manager_.getPresumedLoc(end);
  return {
      .file = indices_.lookup(id),
      .begin = offset,
      .end = manager_.getFileOffset(end),
      .first_line = manager_.getPresumedLineNumber(begin),
      .last_line = last.getLine(),
      .name = id == manager_.getMainFileID() ? last.getFilename() : plain_name(last.getFilename())};
}

std::optional<Extent> Sources::extent_of_tokens(clang::SourceRange tokens) const {
  const clang::CharSourceRange range = clang::Lexer::makeFileCharRange(
      clang::CharSourceRange::getTokenRange(tokens), manager_, preprocessor_.getLangOpts());
  if (range.isInvalid()) return std::nullopt;
  return extent(range.getBegin(), range.getEnd());
}

Extent Sources::after(clang::SourceLocation token) const {
  const clang::SourceLocation end =
      preprocessor_.getLocForEndOfToken(manager_.getExpansionRange(token).getEnd());
  return extent(end, end);
}

std::optional<Extent> Sources::after_statement(clang::SourceLocation last) const {
  if (last.isMacroID()) {
    if (!preprocessor_.isAtEndOfMacroExpansion(last)) return std::nullopt;
    last = manager_.getExpansionRange(last).getEnd();
  }
  const auto next = clang::Lexer::findNextToken(last, manager_, preprocessor_.getLangOpts());
  return after(next && next->is(clang::tok::semi) ? next->getLocation() : last);
}

std::string Sources::text(const Extent& extent) const {
  return files_[extent.file].text.substr(extent.begin, extent.end - extent.begin);
}

void Sources::LexedFileChanged(clang::FileID id, LexedFileChangeReason reason,
                               clang::SrcMgr::CharacteristicKind kind, clang::FileID previous,
                               clang::SourceLocation /*location*/) {
  if (reason != LexedFileChangeReason::EnterFile) return;
  File file{.text = manager_.getBufferData(id).str(), .is_system = clang::SrcMgr::isSystem(kind)};
  if (const auto entry = manager_.getFileEntryRefForID(id)) {
    file.name = files_.empty() ? entry->getName().str() : plain_name(entry->getName());
    file.identity = entry->getUID() + 1;
    const auto parent = indices_.find(previous);
    if (parent != indices_.end() && !files_[parent->second].includes.empty()) {
      files_[parent->second].includes.back().entered = files_.size();
    }
  }
  indices_[id] = files_.size();
  files_.push_back(std::move(file));
}

void Sources::InclusionDirective(clang::SourceLocation hash, const clang::Token& /*keyword*/,
                                 llvm::StringRef name, bool is_angled,
                                 clang::CharSourceRange name_range,
                                 clang::OptionalFileEntryRef file, llvm::StringRef /*search_path*/,
                                 llvm::StringRef /*relative_path*/, const clang::Module* /*module*/,
                                 bool /*is_import*/, clang::SrcMgr::CharacteristicKind /*kind*/) {
  if (!file) return;
  const clang::SourceLocation end =
      name_range.getEnd().isMacroID()
          ? preprocessor_.getLocForEndOfToken(
                manager_.getExpansionRange(name_range.getBegin()).getEnd())
          : name_range.getEnd();
  Include include{.directive = extent(hash, end), .identity = file->getUID() + 1};
  File& includer = files_[include.directive.file];

  llvm::SmallString<256> path(llvm::sys::path::parent_path(includer.name));
  llvm::sys::path::append(path, name);
  include.is_beside = !is_angled && !llvm::sys::path::is_absolute(name) &&
                      preprocessor_.getFileManager().getOptionalFileRef(path) == file;
  path = file->getName();
  preprocessor_.getFileManager().makeAbsolutePath(path);
  llvm::sys::path::remove_dots(path);
  include.path = path.str();
  includer.includes.push_back(std::move(include));
}

void Sources::PragmaDirective(clang::SourceLocation hash, clang::PragmaIntroducerKind kind) {
  if (kind != clang::PIK_HashPragma) return;
  const auto [id, offset] = manager_.getDecomposedLoc(hash);
  RawLexer lexer(manager_.getBufferData(id), offset);
  lexer.next();  // #
  lexer.next();  // pragma
  if (const RawToken name = lexer.next(); name.text == "once") {
    const auto length = static_cast<int>(name.end() - offset);
    files_[indices_.lookup(id)].pragmas_once.push_back(extent(hash, hash.getLocWithOffset(length)));
  }
}

}  // namespace mglc
