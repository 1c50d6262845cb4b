// Places, pointers and variables.
#include "pragma-translator/outline/outliner.hpp"

#include <clang/AST/RecordLayout.h>

namespace mglc {

std::string Outliner::type_name(QualType type, const Stmt& at) {
  std::string word = types_.name(type);
  if (word.empty()) {
    refuse(at,
           "a device cannot have a '{}': it has numbers of up to 64 bits, and arrays and simple "
           "structs of them",
           spelled(type));
  }
  return word;
}

std::string Outliner::declared_type(const Value& value, const Stmt& at) {
  if (!value.type->isPointerType()) return type_name(value.type, at);
  return (value.is_global ? "global " : "") + type_name(value.type->getPointeeType(), at) + "*";
}

Outliner::Value Outliner::load(const Value& value, const Stmt& at) {
  if (value.kind != Value::Kind::place) {
    Value result = value;
    result.kind = Value::Kind::result;
    return result;
  }
  if (!value.host.empty() && value.type->isPointerType()) {
    const QualType element = value.type->getPointeeType();
    if (!element->isRecordType() || !types_.name(element).empty()) {
      return host_elements(value, element, at);
    }
    return {.type = value.type,
            .host = "(*" + value.host + ")",
            .root = value.root,
            .label = value.label};
  }

  const Value place = on_device(value, at);
  Value result = computed(place.code, place.type, place.lineage.blurred());
  if (Capture* data = place.capture) {
    result.lineage.partial |= data->partial;
    result.form = data->is_number ? data->form : unknown("[]", data->form, place.form);
    data->accesses.push_back({place.form, place.lineage, condition_, {}, at.getSourceRange()});
  } else if (const Variable* variable = place.variable) {
    const Value& content = variable->content;
    if (place.type->isPointerType()) {
      result.is_global = content.is_global;
      result.capture = content.capture;
      result.variable = content.variable;
    }
    const bool is_whole = is_number(content.type) || content.type->isPointerType();
    if (is_whole) result.form = content.form;
    result.lineage = result.lineage | content.lineage;
    if (!variable->is_steady || !is_whole) {
      result.lineage.varies = Lineage::all;
      result.lineage.is_irregular = result.lineage.is_selective = true;
    }
  }
  return result;
}

/// Notes the write. `target` is a place on the device.
void Outliner::store(const Value& target, const Value& value, const Stmt& at) {
  if (target.kind == Value::Kind::copy) {
    refuse(at, "a parallel loop cannot assign to the result of this expression; use 'if'");
  }
  if (Variable* variable = target.variable; variable != nullptr && target.capture == nullptr) {
    if (variable->is_index) refuse(at, "the body of a parallel loop cannot change its index");
    if (target.type->isPointerType()) merge_pointers(variable->content, value, at);
    variable->is_steady = false;
    variable->content.form = unknown();
    variable->content.lineage = variable->content.lineage | value.lineage;
    variable->content.lineage.partial |= condition_.partial;
    return;
  }
  Capture* data = target.capture;
  if (((value.lineage | target.lineage | condition_).partial & ~(data ? data->partial : 0)) != 0) {
    refuse(at, "this uses the running value of a reduction, which no iteration knows");
  }
  if (data == nullptr || data->operand.kind == Operand::Kind::reduction) return;
  if (data->is_number) {
    refuse(at,
           "'{}' is shared by all iterations, so they cannot write it; declare it in the loop, or "
           "name it in a 'reduction' clause",
           data->operand.label);
  }
  data->operand.kind = Operand::Kind::output;
  data->accesses.push_back(
      {target.form, target.lineage, condition_, value.lineage, at.getSourceRange()});
}

/// `operation` is "" for a plain assignment.
void Outliner::check_reduction(const Value& target, std::string_view operation, const Value& value,
                               const Stmt& at) const {
  if (target.capture == nullptr) return;
  const std::string& combiner = target.capture->operand.combiner;
  const bool accumulates = combiner == "+" || combiner == "*" || combiner == "^";
  if (operation == "-") operation = "+";
  if (operation == "/" && target.type->isRealFloatingType()) operation = "*";
  const bool is_operator =
      !combiner.empty() && combiner.size() <= 3;  // a function's name is longer
  const bool has_old = value.lineage.partial != 0;
  const bool fits = operation.empty()
                        ? !accumulates || has_old
                        : !is_operator || (combiner.starts_with(operation) && !has_old);
  if (!fits || (accumulates && (condition_.partial & target.capture->partial) != 0)) {
    refuse(at, "'{}' is reduced by '{}', so the loop can only update it by that",
           target.capture->operand.label, combiner);
  }
}

/// Makes `into` stand for either pointer.
void Outliner::merge_pointers(Value& into, const Value& other, const Stmt& at) {
  if (other.code == "0") return;
  if (into.is_global != other.is_global || !other.host.empty()) {
    refuse(at, "one pointer cannot point both to the loop's own variables and to shared data");
  }
  if (into.capture == other.capture) return;
  // Writes through it can no longer be told apart.
  for (Capture* data : {into.capture, other.capture}) {
    if (data == nullptr) continue;
    if (data->is_number)
      refuse(at, "a pointer to '{}' can point to nothing else", data->operand.label);
    data->accesses.push_back({.offset = unknown(), .address = {.is_irregular = true}});
    if (data->operand.kind == Operand::Kind::input &&
        !into.type->getPointeeType().isConstQualified()) {
      data->operand.kind = Operand::Kind::output;
    }
  }
  into.capture = nullptr;
}

/// Of an array, that of its first element.
Outliner::Value Outliner::address_of(const Value& value, const Stmt& at) {
  const bool is_place = value.kind == Value::Kind::place;
  if (value.kind == Value::Kind::copy && !value.type.isConstQualified()) {
    refuse(at, "a parallel loop cannot refer to the result of this expression; use a pointer");
  }
  Value pointer = is_place ? on_device(value, at) : temporary(value, at);
  pointer.kind = Value::Kind::result;
  if (const clang::ArrayType* array = context_.getAsArrayType(value.type)) {
    pointer.type = context_.getPointerType(array->getElementType());
  } else {
    pointer.code = "(&" + pointer.code + ")";
    pointer.type = context_.getPointerType(value.type);
  }
  return pointer;
}

Outliner::Value Outliner::pointee(const Value& pointer) {
  Value place = pointer;
  place.kind = Value::Kind::place;
  place.type = pointer.type->getPointeeType();
  if (place.host.empty()) place.code = "(*" + pointer.code + ")";
  return place;
}

Outliner::Value Outliner::advanced(const Value& pointer, const Value& count, bool is_backwards) {
  const std::int64_t size = size_of(pointer.type->getPointeeType());
  Value moved = pointer;
  moved.code = fmt::format("({} {} {})", pointer.code, is_backwards ? '-' : '+', count.code);
  moved.form = pointer.form + (count.form * Polynomial(is_backwards ? -size : size));
  moved.lineage = pointer.lineage | count.lineage;
  return moved;
}

Outliner::Value Outliner::subscript(const Value& pointer, const Value& index, const Stmt& at) {
  if (!pointer.host.empty()) type_name(pointer.type->getPointeeType(), at);
  Value place = pointee(advanced(on_device(pointer, at), index));
  place.code = fmt::format("{}[{}]", pointer.code, index.code);
  return place;
}

Outliner::Value Outliner::member(const Value& object, const clang::FieldDecl& field,
                                 const Stmt& at) {
  if (field.isBitField()) refuse(at, "a parallel loop cannot use a bit-field");
  if (!object.host.empty()) {
    const bool is_reduced = std::ranges::any_of(captures_, [&](const Capture& data) {
      return data.partial != 0 && data.operand.code == object.host;
    });
    return is_reduced ? member(on_device(object, at), field, at) : host_member(object, field);
  }
  const bool needs_place = object.kind != Value::Kind::place && field.getType()->isArrayType();
  Value part = needs_place ? temporary(object, at) : object;
  part.code += "." + identifier(field.getName());
  part.type = field.getType().withCVRQualifiers(object.type.getCVRQualifiers());
  const auto offset = static_cast<std::int64_t>(context_.getFieldOffset(&field) / CHAR_BIT);
  part.form = part.kind == Value::Kind::place ? part.form + Polynomial(offset) : unknown();
  return part;
}

Outliner::Value Outliner::as_base(Value object, const clang::CastExpr& cast) {
  for (const clang::CXXBaseSpecifier* specifier : cast.path()) {
    if (specifier->isVirtual()) refuse(cast, "a parallel loop cannot use a virtual base class");
    const clang::CXXRecordDecl& derived = *object.type->getAsCXXRecordDecl();
    const clang::CXXRecordDecl& base = *specifier->getType()->getAsCXXRecordDecl();
    const std::int64_t offset =
        context_.getASTRecordLayout(&derived).getBaseClassOffset(&base).getQuantity();
    if (!object.host.empty()) {
      if (object.host_class == nullptr) object.host_class = &derived;
      object.host_offset += offset;
    } else if (base.isEmpty()) {
      object = computed(fmt::format("(({}){{0}})", type_name(specifier->getType(), cast)), {});
    } else {
      object.code += "." + CTypes::base_member(derived, base);
      object.form = object.form + Polynomial(offset);
    }
    object.type = specifier->getType();
  }
  return object;
}

/// A place that holds the value.
Outliner::Value Outliner::temporary(const Value& value, const Stmt& at) {
  if (value.type->isArrayType()) refuse(at, "a parallel loop cannot use a temporary array");
  const std::string word = new_word("temporary");
  frame().temporaries += fmt::format("{} {};\n", type_name(value.type, at), word);
  return local(fmt::format("(*({0} = {1}, &{0}))", word, value.code), value, true);
}

Outliner::Value Outliner::local(const std::string& word, const Value& content, bool is_steady) {
  Variable& variable = variables_.emplace_back(Variable{content, is_steady});
  if (!is_steady) variable.content.form = unknown();
  return {.code = word, .type = content.type, .kind = Value::Kind::place, .variable = &variable};
}

/// A reference takes a pointer, or an object of the host's.
Outliner::Binding Outliner::bind(const clang::ValueDecl& name, QualType type, const Value& value,
                                 const Stmt& at) {
  const bool is_steady = !frame().usage->is_changed(&name);
  if (!value.host.empty() || type.getNonReferenceType()->isFunctionType()) {
    frame().names[&name] = value;
    return {};
  }
  const std::string word = new_word(name.getName());
  Value held = value;
  if (type->isReferenceType()) {
    held.code = word;
    Value& place = frame().names[&name] = pointee(held);
    place.type = type.getNonReferenceType();
    if (place.type->isArrayType()) place.code = word;
  } else {
    held.type = type;
    frame().names[&name] = local(word, held, is_steady);
  }
  return {declared_type(held, at) + " " + word, value.code};
}

std::string Outliner::new_word(std::string_view name) {
  std::string word = identifier(name);
  for (int repeat = 2; !frame().words.insert(word).second; ++repeat) {
    word = identifier(name) + std::to_string(repeat);
  }
  return word;
}

}  // namespace mglc
