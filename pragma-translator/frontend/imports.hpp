// What a kernel may take from the C++ around it, written as OpenCL C.
#pragma once

#include "pragma-translator/frontend/sources.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mglc {

/// A part of a device program.
struct Piece {
  /// A piece uses only pieces of earlier kinds, and earlier pieces of its own.
  enum class Kind : std::uint8_t { macro, type, constant, function, block };

  Kind kind = Kind::block;
  const void* origin = nullptr;  ///< What it was made from. One program has it once.
  clang::SourceLocation location;
  std::string text;
};

/// Looks names up from one place in the host's code.
class Importer {
 public:
  Importer(clang::Preprocessor& preprocessor, const Sources& sources,
           const clang::DeclContext& scope, clang::SourceLocation place)
      : preprocessor_(preprocessor), sources_(sources), scope_(scope), place_(place) {}

  /// The macro of this name, if the user's files or flags define it.
  [[nodiscard]] std::optional<Piece> macro(std::string_view name) const;

  /// The declaration that the name has at this place, or null.
  [[nodiscard]] const clang::NamedDecl* find(std::string_view name) const;

  /// The declaration's piece, after those of the types that it needs. Empty if a device cannot
  /// have it: it is not a plain type, a constant or a function.
  [[nodiscard]] std::vector<Piece> pieces_for(const clang::NamedDecl& declaration) const;

  /// The pieces of the constant of this name, after a macro that takes the name from OpenCL C's
  /// built-in function. Empty if there is no such constant.
  [[nodiscard]] std::vector<Piece> constant_over_built_in(const std::string& name) const;

 private:
  [[nodiscard]] const clang::NamedDecl* find_in(const clang::DeclContext& scope,
                                                clang::DeclarationName name) const;
  [[nodiscard]] std::vector<Piece> function(const clang::FunctionDecl& declaration) const;

  clang::Preprocessor& preprocessor_;
  const Sources& sources_;
  const clang::DeclContext& scope_;
  clang::SourceLocation place_;
};

}  // namespace mglc
