// What belongs to the host, and how it becomes an operand of the kernel.
#include "pragma-translator/outline/outliner.hpp"

#include <clang/AST/ASTLambda.h>
#include <clang/Basic/SourceManager.h>

namespace mglc {
namespace {

clang::PrintingPolicy as_source(const clang::ASTContext& context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return policy;
}

/// The class whose private members the function may name, or null.
const clang::DeclContext* class_around(const clang::DeclContext* scope) {
  while (clang::isLambdaCallOperator(scope)) scope = scope->getParent()->getParent();
  return llvm::isa<clang::CXXMethodDecl>(scope) ? scope->getParent() : nullptr;
}

}  // namespace

Outliner::Value Outliner::host_variable(const clang::ValueDecl& declaration, const Expr& at) {
  Value value{.type = declaration.getType().getNonReferenceType(), .kind = Value::Kind::place};
  const std::string word = value.label = declaration.getNameAsString();
  const clang::SourceLocation place = loop_.nest.levels.front().statement->getBeginLoc();
  if (declaration.getDeclContext()->isFunctionOrMethod()) {
    const bool is_in_sight = declaration.getDeclContext()->Encloses(&loop_.function);
    const auto* variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
    if (frame().function != nullptr &&
        (!is_in_sight || loop_.usage.may_be_hidden(declaration, place) ||
         (variable != nullptr && variable->isInitCapture()))) {
      refuse(at, "'{}' cannot be named where the loop stands; pass it as an argument", word);
    }
    value.host = value.root = "(" + word + ")";
    return value;
  }
  if (!context_.getSourceManager().isBeforeInTranslationUnit(
          declaration.getCanonicalDecl()->getLocation(), place)) {
    refuse(at, "'{}' must be declared before the parallel loop that uses it", word);
  }
  llvm::raw_string_ostream stream(value.host);
  stream << "::";
  declaration.getNameForDiagnostic(stream, as_source(context_), /*Qualified=*/true);
  return value;
}

Outliner::Value Outliner::host_member(const Value& object, const clang::FieldDecl& field) {
  Value value{.type = field.getType().getNonReferenceType(), .kind = Value::Kind::place};
  value.root = object.root;
  value.label = (object.label.empty() ? "" : object.label + ".") + field.getNameAsString();
  const clang::CXXRecordDecl* whole = object.host_class;
  const bool is_hidden = whole != nullptr && !whole->lookup(field.getDeclName()).empty();
  const bool is_accessible =
      field.getAccess() == clang::AS_public || field.getParent() == class_around(&loop_.function);
  if (is_accessible && !is_hidden) {
    value.host = field.isAnonymousStructOrUnion() ? object.host
                                                  : object.host + "." + field.getNameAsString();
    return value;
  }
  // An accessor such as `operator()(i, j)` uses members that the loop's function may not name.
  const bool is_reference = field.getType()->isReferenceType();
  const QualType held = is_reference ? context_.getPointerType(value.type) : value.type;
  const auto offset = static_cast<std::int64_t>(context_.getFieldOffset(&field) / CHAR_BIT);
  value.host =
      fmt::format("({}MGL::directives::member<{}>({}, {} /* {} */))", is_reference ? "*" : "",
                  held.getCanonicalType().getAsString(as_source(context_)), object.host,
                  object.host_offset + offset, field.getNameAsString());
  return value;
}

clang::QualType Outliner::innermost(QualType type) const {
  type = context_.getBaseElementType(type);
  return is_standard(type, "array") ? innermost(first_argument_of(type)) : type;
}

void Outliner::use(const Capture& used) {
  if (!llvm::is_contained(frame().captures, &used)) frame().captures.push_back(&used);
}

Outliner::Capture& Outliner::capture(const Value& object, Operand::Kind kind, QualType element,
                                     const Stmt& at) {
  const auto is_count = [](Operand::Kind other) { return other == Operand::Kind::count; };
  auto found = std::ranges::find_if(captures_, [&](const Capture& other) {
    return other.operand.code == object.host && is_count(other.operand.kind) == is_count(kind);
  });
  if (found == captures_.end()) {
    std::string label = object.label;
    while (std::ranges::any_of(captures_, [&](const Capture& other) {
      return other.operand.label == label && other.operand.code != object.host;
    })) {
      label += '\'';
    }
    const auto item = items_.find(object.host);
    found = captures_.insert(
        found,
        {.operand = {.code = object.host,
                     .root = object.root,
                     .label = label,
                     .kind = kind,
                     .type = type_name(element, at),
                     .size = static_cast<std::size_t>(size_of(element)),
                     .item = item == items_.end() ? std::nullopt : std::optional(item->second)},
         .name = fmt::format("{}op{}", identifier(label), captures_.size()),
         .is_number = is_count(kind) || is_number(object.type),
         .form = unknown()});
  }
  use(*found);
  return *found;
}

Outliner::Value Outliner::host_elements(const Value& object, QualType element, const Stmt& at) {
  if (element->isPointerType() || is_standard(element, "vector")) {
    refuse(at,
           "the rows of '{}' lie apart in memory, so a device cannot have them; keep them in one "
           "vector, and index it by 'row * columns + column'",
           object.label);
  }
  const std::string type = type_name(element, at);
  Capture& data = capture(object, Operand::Kind::input, innermost(element), at);
  return {.code = type == data.operand.type ? data.name
                                            : fmt::format("((global {}*){})", type, data.name),
          .type = context_.getPointerType(element),
          .is_global = true,
          .capture = &data};
}

/// Makes an operand of what is still the host's.
Outliner::Value Outliner::on_device(const Value& value, const Stmt& at) {
  if (value.host.empty()) return value;
  if (value.type->isPointerType()) {
    if (value.kind != Value::Kind::place) {
      refuse(at, "a device cannot have a pointer to '{}'", spelled(value.type->getPointeeType()));
    }
    refuse(at, "'{}' is shared by all iterations, so it can only be read", value.label);
  }
  if (is_number(value.type)) {
    const auto kind =
        by_address_.contains(value.host) ? Operand::Kind::input : Operand::Kind::value;
    Capture& number = capture(value, kind, value.type, at);
    const bool is_reduced = number.operand.kind == Operand::Kind::reduction;
    return {.code = is_reduced ? "(*" + number.name + ")" : number.name,
            .type = value.type,
            .kind = Value::Kind::place,
            .capture = &number};
  }
  if (value.type->isVariablyModifiedType()) {
    refuse(at, "'{}' has a variable length; use a vector", value.label);
  }
  if (const clang::ArrayType* array = context_.getAsArrayType(value.type)) {
    Value place = host_elements(value, array->getElementType(), at);
    place.type = value.type;
    place.kind = Value::Kind::place;
    return place;
  }
  if (value.host_class != nullptr) {
    refuse(at, "a parallel loop cannot copy the base class of '{}'", value.label);
  }
  return pointee(host_elements(value, value.type, at));
}

std::optional<Outliner::Elements> Outliner::elements_of(const Value& container, const Stmt& at) {
  const QualType type = container.type;
  const auto fixed = [this](std::int64_t count) {
    return [this, count] { return integer(count, context_.getSizeType()); };
  };
  if (const auto* array = context_.getAsConstantArrayType(type)) {
    return Elements{address_of(container, at), fixed(array->getSExtSize())};
  }
  const bool is_array = is_standard(type, "array");
  if (is_array && container.host.empty()) {
    const clang::FieldDecl& field = **type->getAsRecordDecl()->field_begin();
    return elements_of(member(container, field, at), at);
  }
  const bool is_counted = is_array || is_standard(type, "vector") || is_standard(type, "span") ||
                          is_standard(type, "basic_string") ||
                          is_standard(type, "basic_string_view");
  const bool is_owner = is_standard(type, "unique_ptr") || is_standard(type, "shared_ptr");
  if (container.host.empty() || (!is_counted && !is_owner)) return std::nullopt;
  if (container.host_class != nullptr && container.host_offset != 0) return std::nullopt;

  QualType element = first_argument_of(type);
  if (is_standard(type, "vector") && element->isBooleanType()) {
    refuse(at, "a 'std::vector<bool>' packs its elements into bits; use 'std::vector<char>'");
  }
  if (is_owner && element->isArrayType()) {
    element = context_.getAsArrayType(element)->getElementType();
  } else if (is_owner) {
    return Elements{{.type = context_.getPointerType(element),
                     .host = "(*" + container.host + ")",
                     .root = container.root,
                     .label = container.label},
                    nullptr};
  }
  if (is_array) {
    const auto count = fixed(size_of(type) / size_of(element));
    return Elements{host_elements(container, element, at), count};
  }
  return Elements{host_elements(container, element, at), [this, container, &at] {
                    const QualType size = context_.getSizeType();
                    const Capture& count = capture(container, Operand::Kind::count, size, at);
                    return Value{.code = count.name, .type = size, .form = count.form};
                  }};
}

}  // namespace mglc
