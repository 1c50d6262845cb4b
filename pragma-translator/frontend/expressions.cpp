#include "pragma-translator/frontend/expressions.hpp"

#include "pragma-translator/frontend/reporter.hpp"
#include "pragma-translator/frontend/types.hpp"

#include <clang/AST/ExprCXX.h>

#include <algorithm>

namespace mglc {
namespace {

using clang::Expr;

struct Operands {
  const Expr* left;
  const Expr* right;
};

/// The operands of a built-in or overloaded operator. In a template it may be either.
std::optional<Operands> binary(const Expr* expression, clang::OverloadedOperatorKind kind) {
  if (const auto* call = llvm::dyn_cast<clang::CXXOperatorCallExpr>(expression)) {
    if (call->getOperator() == kind && call->getNumArgs() == 2) {
      return Operands{call->getArg(0), call->getArg(1)};
    }
  } else if (const auto* operation = llvm::dyn_cast<clang::BinaryOperator>(expression)) {
    if (clang::BinaryOperator::getOverloadedOperator(operation->getOpcode()) == kind) {
      return Operands{operation->getLHS(), operation->getRHS()};
    }
  } else if (const auto* subscript = llvm::dyn_cast<clang::ArraySubscriptExpr>(expression)) {
    if (kind == clang::OO_Subscript) return Operands{subscript->getLHS(), subscript->getRHS()};
  }
  return std::nullopt;
}

const Expr* bare(const Expr* expression) {
  for (const Expr* last = nullptr; expression != last;) {
    last = expression;
    expression = expression->IgnoreImplicit()->IgnoreParens();
  }
  return expression;
}

/// The operand of a built-in or overloaded prefix operator, or null.
const Expr* unary(const Expr* expression, clang::OverloadedOperatorKind kind) {
  if (const auto* call = llvm::dyn_cast<clang::CXXOperatorCallExpr>(expression)) {
    return call->getOperator() == kind && call->getNumArgs() == 1 ? bare(call->getArg(0)) : nullptr;
  }
  const auto* operation = llvm::dyn_cast<clang::UnaryOperator>(expression);
  const bool matches = operation != nullptr &&
                       clang::UnaryOperator::getOverloadedOperator(operation->getOpcode()) == kind;
  return matches ? bare(operation->getSubExpr()) : nullptr;
}

class Speller {
 public:
  explicit Speller(const clang::ASTContext& context) : context_(context) {}

  [[nodiscard]] std::string key(const Expr* expression) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    bare(expression)->printPretty(stream, nullptr, context_.getPrintingPolicy());
    return text;
  }

  void add_terms(const Expr* sum, std::vector<std::string>& terms) const {
    sum = bare(sum);
    const auto* literal = llvm::dyn_cast<clang::IntegerLiteral>(sum);
    if (const auto operands = binary(sum, clang::OO_Plus)) {
      add_terms(operands->left, terms);
      add_terms(operands->right, terms);
    } else if (literal == nullptr || !literal->getValue().isZero()) {
      terms.push_back(key(sum));
    }
  }

  /// The row `m[i]`, for `m[i][0]`: they begin at one address.
  [[nodiscard]] const Expr* outermost(const Expr* element) const {
    const auto subscript = binary(element, clang::OO_Subscript);
    if (!subscript || !bare(subscript->left)->getType()->isArrayType() ||
        !binary(bare(subscript->left), clang::OO_Subscript)) {
      return element;
    }
    std::vector<std::string> index;
    add_terms(subscript->right, index);
    return index.empty() ? outermost(bare(subscript->left)) : element;
  }

  [[nodiscard]] Address address(const Expr* pointer) const {
    pointer = bare(pointer);
    auto sum = binary(pointer, clang::OO_Plus);
    if (const Expr* element = unary(pointer, clang::OO_Amp)) {
      sum = binary(outermost(element), clang::OO_Subscript);
    }
    if (sum) {
      if (sum->left->getType()->isIntegerType()) std::swap(sum->left, sum->right);
      Address result = address(sum->left);
      add_terms(sum->right, result.terms);
      return result;
    }
    if (const auto* call = llvm::dyn_cast<clang::CallExpr>(pointer)) {
      if (auto holder = holder_of(*call)) return {std::move(*holder), {}};
    }
    const Expr* dereferenced = unary(pointer, clang::OO_Star);
    return {dereferenced != nullptr ? "*" + key(dereferenced) : key(pointer), {}};
  }

 private:
  /// `p`, for the `p.operator->()` that Clang puts in `p->x`.
  static const Expr* pointee(const Expr* base) {
    const auto* call = llvm::dyn_cast<clang::CXXOperatorCallExpr>(bare(base));
    return call != nullptr && call->getOperator() == clang::OO_Arrow ? call->getArg(0) : base;
  }

  /// The base of `v`, for `v.data()` and `v.get()`.
  [[nodiscard]] std::optional<std::string> holder_of(const clang::CallExpr& call) const {
    const auto holder = [&](const auto& member) -> std::optional<std::string> {
      const std::string name = member.getMemberNameInfo().getAsString();
      if (call.getNumArgs() > 0 || (name != "data" && name != "get")) return std::nullopt;
      return member.isArrow() ? "*" + key(pointee(member.getBase()))
                              : address(member.getBase()).base;
    };
    const Expr* callee = bare(call.getCallee());
    if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(callee)) return holder(*member);
    const auto* member = llvm::dyn_cast<clang::CXXDependentScopeMemberExpr>(callee);
    return member != nullptr && !member->isImplicitAccess() ? holder(*member) : std::nullopt;
  }

  const clang::ASTContext& context_;
};

/// For an expression that begins or ends inside a macro, and so has no text of its own.
std::string spell_tokens(Span span, const Directive& directive) {
  std::string code;
  auto token = std::ranges::find(directive.spellings, Span{span.first, span.first}, &Token::span);
  for (; token != directive.spellings.end(); ++token) {
    code += (code.empty() ? "" : " ") + token->text;
    if (token->span.first == span.last) break;
  }
  return code;
}

std::optional<std::int64_t> constant_of(const Expr& expression, const clang::ASTContext& context) {
  Expr::EvalResult result;
  if (expression.isValueDependent() || !expression.getType()->isIntegralOrEnumerationType() ||
      !expression.EvaluateAsInt(result, context)) {
    return std::nullopt;
  }
  return result.Val.getInt().tryExtValue();
}

}  // namespace

Expression describe(const Expr& expression, const Directive& directive, const Sources& sources,
                    const clang::ASTContext& context) {
  const Speller speller(context);
  Expression result;
  result.span = span_of(expression.getSourceRange());
  const auto extent = sources.extent_of_tokens(expression.getSourceRange());
  result.code = extent ? sources.text(*extent) : spell_tokens(result.span, directive);
  result.line = context.getSourceManager().getPresumedLineNumber(expression.getBeginLoc());
  result.key = speller.key(&expression);

  const Expr* pointer = bare(&expression);
  while (pointer->getType()->isPointerType() && llvm::isa<clang::ExplicitCastExpr>(pointer)) {
    pointer = bare(llvm::cast<clang::CastExpr>(pointer)->getSubExpr());
  }
  result.address = speller.address(pointer);
  if (const Expr* object = unary(pointer, clang::OO_Amp)) {
    result.pointee_keys = {speller.key(object), speller.key(speller.outermost(object))};
  }
  speller.add_terms(&expression, result.terms);
  result.type = host_type_of(expression, context);
  result.constant = constant_of(expression, context);
  return result;
}

std::vector<const Expr*> operands_of(const clang::Stmt& list) {
  const Expr* rest = llvm::cast<Expr>(list).IgnoreImplicit();
  if (const auto* size = llvm::dyn_cast<clang::UnaryExprOrTypeTraitExpr>(rest)) {
    rest = size->getArgumentExpr();
  }
  std::vector<const Expr*> operands;
  rest = bare(rest);
  while (const auto comma = binary(rest, clang::OO_Comma)) {
    operands.push_back(comma->right->IgnoreImplicit());
    rest = comma->left->IgnoreImplicit();
  }
  if (!operands.empty()) operands.erase(operands.begin());
  std::ranges::reverse(operands);
  return operands;
}

}  // namespace mglc
