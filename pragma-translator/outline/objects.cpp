// Initialisers and constructors.
#include "pragma-translator/outline/outliner.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mglc {
namespace {

constexpr std::uint64_t most_constructed_elements = 1024;

bool is_empty_class(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  return record != nullptr && record->isEmpty();
}

/// Whether it leaves its object as it is, or makes it zero.
bool is_blank(const clang::Expr& source) {
  const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(&source);
  return llvm::isa<clang::ImplicitValueInitExpr, clang::CXXScalarValueInitExpr>(source) ||
         (construction != nullptr && construction->getNumArgs() == 0 &&
          construction->getConstructor()->isTrivial());
}

}  // namespace

/// What follows the `=` of a declaration, which may be in braces.
Outliner::Value Outliner::initializer(const Expr& source) {
  const QualType type = source.getType();
  if (is_blank(source)) return computed(type->isScalarType() ? "0" : "{0}", type);
  if (const auto* full = llvm::dyn_cast<clang::FullExpr>(&source)) {
    return initializer(*full->getSubExpr());
  }
  if (const auto* given = llvm::dyn_cast<clang::CXXDefaultInitExpr>(&source)) {
    return initializer(*given->getExpr());
  }
  if (const auto* list = llvm::dyn_cast<clang::CXXParenListInitExpr>(&source)) {
    return braced(type, list->getInitExprs(), list->getArrayFiller(), source);
  }
  const auto* list = llvm::dyn_cast<clang::InitListExpr>(&source);
  if (list != nullptr && !list->isTransparent()) {
    return braced(type, list->inits(), list->getArrayFiller(), source);
  }
  if (!type->isArrayType()) return read(source);
  if (llvm::isa<clang::CXXConstructExpr>(source)) return braced(type, {}, &source, source);
  refuse(source, "a parallel loop cannot fill an array in this way; list its elements");
}

Outliner::Value Outliner::braced(QualType type, llvm::ArrayRef<Expr*> parts, const Expr* filler,
                                 const Expr& at) {
  type_name(type, at);
  std::vector<std::string> codes;
  Lineage lineage;
  const auto add = [&](const Value& part) {
    codes.push_back(part.code);
    lineage = lineage | part.lineage;
  };
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  for (const auto& [index, part] : llvm::enumerate(parts)) {
    if (record != nullptr && index < record->getNumBases() && is_empty_class(part->getType())) {
      continue;
    }
    // The `this` of a member's default is the object being made, which has no name.
    const bool is_default = llvm::isa<clang::CXXDefaultInitExpr>(part);
    const llvm::SaveAndRestore self(frame().self, is_default ? std::nullopt : frame().self);
    add(initializer(*part));
  }
  const auto* array = context_.getAsConstantArrayType(type);
  if (array != nullptr && filler != nullptr && !is_blank(*filler)) {
    if (array->getZExtSize() > most_constructed_elements) {
      refuse(at, "a parallel loop cannot construct over {} elements", most_constructed_elements);
    }
    const QualType element = array->getElementType();
    const auto* construction = llvm::dyn_cast<clang::CXXConstructExpr>(filler);
    const Value each = filler != &at            ? initializer(*filler)
                       : element->isArrayType() ? braced(element, {}, filler, at)
                                                : construct(*construction);
    while (codes.size() < array->getZExtSize()) add(each);
  }
  return computed("{" + (codes.empty() ? "0" : llvm::join(codes, ", ")) + "}", type, lineage);
}

Outliner::Value Outliner::construct(const clang::CXXConstructExpr& source) {
  const clang::CXXConstructorDecl& constructor = *source.getConstructor();
  const QualType type = context_.getBaseElementType(source.getType());
  std::vector<Value> arguments;
  // A view of the host's elements, or a copy of a lambda, is another name for the original.
  if (source.getNumArgs() == 1 &&
      (is_standard(type, "span") || constructor.getParent()->isLambda())) {
    Value original = expression(*source.getArg(0));
    if (!original.host.empty()) return original;
  }
  const std::string word = type_name(type, source);
  if (is_blank(source)) return computed(fmt::format("(({}){{0}})", word), type);
  if (constructor.isTrivial()) return read(*source.getArg(0));
  for (const Expr* argument : source.arguments()) arguments.push_back(expression(*argument));
  return invoke(constructor, std::nullopt, arguments, source);
}

/// Declares the object, in the constructor's own frame.
std::string Outliner::constructor_start(const clang::CXXConstructorDecl& constructor,
                                        const Stmt& at) {
  const clang::CXXRecordDecl& record = *constructor.getParent();
  const QualType type = context_.getRecordType(&record);
  frame().self = local("self", computed("", type), false);
  std::string text = type_name(type, at) + " self = {0};\n";
  for (const clang::CXXCtorInitializer* part : constructor.inits()) {
    const Expr& source = *part->getInit();
    if (is_blank(source) || (part->isBaseInitializer() && is_empty_class(source.getType()))) {
      continue;
    }
    std::string target = "self";
    if (part->isMemberInitializer()) target += "." + identifier(part->getMember()->getName());
    if (part->isBaseInitializer()) {
      target += "." + CTypes::base_member(record, *part->getBaseClass()->getAsCXXRecordDecl());
    }
    const Value value = initializer(source);
    store(*frame().self, value, at);
    const std::string word = type_name(source.getType(), at);
    if (!source.getType()->isArrayType()) {
      text += fmt::format("{{ {} part = {}; {} = part; }}\n", word, value.code, target);
      continue;
    }
    const QualType element = context_.getBaseElementType(source.getType());
    text += fmt::format(
        "{{ {0} part = {1}; for (int k = 0; k < {2}; ++k) (({3}*){4})[k] = (({3}*)part)[k]; }}\n",
        word, value.code, size_of(source.getType()) / size_of(element), type_name(element, at),
        target);
  }
  return text;
}

}  // namespace mglc
