#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>

#include <map>
#include <string>
#include <string_view>

namespace mglc {

/// Whether the type is a specialisation of `std::name`.
bool is_standard(clang::QualType type, std::string_view name);

/// The first template argument of a class, such as a container's element type.
clang::QualType first_argument_of(clang::QualType type);

/// OpenCL C's name for an integer, an enumeration or a floating type; empty for any other.
std::string number_name(clang::QualType type, const clang::ASTContext& context);

std::string floating_literal(const llvm::APFloat& number);

/// A C++ name as one that OpenCL C gives no meaning, which `local`, `half` and `dot` have.
std::string identifier(std::string_view name);

/// Gives each plain C++ type a one-word name in OpenCL C, with the same layout. A `bool` is a
/// `uchar`, and a base class is a member.
class CTypes {
 public:
  explicit CTypes(const clang::ASTContext& context) : context_(context) {}

  /// Empty unless the type is plain: numbers, and arrays and simple classes of them.
  std::string name(clang::QualType type);

  static std::string base_member(const clang::CXXRecordDecl& type,
                                 const clang::CXXRecordDecl& base);

  [[nodiscard]] bool has_double() const { return names_.contains(context_.DoubleTy.getTypePtr()); }
  [[nodiscard]] const std::string& definitions() const { return definitions_; }

 private:
  std::string define(clang::QualType type);
  /// Empty if C would not lay them out as C++ does.
  std::string members(const clang::CXXRecordDecl& record);

  const clang::ASTContext& context_;
  std::map<const clang::Type*, std::string> names_;
  std::string definitions_;
};

}  // namespace mglc
