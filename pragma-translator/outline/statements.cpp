// Declarations, branches, inner loops and jumps.
#include "pragma-translator/outline/outliner.hpp"

#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mglc {

std::string Outliner::statement(const Stmt& source) {
  using llvm::dyn_cast;
  if (const auto* s = dyn_cast<clang::CompoundStmt>(&source)) {
    std::string text;
    for (const Stmt* child : s->body()) {
      text += llvm::isa<clang::CompoundStmt>(child) ? block(child) : statement(*child);
    }
    return text;
  }
  if (const auto* s = dyn_cast<clang::AttributedStmt>(&source)) return statement(*s->getSubStmt());
  if (llvm::isa<clang::NullStmt>(source)) return ";\n";
  if (const auto* s = dyn_cast<clang::SwitchCase>(&source)) {
    const auto* label = dyn_cast<clang::CaseStmt>(s);
    if (label != nullptr && label->caseStmtIsGNURange()) {
      refuse(source, "a parallel loop cannot have a range of cases");
    }
    const std::string head = label == nullptr ? "default" : "case " + read(*label->getLHS()).code;
    return head + ": ;\n" + block(s->getSubStmt());
  }

  // What MGL says about a kernel then names the program's own lines.
  const std::string line = fmt::format(
      "#line {}\n", context_.getSourceManager().getPresumedLineNumber(source.getBeginLoc()));
  if (const auto* s = dyn_cast<Expr>(&source)) return line + expression(*s).code + ";\n";
  if (llvm::isa<clang::DeclStmt>(source)) return line + declarations(&source);
  if (const auto* s = dyn_cast<clang::IfStmt>(&source)) return line + branch(*s);
  if (const auto* s = dyn_cast<clang::SwitchStmt>(&source)) return line + selection(*s);
  if (const auto* s = dyn_cast<clang::ForStmt>(&source)) return line + counted_loop(*s);
  if (const auto* s = dyn_cast<clang::CXXForRangeStmt>(&source)) return line + range_loop(*s);
  if (const auto* s = dyn_cast<clang::WhileStmt>(&source); s != nullptr && !s->hasVarStorage()) {
    const std::string test = read(*s->getCond()).code;
    return fmt::format("{}while ({}) {}", line, test, loop_body(s->getBody()));
  }
  if (const auto* s = dyn_cast<clang::DoStmt>(&source)) {
    const std::string body = loop_body(s->getBody());
    return fmt::format("{}do {}while ({});\n", line, body, read(*s->getCond()).code);
  }
  return line + jump(source);
}

std::string Outliner::block(const Stmt* source) {
  return source == nullptr ? "{}\n" : "{\n" + statement(*source) + "}\n";
}

std::string Outliner::jump(const Stmt& source) {
  const bool is_in_body = frame().function == nullptr;
  if (llvm::isa<clang::BreakStmt>(source)) {
    if (frame().loops + frame().switches > 0) return "break;\n";
    refuse(source, "'break' cannot leave a parallel loop, whose iterations run at once");
  }
  ++jumps_;
  if (llvm::isa<clang::ContinueStmt>(source))
    return frame().loops > 0 ? "continue;\n" : "return;\n";
  if (const auto* end = llvm::dyn_cast<clang::ReturnStmt>(&source)) {
    if (!is_in_body) return return_statement(*end);
    refuse(source, "'return' cannot leave a parallel loop, whose iterations run at once");
  }
  if (llvm::isa<clang::GotoStmt, clang::LabelStmt>(source)) {
    refuse(source, "a parallel loop cannot have 'goto' or a label");
  }
  refuse(source, "a parallel loop cannot have this kind of statement");
}

std::string Outliner::declarations(const Stmt* source, bool are_counters) {
  if (source == nullptr) return "";
  const auto* group = llvm::dyn_cast<clang::DeclStmt>(source);
  if (group == nullptr) return statement(*source);
  std::string text;
  for (const clang::Decl* each : group->decls()) {
    if (const auto* variable = llvm::dyn_cast<clang::VarDecl>(each)) {
      text += declaration(*variable, *source, are_counters);
    }
  }
  return text;
}

std::string Outliner::declaration(const clang::VarDecl& variable, const Stmt& at, bool is_counter) {
  const QualType type = variable.getType();
  const Expr* start = variable.getInit();
  if (!variable.hasLocalStorage() && (!type.isConstant(context_) || start == nullptr ||
                                      !start->isConstantInitializer(context_, false))) {
    refuse(at, "a parallel loop cannot have the static variable '{}'", variable.getNameAsString());
  }
  const auto* construction = llvm::dyn_cast_or_null<clang::CXXConstructExpr>(start);
  if (construction != nullptr && construction->getNumArgs() == 0 &&
      construction->getConstructor()->isTrivial() && !construction->requiresZeroInitialization()) {
    start = nullptr;
  }

  Value value = computed("", type);
  value.is_global = type->isPointerType();
  if (start != nullptr && type->isReferenceType()) {
    value = expression(*start);
    if (value.host.empty()) value = address_of(value, at);
  } else if (start != nullptr) {
    value = is_standard(type, "span") ? expression(*start) : initializer(*start);
  }
  const Binding binding = bind(variable, type, value, at);
  if (is_counter && type->isIntegerType()) begin_counting(*frame().names[&variable].variable);

  std::string text;
  if (!binding.declaration.empty()) {
    text = binding.declaration + (start == nullptr ? "" : " = " + binding.value) + ";\n";
  }
  return text + parts_of(variable, at);
}

/// An inner loop's index takes the same values in every iteration, unless it starts elsewhere.
void Outliner::begin_counting(Variable& variable) {
  Lineage& lineage = variable.content.lineage;
  variable.is_steady = true;
  variable.content.form = counter();
  lineage.spreads = lineage.varies;
  lineage.is_irregular = lineage.varies != 0;
}

/// The variables behind a structured binding of a pair or an array.
std::string Outliner::parts_of(const clang::VarDecl& variable, const Stmt& at) {
  std::string text;
  if (const auto* whole = llvm::dyn_cast<clang::DecompositionDecl>(&variable)) {
    for (const clang::BindingDecl* part : whole->bindings()) {
      if (part->getHoldingVar() != nullptr) text += declaration(*part->getHoldingVar(), at);
    }
  }
  return text;
}

std::string Outliner::branch(const clang::IfStmt& source) {
  std::string text = "{\n" + declarations(source.getInit());
  text += declarations(source.getConditionVariableDeclStmt());
  if (const auto taken = source.getNondiscardedCase(context_)) return text + block(*taken) + "}\n";
  if (source.isConsteval()) refuse(source, "a parallel loop cannot have 'if consteval'");

  const Value test = read(*source.getCond());
  const Lineage before = std::exchange(condition_, condition_ | test.lineage);
  const int jumps = jumps_;
  text += "if (" + test.code + ") " + block(source.getThen());
  if (source.getElse() != nullptr) text += "else " + block(source.getElse());
  if (jumps_ == jumps) condition_ = before;  // otherwise what follows depends on the test too
  return text + "}\n";
}

std::string Outliner::selection(const clang::SwitchStmt& source) {
  std::string text = "{\n" + declarations(source.getInit());
  text += declarations(source.getConditionVariableDeclStmt());
  const Value chosen = read(*source.getCond());
  Lineage tested = chosen.lineage.blurred();
  tested.equated |= chosen.lineage.spreads;
  const llvm::SaveAndRestore within(condition_, condition_ | tested);
  const llvm::SaveAndRestore depth(frame().switches, frame().switches + 1);
  return text + "switch (" + chosen.code + ") " + block(source.getBody()) + "}\n";
}

std::string Outliner::loop_body(const Stmt* source) {
  const llvm::SaveAndRestore depth(frame().loops, frame().loops + 1);
  return block(source);
}

std::string Outliner::counted_loop(const clang::ForStmt& source) {
  if (source.getConditionVariable() != nullptr) {
    refuse(source, "a parallel loop cannot declare a variable in a loop's condition");
  }
  std::string text = "{\n";
  const clang::VarDecl* index = assigned_by(source.getInit());
  const bool is_borrowed =
      index != nullptr && frame().function == nullptr && !frame().names.contains(index) &&
      index->getDeclContext() == &loop_.function && loop_.usage.is_only_a_counter(*index);
  if (is_borrowed) {
    const Value first = read(*llvm::cast<clang::BinaryOperator>(source.getInit())->getRHS());
    const Binding binding = bind(*index, index->getType(), first, source);
    begin_counting(*frame().names[index].variable);
    text += binding.declaration + " = " + binding.value + ";\n";
  } else {
    text += declarations(source.getInit(), /*are_counters=*/true);
  }
  const auto code_of = [this](const Expr* part) { return part ? expression(*part).code : ""; };
  const std::string test = code_of(source.getCond());
  const std::string body = loop_body(source.getBody());
  text += fmt::format("for (; {}; {}) {}}}\n", test, code_of(source.getInc()), body);
  if (is_borrowed) frame().names.erase(index);
  return text;
}

/// Declares the variable of a loop over a range.
std::string Outliner::element_variable(const clang::VarDecl& variable, Value element,
                                       const Stmt& at) {
  const QualType type = variable.getType();
  const QualType wanted = type.getNonReferenceType();
  const bool converts =
      !context_.hasSameUnqualifiedType(wanted, element.type) && !element.type->isArrayType();
  if (converts && !(is_number(wanted) && is_number(element.type))) {
    refuse(at, "a parallel loop cannot convert '{}' to '{}'", spelled(element.type),
           spelled(wanted));
  }
  if (converts || !type->isReferenceType()) element = converted(load(element, at), wanted, at);
  const Binding binding =
      bind(variable, type, type->isReferenceType() ? address_of(element, at) : element, at);
  return binding.declaration + " = " + binding.value + ";\n" + parts_of(variable, at);
}

std::string Outliner::range_loop(const clang::CXXForRangeStmt& source) {
  std::string text = "{\n" + declarations(source.getInit());
  std::optional<Elements> elements;
  const Expr& range = *source.getRangeInit()->IgnoreImplicit();
  if (const auto* list = llvm::dyn_cast<clang::CXXStdInitializerListExpr>(&range)) {
    const Value all = initializer(*list->getSubExpr()->IgnoreImplicit());
    const std::string word = new_word("list");
    text += fmt::format("{} {} = {};\n", type_name(all.type, source), word, all.code);
    elements = elements_of(local(word, all, true), source);
  } else {
    elements = elements_of(expression(range), source);
  }
  if (!elements || !elements->count) {
    refuse(range, "a parallel loop can run over an array, a vector or a span, but not a '{}'",
           spelled(range.getType()));
  }
  Value first = elements->first;
  const std::string start = std::exchange(first.code, new_word("first"));
  const Value index = computed(new_word("index"), context_.getSizeType());
  text += fmt::format("{0} {1} = {2};\nfor (ulong {3} = 0; {3} < {4}; ++{3}) {{\n",
                      declared_type(first, source), first.code, start, index.code,
                      elements->count().code);
  text += element_variable(*source.getLoopVariable(), subscript(first, index, source), source);
  return text + loop_body(source.getBody()) + "}\n}\n";
}

}  // namespace mglc
