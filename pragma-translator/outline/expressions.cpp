// Names, literals, conversions and operators. Every conversion is written out, and every operation
// is in parentheses, so that nothing is left to the rules in which the two languages differ.
#include "pragma-translator/outline/outliner.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mglc {
namespace {

constexpr std::size_t most_terms = 24;

/// The expression that this one only wraps, or null.
const clang::Expr* wrapped_by(const clang::Expr& source) {
  using llvm::dyn_cast;
  if (const auto* e = dyn_cast<clang::ParenExpr>(&source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::FullExpr>(&source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultArgExpr>(&source)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultInitExpr>(&source)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::MaterializeTemporaryExpr>(&source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXBindTemporaryExpr>(&source)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&source)) {
    return e->getReplacement();
  }
  if (const auto* e = dyn_cast<clang::CXXRewrittenBinaryOperator>(&source)) {
    return e->getSemanticForm();
  }
  const auto* list = dyn_cast<clang::InitListExpr>(&source);
  if (list == nullptr || list->getNumInits() != 1) return nullptr;
  return list->isTransparent() || list->getType()->isScalarType() ? list->getInit(0) : nullptr;
}

}  // namespace

Outliner::Value Outliner::expression(const Expr& source) {
  using llvm::dyn_cast;
  if (auto constant = folded(source)) return *constant;
  if (const Expr* inner = wrapped_by(source)) return expression(*inner);
  if (const auto* e = dyn_cast<clang::DeclRefExpr>(&source)) return name(*e->getDecl(), source);
  if (const auto* e = dyn_cast<clang::CastExpr>(&source)) return cast(*e);
  if (const auto* e = dyn_cast<clang::UnaryOperator>(&source)) return unary(*e);
  if (const auto* e = dyn_cast<clang::CompoundAssignOperator>(&source)) return update(*e);
  if (const auto* e = dyn_cast<clang::BinaryOperator>(&source)) return binary(*e);
  if (const auto* e = dyn_cast<clang::ConditionalOperator>(&source)) return conditional(*e);
  if (const auto* e = dyn_cast<clang::CallExpr>(&source)) return call(*e);
  if (const auto* e = dyn_cast<clang::CXXConstructExpr>(&source)) return construct(*e);
  if (const auto* e = dyn_cast<clang::ArraySubscriptExpr>(&source)) {
    const Value pointer = read(*e->getBase());
    return subscript(pointer, read(*e->getIdx()), source);
  }
  if (const auto* e = dyn_cast<clang::MemberExpr>(&source)) {
    const auto* field = dyn_cast<clang::FieldDecl>(e->getMemberDecl());
    if (field == nullptr) return name(*e->getMemberDecl(), source);
    const Value object = expression(*e->getBase());
    return member(e->isArrow() ? pointee(object) : object, *field, source);
  }
  if (llvm::isa<clang::CXXThisExpr>(source) && frame().self) {
    Value pointer = *frame().self;
    if (pointer.host.empty()) return address_of(pointer, source);
    pointer.type = source.getType();
    pointer.kind = Value::Kind::result;
    return pointer;
  }
  if (llvm::isa<clang::LambdaExpr>(source)) return {.type = source.getType(), .host = "lambda"};
  if (llvm::isa<clang::InitListExpr, clang::CXXParenListInitExpr, clang::ImplicitValueInitExpr,
                clang::CXXScalarValueInitExpr>(source)) {
    Value value = initializer(source);
    value.code = fmt::format("(({}){})", type_name(source.getType(), source), value.code);
    return value;
  }
  if (llvm::isa<clang::CXXThrowExpr>(source)) refuse(source, "a parallel loop cannot throw");
  if (llvm::isa<clang::CXXNewExpr, clang::CXXDeleteExpr>(source)) {
    refuse(source, "a parallel loop cannot allocate memory; use an array of a fixed size");
  }
  refuse(source, "a parallel loop cannot have this kind of expression");
}

std::optional<Outliner::Value> Outliner::folded(const Expr& source) {
  const QualType type = source.getType();
  if (!is_number(type) || (source.isGLValue() && !type.isConstQualified())) return std::nullopt;
  // The address of a constant element may be the start of a walk through its array.
  const bool is_element = source.isGLValue() && !llvm::isa<clang::DeclRefExpr>(source);
  Expr::EvalResult result;
  if (is_element || !source.EvaluateAsRValue(result, context_) || result.HasSideEffects ||
      types_.name(type).empty()) {
    return std::nullopt;
  }
  if (result.Val.isInt()) {
    return integer(static_cast<std::int64_t>(result.Val.getInt().extOrTrunc(64).getZExtValue()),
                   type);
  }
  if (!result.Val.isFloat()) return std::nullopt;
  const llvm::APFloat& number = result.Val.getFloat();
  const std::string text = floating_literal(number);
  const bool is_bare = number.isFinite() && !number.isNegative();
  return computed(is_bare ? text : fmt::format("(({}){})", types_.name(type), text), type);
}

Outliner::Value Outliner::integer(std::int64_t number, QualType type) {
  const std::string word = types_.name(type);
  std::string code = std::to_string(number);
  if (word != "int" || number < 0) {
    if (number == std::numeric_limits<std::int64_t>::min()) code = "LONG_MIN";
    code = fmt::format("(({}){})", word, code);
  }
  return {.code = code, .type = type, .form = Polynomial(number)};
}

Outliner::Value Outliner::computed(std::string code, QualType type, const Lineage& lineage) {
  Value value{.code = std::move(code), .type = type, .form = unknown(), .lineage = lineage};
  value.lineage.is_irregular |= lineage.varies != 0;
  return value;
}

/// The same unknown for the same operation on the same numbers.
Polynomial Outliner::unknown(std::string how, const Polynomial& a, const Polynomial& b) {
  return unknown_results_.try_emplace({std::move(how), a, b}, unknown()).first->second;
}

Outliner::Value Outliner::name(const clang::ValueDecl& declaration, const Expr& at) {
  if (const auto known = frame().names.find(&declaration); known != frame().names.end()) {
    return known->second;
  }
  if (const auto* part = llvm::dyn_cast<clang::BindingDecl>(&declaration)) {
    if (frame().names.contains(part->getDecomposedDecl())) return expression(*part->getBinding());
  } else if (!llvm::isa<clang::VarDecl>(declaration)) {
    refuse(at, "a parallel loop can call '{}', but cannot take its address",
           declaration.getNameAsString());
  }
  return host_variable(declaration, at);
}

Outliner::Value Outliner::cast(const clang::CastExpr& source) {
  const QualType type = source.getType();
  if (source.getCastKind() == clang::CK_NullToPointer) {
    return {.code = "0", .type = type, .is_global = true};
  }
  Value value = expression(*source.getSubExpr());
  switch (source.getCastKind()) {
    case clang::CK_LValueToRValue:
      return load(value, source);
    case clang::CK_NoOp:
    case clang::CK_ConstructorConversion:
    case clang::CK_UserDefinedConversion:
      value.type = type;
      return value;
    case clang::CK_ArrayToPointerDecay:
      return address_of(value, source);
    case clang::CK_DerivedToBase:
    case clang::CK_UncheckedDerivedToBase:
      if (!type->isPointerType()) return as_base(value, source);
      value = as_base(pointee(value), source);
      if (value.host.empty()) return address_of(value, source);
      value.type = type;
      value.kind = Value::Kind::result;
      return value;
    case clang::CK_BitCast:
      value = on_device(value, source);
      value.type = type;
      value.code = fmt::format("(({}){})", declared_type(value, source), value.code);
      return value;
    case clang::CK_ToVoid:
      return computed(value.host.empty() ? "((void)" + value.code + ")" : "((void)0)", type);
    case clang::CK_PointerToBoolean:
      refuse(source, "a parallel loop cannot test a pointer for null; test it before the loop");
    default:
      if (is_number(type) && is_number(value.type)) return converted(value, type, source);
      refuse(source, "a parallel loop cannot convert '{}' to '{}'", spelled(value.type),
             spelled(type));
  }
}

Outliner::Value Outliner::converted(const Value& value, QualType type, const Stmt& at) {
  if (context_.hasSameUnqualifiedType(value.type, type)) return value;
  if (type->isBooleanType()) {
    Lineage tested = value.lineage.blurred();
    tested.equated |= value.lineage.spreads;
    return computed("(" + value.code + " != 0)", type, tested);
  }
  const std::string code = fmt::format("(({}){})", type_name(type, at), value.code);
  if (value.type->isRealFloatingType()) return computed(code, type, value.lineage.blurred());
  return {.code = code, .type = type, .form = value.form, .lineage = value.lineage};
}

Outliner::Value Outliner::unary(const clang::UnaryOperator& source) {
  Value operand = expression(*source.getSubExpr());
  const std::string sign = clang::UnaryOperator::getOpcodeStr(source.getOpcode()).str();
  if (source.isIncrementDecrementOp()) {
    const Value target = on_device(operand, source);
    Value result = load(target, source);
    check_reduction(target, "+", {}, source);
    store(target, result, source);
    result.code = "(" + (source.isPrefix() ? sign + target.code : target.code + sign) + ")";
    result.form = unknown();
    result.kind = source.isPrefix() ? Value::Kind::copy : Value::Kind::result;
    return result;
  }
  switch (source.getOpcode()) {
    case clang::UO_Deref:
      return pointee(operand);
    case clang::UO_AddrOf:
      if (operand.kind == Value::Kind::place && !operand.type->isArrayType()) {
        return address_of(operand, source);
      }
      refuse(source, "a parallel loop cannot take this address");
    case clang::UO_Plus:
    case clang::UO_Extension:
      return operand;
    case clang::UO_Minus:
      return {.code = "(-" + operand.code + ")",
              .type = source.getType(),
              .form = Polynomial() - operand.form,
              .lineage = operand.lineage};
    case clang::UO_Not:
    case clang::UO_LNot:
      return computed("(" + sign + operand.code + ")", source.getType(), operand.lineage);
    default:
      refuse(source, "a parallel loop cannot use '{}'", sign);
  }
}

Outliner::Value Outliner::binary(const clang::BinaryOperator& source) {
  if (source.getOpcode() == clang::BO_Assign) {
    const Value value = read(*source.getRHS());
    return assign(expression(*source.getLHS()), value, source);
  }
  if (source.isPtrMemOp() || source.getOpcode() == clang::BO_Cmp) {
    refuse(source, "a parallel loop cannot use '{}'", source.getOpcodeStr().str());
  }
  const Value a = on_device(expression(*source.getLHS()), source);
  const llvm::SaveAndRestore within(condition_,
                                    source.isLogicalOp() ? condition_ | a.lineage : condition_);
  Value b = on_device(read(*source.getRHS()), source);
  if (source.isCommaOp()) {
    b.code = fmt::format("({}, {})", a.code, b.code);
    b.kind = source.isGLValue() ? Value::Kind::copy : Value::Kind::result;
    return b;
  }
  if (source.getType()->isPointerType()) {
    return a.type->isPointerType() ? advanced(a, b, source.getOpcode() == clang::BO_Sub)
                                   : advanced(b, a);
  }
  if (a.type->isPointerType()) {
    if (a.code == "0" || b.code == "0" || a.capture != b.capture) {
      refuse(source, "a parallel loop can only compare pointers into the same data");
    }
    return computed(fmt::format("({} {} {})", a.code, source.getOpcodeStr().str(), b.code),
                    source.getType(), a.lineage | b.lineage);
  }
  return arithmetic(source.getOpcode(), a, b, source.getType());
}

Outliner::Value Outliner::arithmetic(clang::BinaryOperatorKind operation, const Value& a,
                                     const Value& b, QualType type) {
  const std::string sign = clang::BinaryOperator::getOpcodeStr(operation).str();
  const Lineage both = a.lineage | b.lineage;
  Value result = computed(fmt::format("({} {} {})", a.code, sign, b.code), type, both);
  rounds_floats_ |= operation == clang::BO_Div && types_.name(type) == "float";
  if (type->isRealFloatingType()) return result;

  const bool adds = clang::BinaryOperator::isAdditiveOp(operation);
  if ((adds || operation == clang::BO_Mul) &&
      (adds ? a.form.size() + b.form.size() : a.form.size() * b.form.size()) <= most_terms) {
    result.form = !adds ? a.form * b.form : sign == "+" ? a.form + b.form : a.form - b.form;
    result.lineage = both;
    return result;
  }
  result.form = unknown(sign, a.form, b.form);
  const unsigned spread = both.spreads | both.divided | both.wrapped;
  const bool is_periodic = operation == clang::BO_Rem && llvm::is_contained(bounds_, b.form);
  if (operation == clang::BO_Div || operation == clang::BO_Shr) {
    result.lineage = both.blurred();
    result.lineage.divided = spread;
  } else if ((operation == clang::BO_Rem && !is_periodic) || operation == clang::BO_And) {
    result.lineage = both.blurred();
    result.lineage.wrapped = spread;
  } else if (clang::BinaryOperator::isEqualityOp(operation)) {
    result.lineage = both.blurred();
    result.lineage.equated |= both.spreads;
  } else if (type->isBooleanType()) {
    result.lineage.spreads = 0;
  }
  return result;
}

Outliner::Value Outliner::assign(const Value& target, const Value& value, const Stmt& at) {
  const Value place =
      target.kind == Value::Kind::result ? temporary(target, at) : on_device(target, at);
  check_reduction(place, "", value, at);
  store(place, value, at);
  Value result = on_device(value, at);
  result.code = fmt::format("({} = {})", place.code, value.code);
  result.kind = Value::Kind::copy;
  return result;
}

Outliner::Value Outliner::update(const clang::CompoundAssignOperator& source) {
  const auto operation = clang::BinaryOperator::getOpForCompoundAssignment(source.getOpcode());
  const Value amount = read(*source.getRHS());
  const Value target = on_device(expression(*source.getLHS()), source);
  const Value old = load(target, source);
  Value result = old.type->isPointerType()
                     ? advanced(old, amount, operation == clang::BO_Sub)
                     : arithmetic(operation, old, amount, source.getComputationResultType());
  check_reduction(target, clang::BinaryOperator::getOpcodeStr(operation), amount, source);
  store(target, result, source);
  if (!old.type->isBooleanType()) {
    result.code = fmt::format("({} {} {})", target.code, source.getOpcodeStr().str(), amount.code);
  } else if (!source.getLHS()->HasSideEffects(context_, /*IncludePossibleEffects=*/false)) {
    result.code = fmt::format("({} = {} != 0)", target.code, result.code);
  } else {
    refuse(source, "a parallel loop cannot update a 'bool' whose place has a side effect");
  }
  result.type = old.type;
  result.kind = Value::Kind::copy;
  return result;
}

Outliner::Value Outliner::conditional(const clang::ConditionalOperator& source) {
  const Value test = read(*source.getCond());
  const llvm::SaveAndRestore within(condition_, condition_ | test.lineage);
  if (source.getType()->isArrayType()) {
    refuse(source, "a parallel loop cannot choose between arrays; choose between pointers");
  }
  const Value a = on_device(read(*source.getTrueExpr()), source);
  const Value b = on_device(read(*source.getFalseExpr()), source);
  Value result = a.code == "0" ? b : a;
  result.type = source.getType();
  if (result.type->isPointerType()) merge_pointers(result, b, source);
  result.code = fmt::format("({} ? {} : {})", test.code, a.code, b.code);
  result.kind = source.isGLValue() ? Value::Kind::copy : Value::Kind::result;
  result.form = unknown("?", test.form, unknown(":", a.form, b.form));
  result.lineage = a.lineage | b.lineage | test.lineage.blurred();
  return result;
}

}  // namespace mglc
