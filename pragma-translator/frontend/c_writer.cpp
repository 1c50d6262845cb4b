#include "pragma-translator/frontend/c_writer.hpp"

#include "pragma-translator/frontend/types.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

#include <cmath>

namespace mglc {
namespace {

using clang::QualType;

/// The elements of an initialiser list. The bases of a class give their members.
void add_elements(const clang::APValue& value, std::vector<std::string>& elements);

std::string initializer(const clang::APValue& value) {
  if (value.isInt())
    return llvm::toString(value.getInt(), 10) + (value.getInt().isSigned() ? "" : "u");
  if (value.isFloat()) return floating_literal(value.getFloat());
  std::vector<std::string> elements;
  add_elements(value, elements);
  return "{" + llvm::join(elements, ", ") + "}";
}

void add_elements(const clang::APValue& value, std::vector<std::string>& elements) {
  if (value.isArray()) {
    for (unsigned i = 0; i < value.getArraySize(); ++i) {
      const bool is_given = i < value.getArrayInitializedElts();
      elements.push_back(
          initializer(is_given ? value.getArrayInitializedElt(i) : value.getArrayFiller()));
    }
  } else if (value.isStruct()) {
    for (unsigned i = 0; i < value.getStructNumBases(); ++i) {
      add_elements(value.getStructBase(i), elements);
    }
    // A class that is one array, as std::array is, may leave out the array's braces in C too.
    for (unsigned i = 0; i < value.getStructNumFields(); ++i) {
      const clang::APValue& field = value.getStructField(i);
      if (field.isArray() && value.getStructNumFields() == 1) {
        add_elements(field, elements);
      } else {
        elements.push_back(initializer(field));
      }
    }
  } else if (value.isUnion() && value.getUnionField() != nullptr) {
    add_elements(value.getUnionValue(), elements);
  } else if (value.isComplexFloat()) {
    elements = {floating_literal(value.getComplexFloatReal()),
                floating_literal(value.getComplexFloatImag())};
  } else if (value.isInt() || value.isFloat()) {
    elements.push_back(initializer(value));
  }
}

class CWriter {
 public:
  explicit CWriter(const clang::ASTContext& context) : context_(context) {}

  std::vector<Piece> pieces;

  void write(const clang::NamedDecl& declaration) {
    const std::string name = declaration.getNameAsString();
    if (const auto* enumerator = llvm::dyn_cast<clang::EnumConstantDecl>(&declaration)) {
      write_enumeration(*llvm::cast<clang::EnumDecl>(enumerator->getDeclContext()));
    } else if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration)) {
      write_constant(*variable);
    } else if (const auto* type = llvm::dyn_cast<clang::TypeDecl>(&declaration)) {
      const QualType meaning = context_.getTypeDeclType(type);
      if (!is_plain(meaning)) return;
      if (const auto* enumeration =
              llvm::dyn_cast_or_null<clang::EnumDecl>(meaning->getAsTagDecl())) {
        write_enumeration(*enumeration);
      }
      const std::string text = declare(meaning, name);
      if (text != name + " " + name) add(Piece::Kind::type, *type, "typedef " + text + ";");
    }
  }

 private:
  [[nodiscard]] bool is_plain(QualType type) const {
    return !type->isDependentType() && !type->isIncompleteType() && layout_of(type, context_);
  }

  void add(Piece::Kind kind, const clang::Decl& origin, std::string text) {
    pieces.push_back({kind, origin.getCanonicalDecl(), origin.getLocation(), std::move(text)});
  }

  /// "float name[3]"
  std::string declare(QualType type, const std::string& name) {
    type = type.getCanonicalType();
    if (const auto* array = context_.getAsConstantArrayType(type)) {
      return declare(array->getElementType(), fmt::format("{}[{}]", name, array->getZExtSize()));
    }
    const clang::RecordDecl* record = type->getAsRecordDecl();
    if (record == nullptr) return number_name(type, context_) + " " + name;
    const QualType first = record->field_empty() ? type : record->field_begin()->getType();
    if (is_standard(type, "array") && first != type) return declare(first, name);
    if (const auto* complex = first->getAs<clang::ComplexType>()) {
      return number_name(complex->getElementType(), context_) + "2 " + name;
    }
    return write_record(*record) + " " + name;
  }

  /// Returns its name.
  std::string write_record(const clang::RecordDecl& record) {
    const clang::TypedefNameDecl* alias = record.getTypedefNameForAnonDecl();
    std::string name = (alias != nullptr ? alias->getName() : record.getName()).str();
    if (record.isUnion() && name.starts_with("cl_")) return name.substr(3);  // cl_float4
    if (name.empty() || llvm::isa<clang::ClassTemplateSpecializationDecl>(record)) {
      name = "mgl_";
      for (const char c : context_.getRecordType(&record).getAsString()) {
        name += llvm::isAlnum(c) ? c : '_';
      }
    }
    const bool is_packed =
        record.hasAttr<clang::PackedAttr>() || record.hasAttr<clang::MaxFieldAlignmentAttr>();
    add(Piece::Kind::type, record,
        fmt::format("typedef {0}{1}{2} {3} {{{4} }} {3};", record.isUnion() ? "union" : "struct",
                    is_packed ? " __attribute__((packed))" : "", alignment(record), name,
                    members(record)));
    return name;
  }

  static std::string alignment(const clang::Decl& declaration) {
    const unsigned bytes = declaration.getMaxAlignment() / CHAR_BIT;
    return bytes == 0 ? "" : fmt::format(" __attribute__((aligned({})))", bytes);
  }

  std::string members(const clang::RecordDecl& record) {
    std::string text;
    for (const auto& base : llvm::cast<clang::CXXRecordDecl>(record).bases()) {
      text += members(*base.getType()->getAsRecordDecl());
    }
    for (const clang::FieldDecl* field : record.fields()) {
      if (field->isAnonymousStructOrUnion()) {
        const clang::RecordDecl& inner = *field->getType()->getAsRecordDecl();
        text += fmt::format(" {} {{{} }};", inner.isUnion() ? "union" : "struct", members(inner));
      } else {
        text += " " + declare(field->getType(), field->getNameAsString()) + alignment(*field) + ";";
      }
    }
    return text;
  }

  /// C has no scoped enumerators, so a scoped enumeration is only its integer type.
  void write_enumeration(const clang::EnumDecl& enumeration) {
    if (enumeration.isScoped() || enumeration.enumerators().empty()) return;
    std::vector<std::string> values;
    for (const clang::EnumConstantDecl* value : enumeration.enumerators()) {
      values.push_back(value->getNameAsString() + " = " + llvm::toString(value->getInitVal(), 10));
    }
    add(Piece::Kind::type, **enumeration.enumerator_begin(),
        fmt::format("enum {} {{ {} }};", enumeration.getName().str(), llvm::join(values, ", ")));
  }

  void write_constant(const clang::VarDecl& declaration) {
    const clang::VarDecl* variable = nullptr;
    const clang::Expr* value = declaration.getAnyInitializer(variable);
    if (value == nullptr || value->isValueDependent() ||
        !variable->getType().isConstant(context_) || llvm::isa<clang::ParmVarDecl>(variable) ||
        !is_plain(variable->getType()) || variable->evaluateValue() == nullptr) {
      return;
    }
    const std::string head = declare(variable->getType(), variable->getNameAsString());
    add(Piece::Kind::constant, *variable,
        fmt::format("constant {} = {};", head, initializer(*variable->evaluateValue())));
  }

  const clang::ASTContext& context_;
};

}  // namespace

std::vector<Piece> write_as_c(const clang::NamedDecl& declaration) {
  CWriter writer(declaration.getASTContext());
  writer.write(declaration);
  return std::move(writer.pieces);
}

}  // namespace mglc
