#include "kernel-analysis/analyser/bounds_checks.hpp"

#include <clang/AST/Expr.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include <set>

namespace vcl::analyser {

// The first access outside all arguments is noted against the nearest one. It and later ones go to
// the spare bytes, so that they harm nothing.
const char* const bounds_check_functions = R"(
__global char* vcl_checked(const volatile __global void* pointer, ulong size, uint line, ulong16 grid) {
  __global ulong* table = (__global ulong*)grid.s3;
  const ulong at = (ulong)pointer;
  ulong nearest = 0, least = ~0UL;
  for (ulong index = 0; index < table[0]; ++index) {
    const ulong start = table[4 + 2 * index], length = table[5 + 2 * index];
    if (length == 0) continue;
    if (at >= start && size <= length && at - start <= length - size) return (__global char*)pointer;
    const ulong distance = at < start ? start - at : at - start + size - length;
    if (distance < least) least = distance, nearest = index;
  }
  if (atomic_cmpxchg((volatile __global uint*)&table[1], 0, nearest + 1) == 0) {
    table[2] = at - table[4 + 2 * nearest];
    table[3] = line;
  }
  return (__global char*)table + (4 + 2 * table[0] + 15) / 16 * 128;
}
)";

namespace {

class BoundsChecker {
 public:
  BoundsChecker(clang::ASTContext& program, const Insert& insert)
      : program_(program), insert_(insert) {}

  /// With `is_address`, the statement is an object whose address alone is taken.
  void visit(const clang::Stmt* statement, bool is_address) {
    if (statement == nullptr || llvm::isa<clang::UnaryExprOrTypeTraitExpr>(statement)) return;
    const auto* expression = llvm::dyn_cast<clang::Expr>(statement);
    const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(statement);
    const auto* member = llvm::dyn_cast<clang::MemberExpr>(statement);
    is_address |= expression != nullptr && expression->getType()->isArrayType();

    if (member != nullptr && member->isArrow() && !is_address) {
      return check_pointer(*member->getBase());
    }
    if (const auto* call = llvm::dyn_cast<clang::CallExpr>(statement); is_atomic(call)) {
      check_pointer(*call->getArg(0));
      for (unsigned index = 1; index < call->getNumArgs(); ++index)
        visit(call->getArg(index), false);
      return;
    }
    const bool dereferences = llvm::isa<clang::ArraySubscriptExpr>(statement) ||
                              (unary != nullptr && unary->getOpcode() == clang::UO_Deref);
    const bool passes_on =
        llvm::isa<clang::ParenExpr>(statement) || (member != nullptr && !member->isArrow());
    const bool takes_address = unary != nullptr && unary->getOpcode() == clang::UO_AddrOf;
    const auto visit_children = [&] {
      for (const clang::Stmt* child : statement->children()) {
        visit(child, takes_address || (passes_on && is_address));
      }
    };
    if (!dereferences || is_address || is_vector_element(*statement)) return visit_children();
    wrap(*expression, expression->getType(), "*", "&", visit_children);
  }

  bool has_checks = false;

 private:
  static bool is_atomic(const clang::CallExpr* call) {
    const clang::FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
    return callee != nullptr && !callee->hasBody() && callee->getName().starts_with("atom") &&
           call->getNumArgs() > 0 && call->getArg(0)->getType()->isPointerType();
  }

  static bool is_vector_element(const clang::Stmt& statement) {
    const auto* subscript = llvm::dyn_cast<clang::ArraySubscriptExpr>(&statement);
    return subscript != nullptr && subscript->getBase()->getType()->isVectorType();
  }

  void check_pointer(const clang::Expr& pointer) {
    wrap(pointer, pointer.getType()->getPointeeType(), "", "", [&] { visit(&pointer, false); });
  }

  void wrap(const clang::Expr& expression, clang::QualType object, const std::string& dereference,
            const std::string& address_of, const std::function<void()>& visit_inside) {
    const clang::SourceManager& sources = program_.getSourceManager();
    const clang::CharSourceRange text = clang::Lexer::makeFileCharRange(
        clang::CharSourceRange::getTokenRange(expression.getSourceRange()), sources,
        program_.getLangOpts());
    // One of OpenCL C's own macros may expand its argument twice.
    if (object.getAddressSpace() != clang::LangAS::opencl_global || object->isIncompleteType() ||
        text.isInvalid() || !seen_.emplace(text.getBegin(), text.getEnd(), dereference).second) {
      return visit_inside();
    }
    has_checks = true;
    const std::string type =
        program_.getPointerType(object).getAsString(program_.getPrintingPolicy());
    insert_(text.getBegin(), '(' + dereference + '(' + type + ")vcl_checked(" + address_of + '(');
    visit_inside();
    insert_(text.getEnd(),
            "), " + std::to_string(program_.getTypeSizeInChars(object).getQuantity()) + ", " +
                std::to_string(sources.getPresumedLineNumber(text.getBegin())) + ", vcl_grid))");
  }

  clang::ASTContext& program_;
  const Insert& insert_;
  std::set<std::tuple<clang::SourceLocation, clang::SourceLocation, std::string>> seen_;
};

}  // namespace

bool add_bounds_checks(const clang::Stmt& body, clang::ASTContext& program, const Insert& insert) {
  BoundsChecker checker(program, insert);
  checker.visit(&body, false);
  return checker.has_checks;
}

}  // namespace vcl::analyser
