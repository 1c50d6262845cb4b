#include "pragma-translator/frontend/quiet.hpp"

#include "pragma-translator/outline/c_types.hpp"

#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/StringExtras.h>

namespace mglc {
namespace {

/// Whether swapping two of these leaves their elements where they are.
bool holds_elements_elsewhere(clang::QualType type) {
  return is_standard(type, "vector") || is_standard(type, "span") ||
         is_standard(type, "unique_ptr") || is_standard(type, "shared_ptr");
}

class QuietChecker {
 public:
  QuietChecker(const Usage& usage, const Sources& sources) : usage_(usage), sources_(sources) {}

  std::vector<Extent> numbers;

  bool check(const clang::Stmt* part) {
    if (part == nullptr) return true;
    if (const auto* group = llvm::dyn_cast<clang::DeclStmt>(part)) {
      return llvm::all_of(group->decls(), [this](const clang::Decl* d) { return check(*d); });
    }
    if (llvm::isa<clang::DeclRefExpr, clang::MemberExpr>(part)) {
      return check_name(*llvm::cast<clang::Expr>(part));
    }
    if (const auto* call = llvm::dyn_cast<clang::CallExpr>(part)) return check_call(*call);
    if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(part)) {
      return unary->getOpcode() != clang::UO_Deref && unary->getOpcode() != clang::UO_AddrOf &&
             check(unary->getSubExpr());
    }
    if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(part)) {
      if (binary->isPtrMemOp()) return false;
    } else if (const auto* cast = llvm::dyn_cast<clang::CastExpr>(part)) {
      if (cast->getCastKind() == clang::CK_LValueBitCast ||
          cast->getCastKind() == clang::CK_LValueToRValueBitCast ||
          cast->getCastKind() == clang::CK_Dynamic) {
        return false;
      }
    } else if (!llvm::isa<clang::ParenExpr, clang::FullExpr, clang::ConditionalOperator,
                          clang::MaterializeTemporaryExpr, clang::SubstNonTypeTemplateParmExpr>(
                   part)) {
      return llvm::isa<clang::NullStmt, clang::IntegerLiteral, clang::FloatingLiteral,
                       clang::CharacterLiteral, clang::CXXBoolLiteralExpr, clang::CXXThisExpr,
                       clang::CXXNullPtrLiteralExpr, clang::UnaryExprOrTypeTraitExpr>(part);
    }
    return llvm::all_of(part->children(), [this](const clang::Stmt* s) { return check(s); });
  }

 private:
  bool check(const clang::Decl& declaration) {
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
    if (variable == nullptr) return llvm::isa<clang::TypedefNameDecl>(declaration);
    const clang::Expr* start = variable->getInit();
    if (const auto* braces = llvm::dyn_cast_or_null<clang::InitListExpr>(start)) {
      if (braces->getNumInits() <= 1) start = braces->getNumInits() ? braces->getInit(0) : nullptr;
    }
    return variable->hasLocalStorage() && !llvm::isa<clang::DecompositionDecl>(variable) &&
           (variable->getType()->isScalarType() || variable->getType()->isReferenceType()) &&
           check(start);
  }

  bool check_name(const clang::Expr& name) {
    if (const auto* member = llvm::dyn_cast<clang::MemberExpr>(&name)) {
      if (member->refersToBitField() || !check(member->getBase())) return false;
    }
    const clang::QualType type = name.getType();
    if (!name.isLValue() || (!type->isArithmeticType() && !type->isEnumeralType())) return true;
    if (const clang::VarDecl* variable = variable_in(&name)) {
      const bool is_own =
          variable->hasLocalStorage() && !usage_.is_addressed(variable) &&
          !llvm::cast<clang::DeclRefExpr>(name).refersToEnclosingVariableOrCapture();
      if (!variable->getType()->isReferenceType() && (is_own || type.isConstQualified())) {
        return true;
      }
    }
    const bool is_written_out = name.getBeginLoc().isFileID() && name.getEndLoc().isFileID();
    const auto extent = sources_.extent_of_tokens(name.getSourceRange());
    if (!is_written_out || !extent || type.isVolatileQualified()) return false;
    numbers.push_back(*extent);
    return true;
  }

  bool check_call(const clang::CallExpr& call) {
    const clang::FunctionDecl* callee = call.getDirectCallee();
    if (callee == nullptr || callee->getIdentifier() == nullptr) return false;
    const auto is_called = [&](llvm::StringRef names) {
      return llvm::is_contained(llvm::split(names, ' '), callee->getName());
    };
    const auto are_arguments = [&](const auto& is_fit) {
      return llvm::all_of(call.arguments(), [&](const clang::Expr* argument) {
        return is_fit(argument->getType()) && check(argument);
      });
    };
    const auto is_handle = [](clang::QualType type) {
      return type->isScalarType() || holds_elements_elsewhere(type);
    };
    if (const auto* method = llvm::dyn_cast<clang::CXXMemberCallExpr>(&call)) {
      const clang::QualType type = method->getObjectType();
      const bool asks = is_called("size empty data get");
      return (holds_elements_elsewhere(type) ? asks || is_called("swap")
                                             : asks && is_standard(type, "array")) &&
             check(method->getImplicitObjectArgument()) && are_arguments(is_handle);
    }
    if (!callee->isInStdNamespace() && callee->getBuiltinID() == 0) return false;
    if (is_called("swap size ssize")) return are_arguments(is_handle);
    return is_called(
               "min max clamp abs fabs sqrt sqrtf pow exp log sin cos floor ceil isnan "
               "isfinite") &&
           are_arguments([](clang::QualType type) { return type->isArithmeticType(); });
  }

  const Usage& usage_;
  const Sources& sources_;
};

}  // namespace

std::optional<std::vector<Extent>> numbers_if_quiet(llvm::ArrayRef<const clang::Stmt*> parts,
                                                    const Usage& usage, const Sources& sources) {
  QuietChecker checker(usage, sources);
  if (!llvm::all_of(parts, [&](const clang::Stmt* part) { return checker.check(part); })) return {};
  return std::move(checker.numbers);
}

}  // namespace mglc
