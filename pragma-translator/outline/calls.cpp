// Calls of functions, members and lambdas, each of which gets a function of its own.
#include "pragma-translator/outline/outliner.hpp"

#include <clang/AST/ASTLambda.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mglc {
namespace {

constexpr int most_calls = 5000;

bool is_library(const clang::FunctionDecl& function) {
  return function.getBuiltinID() != 0 || function.isInStdNamespace() ||
         function.getASTContext().getSourceManager().isInSystemHeader(function.getLocation());
}

}  // namespace

Outliner::Value Outliner::call(const clang::CallExpr& source) {
  const clang::FunctionDecl* callee = source.getDirectCallee();
  if (callee == nullptr) refuse(source, "a parallel loop cannot call through a pointer");
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(callee);
  llvm::ArrayRef<const Expr*> given(source.getArgs(), source.getNumArgs());

  std::optional<Value> self;
  if (const auto* on_object = llvm::dyn_cast<clang::CXXMemberCallExpr>(&source)) {
    self = expression(*on_object->getImplicitObjectArgument());
    if (self->type->isPointerType()) self = pointee(*self);
  } else if (method != nullptr && llvm::isa<clang::CXXOperatorCallExpr>(source)) {
    self = expression(*given.front());
    given = given.drop_front();
  }
  if (self && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()) &&
      (method->isTrivial() || (is_library(*method) && !types_.name(self->type).empty()))) {
    return assign(*self, read(*given.front()), source);
  }
  if (is_library(*callee)) {
    const std::string word = callee->getNameAsString();
    const auto known =
        self ? library_method(word, *self, given, source) : library_function(word, source);
    if (known) return *known;
  }

  std::vector<Value> arguments;
  for (const Expr* argument : given) {
    if (callee->isVariadic()) definition_of(*callee, source);
    arguments.push_back(expression(*argument));
  }
  return invoke(*callee, self, arguments, source);
}

const clang::FunctionDecl& Outliner::definition_of(const clang::FunctionDecl& callee,
                                                   const Expr& at) {
  const std::string word = callee.getNameAsString();
  const clang::FunctionDecl* definition = nullptr;
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&callee);
  if (callee.getBody(definition) == nullptr || callee.isVariadic()) {
    refuse(at, "a parallel loop cannot call '{}'{}", word,
           is_library(callee) ? ", which devices do not have"
                              : " unless it is defined in this file or in a header");
  }
  if (method != nullptr && method->isVirtual()) {
    refuse(at, "a parallel loop cannot call the virtual function '{}'", word);
  }
  if (std::ranges::count(frames_, definition, &Frame::function) > 0) {
    refuse(at, "'{}' calls itself, and devices have no recursion", word);
  }
  if (++calls_ > most_calls) refuse(at, "the loop has over {} calls in its calls", most_calls);
  return *definition;
}

void Outliner::pass(const Binding& binding) {
  if (binding.declaration.empty()) return;
  frame().parameters.push_back(binding.declaration);
  frame().arguments.push_back(binding.value);
}

/// A lambda gets the variables that it has captured from its caller, which must see them too.
void Outliner::pass_captured(const clang::CXXRecordDecl& closure, const Expr& at) {
  const Frame& caller = frames_[frames_.size() - 2];
  const bool is_from_body = closure.getDeclContext()->Encloses(&loop_.function);
  for (const clang::LambdaCapture& captured : closure.captures()) {
    if (captured.capturesThis()) {
      if (captured.getCaptureKind() == clang::LCK_StarThis ||
          (!is_from_body && closure.getDeclContext() != caller.function)) {
        refuse(at, "the 'this' of this lambda cannot be named where the loop stands");
      }
      frame().self = is_from_body ? frames_.front().self : caller.self;
      if (frame().self->host.empty()) refuse(at, "a lambda here cannot capture 'this'");
    }
    if (!captured.capturesVariable()) continue;
    const clang::ValueDecl& variable = *captured.getCapturedVar();
    const Usage& usage = is_from_body ? loop_.usage : *caller.usage;
    if (captured.getCaptureKind() == clang::LCK_ByCopy &&
        (usage.is_changed(&variable) || variable.getType()->isReferenceType() ||
         variable.getDeclContext() != (is_from_body ? &loop_.function : caller.function))) {
      refuse(at, "the lambda has a copy of '{}', which may have changed; capture it by reference",
             variable.getNameAsString());
    }
    pass_variable(variable, usage.is_changed(&variable), at);
  }
}

/// Those of the host need no passing.
void Outliner::pass_variable(const clang::ValueDecl& variable, bool is_changed, const Expr& at) {
  const Frame& caller = frames_[frames_.size() - 2];
  const auto known = caller.names.find(&variable);
  if (known == caller.names.end()) {
    const auto has_it = [&](const Frame& outer) { return outer.names.contains(&variable); };
    if (std::ranges::none_of(frames_, has_it)) return;
    refuse(at, "a lambda that captures '{}' must be called where that is in scope",
           variable.getNameAsString());
  }
  const Value& place = known->second;
  if (!place.host.empty()) {
    frame().names[&variable] = place;
  } else if (place.type->isPointerType() && !is_changed) {
    pass(bind(variable, place.type, load(place, at), at));
  } else {
    pass(bind(variable, context_.getLValueReferenceType(place.type), address_of(place, at), at));
  }
}

Outliner::Value Outliner::invoke(const clang::FunctionDecl& callee,
                                 const std::optional<Value>& self,
                                 const std::vector<Value>& arguments, const Expr& at) try {
  const clang::FunctionDecl& function = definition_of(callee, at);
  const auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(&function);
  const bool is_lambda = clang::isLambdaCallOperator(&function);

  // Temporaries belong to the caller, so addresses are taken before the callee's frame begins.
  const auto referred = [&](const Value& value) {
    return value.host.empty() ? address_of(value, at) : value;
  };
  std::vector<Value> passed;
  for (const auto& [parameter, argument] : llvm::zip(function.parameters(), arguments)) {
    passed.push_back(parameter->getType()->isReferenceType() ? referred(argument) : argument);
  }
  const auto object = self && !is_lambda ? std::optional(referred(*self)) : std::nullopt;

  const Usage usage(*function.getBody());
  const llvm::SaveAndRestore condition(condition_);
  const llvm::SaveAndRestore jumps(jumps_);
  frames_.push_back({.function = &function, .usage = &usage, .self = object});
  if (object && object->host.empty()) {
    pass({declared_type(*object, at) + " self", object->code});
    frame().self->code = "self";
    frame().self = pointee(*frame().self);
  }
  if (is_lambda) pass_captured(*llvm::cast<clang::CXXMethodDecl>(function).getParent(), at);
  for (const auto& [parameter, argument] : llvm::zip(function.parameters(), passed)) {
    pass(bind(*parameter, parameter->getType(), argument, at));
  }

  std::string body = constructor != nullptr ? constructor_start(*constructor, at) : "";
  body += statement(*function.getBody());
  if (constructor != nullptr) {
    body += "return self;\n";
    frame().returned = load(*frame().self, at);
  }
  Value result = frame().returned.value_or(computed("", context_.VoidTy));
  if (!result.host.empty()) {
    frames_.pop_back();
    return result;
  }
  const bool is_void = result.type->isVoidType();
  result.code = finish(constructor != nullptr ? "construct" : function.getNameAsString(),
                       is_void ? "void" : declared_type(result, at), body);
  const QualType declared = function.getReturnType();
  if (!declared->isReferenceType() || result.kind == Value::Kind::copy) return result;
  Value place = pointee(result);
  place.type = declared.getNonReferenceType();
  if (place.type->isArrayType()) place.code = result.code;
  return place;
} catch (const Refusal& refusal) {
  const clang::SourceManager& manager = context_.getSourceManager();
  if (!manager.isInSystemHeader(manager.getExpansionLoc(refusal.range.getBegin()))) throw;
  refuse(at, "a parallel loop cannot call '{}', which devices do not have",
         callee.getNameAsString());
}

std::string Outliner::return_statement(const clang::ReturnStmt& source) {
  const clang::FunctionDecl& function = *frame().function;
  const QualType type = function.getReturnType();
  if (llvm::isa<clang::CXXConstructorDecl>(function)) return "return self;\n";
  if (source.getRetValue() == nullptr) return "return;\n";
  Value value = expression(*source.getRetValue());
  if (type->isVoidType()) return value.code + "; return;\n";

  std::optional<Value>& returned = frame().returned;
  if (!value.host.empty()) {
    // An accessor that only names something of the host's needs no call.
    const auto* body = llvm::dyn_cast<clang::CompoundStmt>(function.getBody());
    if (body != nullptr && body->size() == 1 && body->body_front() == &source &&
        frame().parameters.empty()) {
      returned = value;
      return "";
    }
    value = on_device(value, source);
  }
  if (type->isReferenceType()) {
    const bool is_copy = returned ? returned->kind == Value::Kind::copy
                                  : type->getPointeeType().isConstQualified() && !value.is_global &&
                                        !value.type->isArrayType();
    value = is_copy ? load(value, source) : address_of(value, source);
    if (is_copy) value.kind = Value::Kind::copy;
  }
  if (!returned) {
    returned = value;
  } else {
    if (value.type->isPointerType()) merge_pointers(*returned, value, source);
    returned->form = unknown();
    returned->lineage = returned->lineage | value.lineage | condition_.blurred();
  }
  return "return " + value.code + ";\n";
}

std::string Outliner::finish(std::string_view name, const std::string& type,
                             const std::string& body) {
  Frame ended = std::move(frame());
  frames_.pop_back();
  for (const Capture* used : ended.captures) {
    const bool is_reduced = used->operand.kind == Operand::Kind::reduction;
    ended.parameters.push_back(fmt::format("{}{}{} {}", used->is_number ? "" : "global ",
                                           used->operand.type,
                                           used->is_number && !is_reduced ? "" : "*", used->name));
    ended.arguments.push_back(used->name);
    if (!frames_.empty()) use(*used);
  }
  const std::string parameters =
      ended.parameters.empty() ? "void" : llvm::join(ended.parameters, ", ");
  return fmt::format(
      "{}({})",
      define(name, type, fmt::format("({}) {{\n{}{}}}", parameters, ended.temporaries, body)),
      llvm::join(ended.arguments, ", "));
}

/// Returns the function's name. Equal functions are defined once.
std::string Outliner::define(std::string_view name, const std::string& type,
                             const std::string& rest) {
  const auto [entry, is_new] = functions_.try_emplace(
      type + rest, fmt::format("{}f{}", identifier(name), functions_.size()));
  if (is_new) {
    definitions_ += fmt::format("static {} {}{}\n", type, entry->second, rest);
  }
  return entry->second;
}

}  // namespace mglc
