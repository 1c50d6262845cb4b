#include "pragma-translator/outline/c_types.hpp"

#include <clang/AST/DeclTemplate.h>
#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>

namespace mglc {

bool is_standard(clang::QualType type, std::string_view name) {
  const clang::RecordDecl* record = type->getAsRecordDecl();
  return record != nullptr && record->isInStdNamespace() &&
         std::string_view(record->getName()) == name;
}

clang::QualType first_argument_of(clang::QualType type) {
  const auto* record = llvm::cast<clang::ClassTemplateSpecializationDecl>(type->getAsRecordDecl());
  return record->getTemplateArgs()[0].getAsType();
}

std::string number_name(clang::QualType type, const clang::ASTContext& context) {
  if (!type->isIntegralOrEnumerationType() && !type->isRealFloatingType()) return "";
  const bool is_floating = type->isRealFloatingType();
  const std::string sign = type->isUnsignedIntegerOrEnumerationType() ? "u" : "";
  switch (context.getTypeSize(type)) {
    case 8:
      return sign + "char";
    case 16:
      return is_floating ? "half" : sign + "short";
    case 32:
      return is_floating ? "float" : sign + "int";
    case 64:
      return is_floating ? "double" : sign + "long";
    default:
      return "";
  }
}

std::string floating_literal(const llvm::APFloat& number) {
  if (number.isNaN()) return "NAN";
  if (number.isInfinity()) return number.isNegative() ? "-INFINITY" : "INFINITY";
  return &number.getSemantics() == &llvm::APFloat::IEEEsingle()
             ? fmt::format("{:#}f", number.convertToFloat())
             : fmt::format("{:#}", number.convertToDouble());
}

std::string identifier(std::string_view name) {
  std::string word;
  for (const char c : name) {
    if (llvm::isAlnum(c)) {
      word += c;
    } else if (!word.empty()) {
      word += c == '_' ? "_" : llvm::isASCII(c) ? "" : llvm::toHex(llvm::StringRef(&c, 1));
    }
  }
  const bool is_whole = !word.empty() && word.front() == name.front();
  return (is_whole ? word : "x" + word) + "_";
}

std::string CTypes::name(clang::QualType type) {
  clang::Qualifiers dropped;
  type = const_cast<clang::ASTContext&>(context_).getUnqualifiedArrayType(type.getCanonicalType(),
                                                                          dropped);
  const clang::Type* key = type.getCanonicalType().getTypePtr();
  if (!names_.contains(key)) {
    std::string defined = define(type);
    names_[key] = std::move(defined);
  }
  return names_[key];
}

std::string CTypes::define(clang::QualType type) {
  if (const auto* array = context_.getAsConstantArrayType(type)) {
    const std::string element = name(array->getElementType());
    if (element.empty()) return "";
    const std::string word = fmt::format("{}_by{}", element, array->getZExtSize());
    const std::string line =
        fmt::format("typedef {} {}[{}];\n", element, word, array->getZExtSize());
    if (definitions_.find(line) == std::string::npos) definitions_ += line;
    return word;
  }
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr) {
    const std::string number = number_name(type, context_);
    return number == "half" ? "" : number;
  }
  if (!record->hasDefinition() || record->isInvalidDecl() || record->isUnion() ||
      record->isLambda() || !record->hasTrivialCopyConstructor() ||
      !record->hasTrivialDestructor()) {
    return "";
  }
  const std::string body = members(*record);
  if (body.empty()) return "";
  const std::string word = fmt::format("{}t{}", identifier(record->getName()), names_.size());
  definitions_ += fmt::format("typedef struct __attribute__((aligned({}))) {{{} }} {};\n",
                              context_.getTypeAlignInChars(type).getQuantity(), body, word);
  return word;
}

std::string CTypes::base_member(const clang::CXXRecordDecl& type,
                                const clang::CXXRecordDecl& base) {
  const auto offset = type.getASTContext().getASTRecordLayout(&type).getBaseClassOffset(&base);
  return fmt::format("base{}", offset.getQuantity());
}

std::string CTypes::members(const clang::CXXRecordDecl& record) {
  if (record.isEmpty()) return " char unused;";
  const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
  std::string text;
  clang::CharUnits end;
  const auto add = [&](clang::QualType type, const std::string& word, clang::CharUnits offset,
                       clang::CharUnits alignment) {
    const std::string type_name = name(type);
    if (type_name.empty()) return false;
    const clang::CharUnits natural = context_.getTypeAlignInChars(type.getCanonicalType());
    if (natural > layout.getAlignment() || end.alignTo(std::max(natural, alignment)) != offset) {
      return false;
    }
    text += fmt::format(" {} {}", type_name, word);
    if (alignment > natural) {
      text += fmt::format(" __attribute__((aligned({})))", alignment.getQuantity());
    }
    text += ";";
    end = offset + context_.getTypeSizeInChars(type);
    return true;
  };
  for (const clang::CXXBaseSpecifier& specifier : record.bases()) {
    const clang::CXXRecordDecl& base = *specifier.getType()->getAsCXXRecordDecl();
    if (base.isEmpty()) continue;
    if (!add(specifier.getType(), base_member(record, base), layout.getBaseClassOffset(&base),
             {})) {
      return "";
    }
  }
  for (const clang::FieldDecl* field : record.fields()) {
    const auto bits = static_cast<std::int64_t>(layout.getFieldOffset(field->getFieldIndex()));
    if (field->isBitField() || field->isAnonymousStructOrUnion() ||
        !add(field->getType(), identifier(field->getName()), context_.toCharUnitsFromBits(bits),
             context_.toCharUnitsFromBits(field->getMaxAlignment()))) {
      return "";
    }
  }
  return text;
}

}  // namespace mglc
