#include "pragma-translator/frontend/signature.hpp"

#include "pragma-translator/frontend/survey.hpp"
#include "pragma-translator/frontend/types.hpp"

#include <clang/AST/ParentMap.h>
#include <clang/AST/TypeLoc.h>

#include <algorithm>

namespace mglc {
namespace {

using Use = Parameter::Use;

/// Follows a pointer parameter up through the expressions around each of its mentions.
class UseFinder {
 public:
  explicit UseFinder(clang::Stmt* body) : parents_(body) {}

  [[nodiscard]] Use use_in(const clang::Stmt& statement,
                           const clang::ParmVarDecl& parameter) const {
    const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(&statement);
    if (name != nullptr && name->getDecl() == &parameter) return use_of_pointer(*name);
    Use use = Use::reads;
    for (const clang::Stmt* child : children_of(statement)) {
      use = std::max(use, use_in(*child, parameter));
    }
    return use;
  }

 private:
  [[nodiscard]] Use use_of_pointer(const clang::Expr& pointer) const {
    const auto* user =
        llvm::dyn_cast_or_null<clang::Expr>(parents_.getParentIgnoreParens(&pointer));
    if (user == nullptr) return Use::may_write;
    const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(user);
    if (llvm::isa<clang::ArraySubscriptExpr, clang::MemberExpr, clang::ExtVectorElementExpr>(
            user) ||
        (unary != nullptr && unary->getOpcode() == clang::UO_Deref)) {
      return use_of_element(*user);
    }
    if (!user->getType()->isPointerType() ||
        !llvm::isa<clang::CastExpr, clang::BinaryOperator>(user)) {
      return Use::may_write;
    }
    return user->getType()->getPointeeType().isConstQualified() ? Use::reads
                                                                : use_of_pointer(*user);
  }

  [[nodiscard]] Use use_of_element(const clang::Expr& element) const {
    const clang::Stmt* user = parents_.getParentIgnoreParens(&element);
    if (const auto* cast = llvm::dyn_cast_or_null<clang::CastExpr>(user)) {
      return cast->getCastKind() == clang::CK_LValueToRValue ? Use::reads : use_of_pointer(*cast);
    }
    if (llvm::isa_and_nonnull<clang::MemberExpr, clang::ExtVectorElementExpr>(user)) {
      return use_of_element(*llvm::cast<clang::Expr>(user));
    }
    if (const auto* unary = llvm::dyn_cast_or_null<clang::UnaryOperator>(user)) {
      return unary->isIncrementDecrementOp() ? Use::writes : use_of_pointer(*unary);
    }
    const auto* binary = llvm::dyn_cast_or_null<clang::BinaryOperator>(user);
    return binary != nullptr && binary->isAssignmentOp() ? Use::writes : Use::may_write;
  }

  clang::ParentMap parents_;
};

/// Whether `read_imagef` or `write_imagef` gets the image, in `statement` or in what it calls.
bool has_real_pixels(const clang::Stmt& statement, const clang::ValueDecl& image, int depth = 0) {
  constexpr int deepest_call = 16;
  const auto* call = llvm::dyn_cast<clang::CallExpr>(&statement);
  const clang::FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
  for (unsigned i = 0; callee != nullptr && i < call->getNumArgs(); ++i) {
    if (variable_in(call->getArg(i)) != &image) continue;
    const clang::FunctionDecl* definition = callee->getDefinition();
    if (definition == nullptr
            ? callee->getName().ends_with("_imagef")
            : depth < deepest_call && has_real_pixels(*definition->getBody(),
                                                      *definition->getParamDecl(i), depth + 1)) {
      return true;
    }
  }
  return llvm::any_of(children_of(statement), [&](const clang::Stmt* child) {
    return has_real_pixels(*child, image, depth);
  });
}

/// Returns whether the parameter is a sampler or a kind of image that MGL has.
bool read_image(const clang::ParmVarDecl& declaration, const clang::Stmt& body,
                Parameter& parameter) {
  const std::string type = declaration.getType().getCanonicalType().getAsString();
  const auto is = [&](std::string_view word) { return type.find(word) != std::string::npos; };
  parameter.is_sampler = declaration.getType()->isSamplerT();
  if (!declaration.getType()->isImageType()) return parameter.is_sampler;
  parameter.image_dimensions = is("image1d_t") ? 1 : is("image2d_t") ? 2 : is("image3d_t") ? 3 : 0;
  parameter.kind = Parameter::Kind::buffer;
  parameter.is_const = is("read_only");
  parameter.use = parameter.is_const ? Use::reads : Use::writes;
  parameter.has_real_pixels = has_real_pixels(body, declaration);
  return parameter.image_dimensions != 0;
}

Parameter::Kind kind_of(clang::QualType type) {
  if (!type->isPointerType()) return Parameter::Kind::value;
  const bool is_local = type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_local;
  return is_local ? Parameter::Kind::local : Parameter::Kind::buffer;
}

/// An extent of the program's own text, not of a macro.
std::optional<Extent> written_at(clang::SourceLocation token, const Sources& sources) {
  return token.isValid() && token.isFileID() ? sources.extent_of_tokens(token) : std::nullopt;
}

}  // namespace

void read_signature(const clang::FunctionDecl& function, const Sources& sources,
                    const HostSpan& host_span, Kernel& kernel, Diagnostics& diagnostics) {
  const clang::ASTContext& context = function.getASTContext();
  const UseFinder finder(function.getBody());
  for (const clang::ParmVarDecl* declaration : function.parameters()) {
    const clang::QualType type = declaration->getType().getUnqualifiedType();
    const clang::QualType held = type->isPointerType() ? type->getPointeeType() : type;
    Parameter parameter{.name = declaration->getNameAsString(),
                        .type = type.getAsString(context.getPrintingPolicy()),
                        .span = host_span(declaration->getLocation()),
                        .kind = kind_of(type),
                        .pointee = held.getAsString(context.getPrintingPolicy()),
                        .is_const = held.isConstQualified() ||
                                    held.getAddressSpace() == clang::LangAS::opencl_constant,
                        .name_extent = written_at(declaration->getLocation(), sources)};
    const auto* vector = held->getAs<clang::VectorType>();
    parameter.number = number_name(vector != nullptr ? vector->getElementType() : held, context);
    const auto layout = layout_of(held, context);
    if (parameter.name.empty()) {
      diagnostics.error(parameter.span, "a kernel's parameter needs a name");
      continue;
    }
    if (read_image(*declaration, *function.getBody(), parameter)) {
      kernel.parameters.push_back(std::move(parameter));
      continue;
    }
    if (!layout) {
      diagnostics.error(parameter.span, "a task cannot pass '{}': its type '{}' is not plain data",
                        parameter.name, parameter.type);
      continue;
    }
    parameter.layout = *layout;
    if (parameter.kind == Parameter::Kind::buffer && !parameter.is_const) {
      parameter.use = finder.use_in(*function.getBody(), *declaration);
    }
    kernel.parameters.push_back(std::move(parameter));
  }

  const clang::FunctionTypeLoc prototype = function.getFunctionTypeLoc();
  if (prototype && function.isFirstDecl())
    kernel.parameters_end = written_at(prototype.getRParenLoc(), sources);
  kernel.body_begin = written_at(function.getBody()->getBeginLoc(), sources);
}

}  // namespace mglc
