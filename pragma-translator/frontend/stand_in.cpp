#include "pragma-translator/frontend/stand_in.hpp"

#include <algorithm>
#include <initializer_list>

namespace mglc {
namespace {

namespace tok = clang::tok;

class StandInWriter {
 public:
  StandInWriter(const Directive& directive, clang::Preprocessor& preprocessor)
      : directive_(directive), preprocessor_(preprocessor) {}

  std::vector<clang::Token> declaration() && {
    add({tok::kw_enum});
    if (!directive_.code.kernel.empty()) add_kernel(directive_.code.kernel, directive_.hash);
    add({tok::l_brace, tok::r_brace, tok::semi});
    return std::move(tokens_);
  }

  std::vector<clang::Token> statement() && {
    const bool is_loop = directive_.syntax.kind == DirectiveKind::loop;
    if (is_loop) add({tok::kw_if, tok::l_paren, tok::kw_false, tok::r_paren});
    add({tok::kw_do, tok::l_brace});
    for (const ClauseSyntax& clause : directive_.syntax.clauses) {
      if (!clause.word) add_clause(clause);
      if (!clause.identity.empty()) add_identity(clause, is_loop);
    }
    const bool is_task = directive_.syntax.kind == DirectiveKind::task;
    if (is_task) add_call(directive_.call);
    add({tok::r_brace, tok::kw_while, tok::l_paren, tok::kw_false, tok::r_paren});
    if (!is_task) add({tok::semi});
    if (is_loop) add({tok::kw_else});
    return std::move(tokens_);
  }

  std::vector<clang::Token> using_declaration(const clang::DeclContext& scope,
                                              clang::SourceLocation location) && {
    add(tok::kw_using, location);
    add_qualifier(scope, location);
    add_kernel(directive_.code.kernel, location);
    add(tok::semi, location);
    return std::move(tokens_);
  }

 private:
  void add(tok::TokenKind kind, clang::SourceLocation location) {
    clang::Token& token = tokens_.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(location);
    if (const char* keyword = tok::getKeywordSpelling(kind)) {
      token.setIdentifierInfo(preprocessor_.getIdentifierInfo(keyword));
    }
  }

  void add(std::initializer_list<tok::TokenKind> kinds) {
    for (const tok::TokenKind kind : kinds) add(kind, directive_.hash);
  }

  /// Stands where the user's token does, so that "expected expression" points there.
  void add_for(tok::TokenKind kind, std::size_t index) {
    add(kind, directive_.tokens[index].getLocation());
  }

  void copy(std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) tokens_.push_back(directive_.tokens[i]);
  }

  void add_kernel(const std::string& name, clang::SourceLocation location) {
    add(tok::identifier, location);
    tokens_.back().setIdentifierInfo(
        preprocessor_.getIdentifierInfo(std::string(kernel_prefix) + name));
  }

  void add_qualifier(const clang::DeclContext& scope, clang::SourceLocation location) {
    if (!scope.isTranslationUnit()) {
      add_qualifier(*scope.getParent(), location);
      const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(&scope);
      if (space == nullptr || space->isAnonymousNamespace()) return;
      add(tok::identifier, location);
      tokens_.back().setIdentifierInfo(space->getIdentifier());
    }
    add(tok::coloncolon, location);
  }

  void open_list() { add({tok::l_paren, tok::kw_false}); }

  /// `closer` is the index of the user's bracket.
  void close_list(std::size_t closer) {
    add_for(tok::comma, closer);
    add({tok::kw_false});
    add_for(tok::r_paren, closer);
  }

  void add_operands(std::size_t begin, std::size_t end) {
    if (begin == end) return;
    add_for(tok::comma, begin - 1);
    copy(begin, end);
  }

  void add_section(TokenRange brackets, std::size_t colon) {
    add_for(tok::comma, brackets.begin);
    add_for(tok::kw_sizeof, brackets.begin);
    open_list();
    add_operands(brackets.begin + 1, colon);
    add_operands(colon + 1, brackets.end - 1);
    close_list(brackets.end - 1);
  }

  void add_clause(const ClauseSyntax& clause) {
    if (!names_data(clause.kind)) add({tok::kw_sizeof});
    open_list();
    std::size_t next = clause.arguments.begin;
    add_for(tok::comma, next - 1);
    for (const Colon& colon : clause.colons) {
      copy(next, colon.section ? colon.section->begin : colon.index);
      if (colon.section) {
        add_section(*colon.section, colon.index);
      } else {
        add_for(tok::comma, colon.index);
      }
      next = colon.section ? colon.section->end : colon.index + 1;
    }
    copy(next, clause.arguments.end);
    close_list(clause.arguments.end);
    add({tok::semi});
  }

  /// A loop's function is the host's, so a call finds the right overload. A task's is the kernel's.
  void add_identity(const ClauseSyntax& clause, bool is_called) {
    const auto [begin, end] = clause.identity;
    open_list();
    add_for(tok::comma, begin - 1);
    if (is_called) {
      copy(clause.function.begin, clause.function.end);
      add_for(tok::l_paren, begin - 1);
      copy(begin, end);
      add_for(tok::comma, end);
    }
    copy(begin, end);
    if (is_called) add_for(tok::r_paren, end);
    close_list(end);
    add({tok::semi});
  }

  void add_call(const Directive::Call& call) {
    std::size_t begin = call.name_index;
    while (directive_.tokens[begin - 1].isNot(tok::eod)) --begin;
    copy(begin, call.name_index);
    add_kernel(call.name, call.name_location);
    add({tok::l_paren, tok::r_paren, tok::semi, tok::kw_sizeof});
    open_list();
    add_operands(call.arguments.begin, call.arguments.end);
    close_list(call.arguments.end);
    add({tok::semi});
  }

  const Directive& directive_;
  clang::Preprocessor& preprocessor_;
  std::vector<clang::Token> tokens_;
};

}  // namespace

std::vector<clang::Token> stand_in(const Directive& directive, clang::Preprocessor& preprocessor) {
  const DirectiveKind kind = directive.syntax.kind;
  StandInWriter writer(directive, preprocessor);
  return kind == DirectiveKind::kernel || kind == DirectiveKind::declare
             ? std::move(writer).declaration()
             : std::move(writer).statement();
}

std::vector<clang::Token> using_stand_in(const Directive& kernel, const clang::DeclContext& scope,
                                         clang::SourceLocation location,
                                         clang::Preprocessor& preprocessor) {
  return StandInWriter(kernel, preprocessor).using_declaration(scope, location);
}

void push_tokens(const std::vector<clang::Token>& tokens, clang::Preprocessor& preprocessor,
                 bool expands_macros) {
  auto copy = std::make_unique<clang::Token[]>(tokens.size());
  std::ranges::copy(tokens, copy.get());
  preprocessor.EnterTokenStream(std::move(copy), static_cast<unsigned>(tokens.size()),
                                /*DisableMacroExpansion=*/!expands_macros, /*IsReinject=*/false);
}

}  // namespace mglc
