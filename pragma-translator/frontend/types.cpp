#include "pragma-translator/frontend/types.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

namespace mglc {
namespace {

using clang::QualType;

std::size_t size_of(QualType type, const clang::ASTContext& context) {
  return static_cast<std::size_t>(context.getTypeSizeInChars(type).getQuantity());
}

/// Lists the numbers in a type. Each function returns false if the type is not plain data.
class Flattener {
 public:
  explicit Flattener(const clang::ASTContext& context) : context_(context) {}

  std::vector<Layout::Run> runs;

  bool add(QualType type, std::size_t offset, std::size_t count = 1) {
    type = type.getCanonicalType();
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      return add(array->getElementType(), offset, count * array->getZExtSize());
    }
    if (const auto* vector = type->getAs<clang::VectorType>()) {
      return add_elements(type, vector->getElementType(), offset, count);  // float3 holds four
    }
    if (const auto* complex = type->getAs<clang::ComplexType>()) {
      return add_elements(type, complex->getElementType(), offset, count);
    }
    if (type->isIntegralOrEnumerationType() || type->isRealFloatingType()) {
      // Hosts keep halves in 16-bit integers.
      add_run({offset, count, size_of(type, context_),
               type->isRealFloatingType() && size_of(type, context_) > 2});
      return true;
    }
    const clang::RecordDecl* record = type->getAsRecordDecl();
    if (record == nullptr || record->isInvalidDecl() || !record->isCompleteDefinition())
      return false;
    for (std::size_t i = 0; i < count; ++i) {
      if (!add_record(*record, offset + (i * size_of(type, context_)))) return false;
    }
    return true;
  }

 private:
  bool add_elements(QualType whole, QualType element, std::size_t offset, std::size_t count) {
    return add(element, offset, count * size_of(whole, context_) / size_of(element, context_));
  }

  void add_run(const Layout::Run& run) {
    if (!runs.empty()) {
      Layout::Run& last = runs.back();
      if (last.width == run.width && last.is_floating == run.is_floating &&
          last.offset + (last.count * last.width) == run.offset) {
        last.count += run.count;
        return;
      }
    }
    runs.push_back(run);
  }

  bool add_record(const clang::RecordDecl& record, std::size_t offset) {
    const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
    if (const auto* type = llvm::dyn_cast<clang::CXXRecordDecl>(&record)) {
      if (!type->hasTrivialCopyConstructor() || !type->hasTrivialDestructor()) return false;
      for (const clang::CXXBaseSpecifier& specifier : type->bases()) {
        const clang::CXXRecordDecl* base = specifier.getType()->getAsCXXRecordDecl();
        if (!add_record(*base, offset + layout.getBaseClassOffset(base).getQuantity()))
          return false;
      }
    }
    for (const clang::FieldDecl* field : record.fields()) {
      const std::size_t place = layout.getFieldOffset(field->getFieldIndex()) / CHAR_BIT;
      if (field->isBitField() || !add(field->getType(), offset + place)) return false;
      if (record.isUnion()) break;  // like cl_float4, it is taken to be its first member
    }
    return true;
  }

  const clang::ASTContext& context_;
};

Layout::Shape shape_of(QualType type) {
  if (type->isIntegralOrEnumerationType() || type->isRealFloatingType()) {
    return Layout::Shape::number;
  }
  const bool is_series =
      !type->isStructureOrClassType() || is_standard(type, "array") || is_standard(type, "complex");
  return is_series ? Layout::Shape::series : Layout::Shape::structure;
}

/// The member function of this name that takes no argument and suits an object of this constness.
const clang::CXXMethodDecl* find_accessor(const clang::CXXRecordDecl& type, llvm::StringRef name,
                                          bool is_const) {
  const clang::CXXMethodDecl* found = nullptr;
  for (const clang::NamedDecl* member : type.lookup(&type.getASTContext().Idents.get(name))) {
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(member->getUnderlyingDecl());
    if (method == nullptr || method->getMinRequiredArguments() > 0) continue;
    if (method->isConst() == is_const || (method->isConst() && found == nullptr)) found = method;
  }
  for (const clang::CXXBaseSpecifier& specifier : type.bases()) {
    const clang::CXXRecordDecl* base = specifier.getType()->getAsCXXRecordDecl();
    if (found == nullptr && base != nullptr) found = find_accessor(*base, name, is_const);
  }
  return found;
}

struct Elements {
  HostType::Form form;
  QualType type;
};

/// The same choice that mgl/directives.hpp makes with overloads.
Elements elements_of(QualType type, const clang::ASTContext& context) {
  using enum HostType::Form;
  if (const clang::ArrayType* array = context.getAsArrayType(type)) {
    return {type->isIncompleteArrayType() ? pointer : container, array->getElementType()};
  }
  if (type->isPointerType()) return {pointer, type->getPointeeType()};

  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return {object, type};
  const bool is_const = type.isConstQualified();
  const bool has_size = find_accessor(*record, "size", is_const) != nullptr;
  const auto* accessor = find_accessor(*record, has_size ? "data" : "get", is_const);
  if (accessor == nullptr) return {object, type};
  const QualType result = accessor->getReturnType();
  if (result->isUndeducedType()) return {dependent, type};
  if (!result->isPointerType()) return {object, type};
  return {has_size ? container : pointer, result->getPointeeType()};
}

/// The arithmetic type that a class converts to by itself, or a null type.
QualType number_from(QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return {};
  for (const clang::NamedDecl* member : record->getVisibleConversionFunctions()) {
    const auto* conversion = llvm::dyn_cast<clang::CXXConversionDecl>(member->getUnderlyingDecl());
    if (conversion == nullptr || conversion->isExplicit()) continue;
    const QualType target = conversion->getConversionType().getNonReferenceType();
    if (target->isArithmeticType()) return target;
  }
  return {};
}

}  // namespace

std::optional<Layout> layout_of(QualType type, const clang::ASTContext& context) {
  if (type->isIncompleteType()) return Layout{};
  Flattener flattener(context);
  if (!flattener.add(type, 0)) return std::nullopt;
  return Layout{shape_of(type), size_of(type, context), std::move(flattener.runs)};
}

HostType host_type_of(const clang::Expr& expression, const clang::ASTContext& context) {
  const QualType type = expression.getType();
  HostType result;
  result.is_variable_length_array = type->isVariableArrayType();
  if (type->isDependentType() || type->isPlaceholderType()) return result;

  const auto [form, elements] = elements_of(type, context);
  if (form == HostType::Form::dependent) return result;
  const QualType element = context.getBaseElementType(elements);
  result.form = form;
  result.name = type.getAsString(context.getPrintingPolicy());
  result.element_name =
      element.getCanonicalType().getUnqualifiedType().getAsString(context.getPrintingPolicy());
  result.element = layout_of(element, context);
  if (!type->isIncompleteType()) result.whole = layout_of(type, context);
  result.is_const = element.isConstQualified();
  // A view, such as a span, holds a pointer and has nothing to destroy.
  const bool owns = result.whole || type.isDestructedType() != QualType::DK_none;
  result.is_temporary = expression.isPRValue() && owns && !is_standard(type, "shared_ptr");
  const QualType converted = number_from(type);
  result.converts_to_number = !converted.isNull();
  result.converts_to_floating = !converted.isNull() && converted->isRealFloatingType();

  if (type->isPointerType()) result.extents.push_back(-1);
  QualType inner = type->isPointerType() ? elements : type;
  while (const auto* array = context.getAsConstantArrayType(inner)) {
    result.extents.push_back(array->getSExtSize());
    inner = array->getElementType();
  }
  return result;
}

}  // namespace mglc
