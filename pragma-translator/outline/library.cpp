// What a loop can use of the standard library.
#include "pragma-translator/outline/outliner.hpp"

#include <llvm/ADT/StringExtras.h>

namespace mglc {
namespace {

bool is_among(llvm::StringRef word, llvm::StringRef words) {
  return llvm::is_contained(llvm::split(words, ' '), word);
}

/// Those of <cmath> that OpenCL C has under the same name.
bool is_real_function(llvm::StringRef name) {
  return is_among(name,
                  "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp "
                  "exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb isfinite isinf "
                  "isnan isnormal ldexp lgamma log log10 log1p log2 logb nextafter pow remainder "
                  "rint round signbit sin sinh sqrt tan tanh tgamma trunc");
}

const std::map<std::string, std::string, std::less<>> synonyms{
    {"abs", "fabs"},     {"llrint", "rint"},    {"llround", "round"}, {"lrint", "rint"},
    {"lround", "round"}, {"nearbyint", "rint"}, {"scalbn", "ldexp"}};

}  // namespace

std::optional<Outliner::Value> Outliner::library_method(const std::string& method,
                                                        const Value& object,
                                                        llvm::ArrayRef<const Expr*> arguments,
                                                        const Expr& at) {
  Value container = object;
  if (object.host_class != nullptr) {  // the operators of a shared_ptr are its base's
    const QualType whole = context_.getRecordType(object.host_class);
    if (is_standard(whole, "shared_ptr")) container.type = whole;
  }
  const bool is_counted = is_among(method, "size length ssize empty");
  if (is_counted && !container.host.empty() && !is_standard(container.type, "array") &&
      !container.type->isArrayType()) {
    // Its elements need not travel for this.
    if (!is_standard(container.type, "vector") && !is_standard(container.type, "span") &&
        !is_standard(container.type, "basic_string")) {
      return std::nullopt;
    }
    const Capture& count = capture(container, Operand::Kind::count, context_.getSizeType(), at);
    if (method == "empty") return computed("(" + count.name + " == 0)", at.getType());
    return converted({.code = count.name, .type = context_.getSizeType(), .form = count.form},
                     at.getType(), at);
  }
  const std::optional<Elements> elements = elements_of(container, at);
  if (!elements) return std::nullopt;
  Value first = elements->first;
  const QualType result = at.isGLValue() ? context_.getPointerType(at.getType()) : at.getType();
  if (result->isPointerType()) first.type = result;  // which may add `const`

  if (is_among(method, "operator[] at")) return subscript(first, read(*arguments.front()), at);
  if (is_among(method, "front operator*")) return pointee(first);
  if (is_among(method, "data get operator-> begin cbegin") && result->isPointerType()) return first;
  if (is_among(method, "size ssize")) return converted(elements->count(), at.getType(), at);
  if (is_among(method, "end cend") && result->isPointerType()) {
    return advanced(first, elements->count());
  }
  if (method == "back") {
    return subscript(advanced(first, elements->count()), integer(-1, context_.IntTy), at);
  }
  refuse(at, "a parallel loop cannot call '{}' on a container; it can index one, and ask its size",
         method);
}

std::optional<Outliner::Value> Outliner::library_function(const std::string& function,
                                                          const clang::CallExpr& at) {
  const unsigned count = at.getNumArgs();
  if (count == 0) return std::nullopt;
  const Expr& first = *at.getArg(0);
  if (count == 1 && is_among(function, "move forward as_const")) return expression(first);
  if (count == 1 && is_among(function, "size ssize data")) {
    return library_method(function, expression(first), {}, at);
  }
  if (function == "__builtin_expect") return read(first);
  if (function == "swap" && count == 2) {
    const Value a = on_device(expression(first), at);
    const Value b = on_device(expression(*at.getArg(1)), at);
    const Value old_a = load(a, at);
    store(a, load(b, at), at);
    store(b, old_a, at);
    const Value to_a = address_of(a, at);
    const Value to_b = address_of(b, at);
    if (a.type->isArrayType()) refuse(at, "a parallel loop cannot swap arrays");
    const std::string swap = define(
        "swap", "void",
        fmt::format("({} a, {} b) {{ {} old = *a; *a = *b; *b = old; }}", declared_type(to_a, at),
                    declared_type(to_b, at), type_name(a.type, at)));
    return computed(fmt::format("{}({}, {})", swap, to_a.code, to_b.code), at.getType());
  }
  if (!is_number(at.getType())) return std::nullopt;

  std::vector<const Expr*> numbers(at.arg_begin(), at.arg_end());
  if (const auto* list = llvm::dyn_cast<clang::CXXStdInitializerListExpr>(&first);
      list != nullptr && count == 1) {
    const auto inits =
        llvm::cast<clang::InitListExpr>(list->getSubExpr()->IgnoreImplicit())->inits();
    numbers.assign(inits.begin(), inits.end());
  }
  if (!llvm::all_of(numbers, [](const Expr* e) { return is_number(e->getType()); })) return {};
  if (is_among(function, "min max clamp")) {
    Value result = read(*numbers.front());
    for (std::size_t i = 1; i < numbers.size(); ++i) {
      const bool is_least = function == "clamp" ? i == 2 : function == "min";
      result = extremum(is_least, result, read(*numbers[i]), at);
    }
    return result;
  }
  return mathematics(function, at);
}

/// Unlike OpenCL's `fmin` and `fmax`, those of C++ keep the first number if either is a NaN.
Outliner::Value Outliner::extremum(bool is_least, const Value& a, const Value& b, const Expr& at) {
  const std::string type = type_name(at.getType(), at);
  std::string function = is_least ? "min" : "max";
  if (at.getType()->isRealFloatingType()) {
    function = define(function, type,
                      fmt::format("({0} a, {0} b) {{ return {1} ? b : a; }}", type,
                                  is_least ? "b < a" : "a < b"));
  }
  Value result = computed(fmt::format("{0}(({1}){2}, ({1}){3})", function, type, a.code, b.code),
                          at.getType(), a.lineage | b.lineage);
  result.form = unknown(function, a.form, b.form);
  return result;
}

std::optional<Outliner::Value> Outliner::mathematics(std::string function,
                                                     const clang::CallExpr& at) {
  const QualType given = at.getArg(0)->getType();
  if (function.starts_with("__builtin_")) function.erase(0, std::strlen("__builtin_"));
  QualType type = given;
  if (given->isIntegerType() && is_among(function, "abs labs llabs")) {
    function = "abs";
  } else if (is_among(function, "popcount popcountl popcountll")) {
    function = "popcount";
  } else if (is_among(function, "clz clzl clzll")) {
    function = "clz";
  } else if (is_among(function, "ctz ctzl ctzll")) {
    const std::string word = type_name(type, at);
    function =
        define("ctz", word, fmt::format("({} x) {{ return popcount(~x & (x - 1)); }}", word));
  } else {
    const auto is_known = [](llvm::StringRef word) {
      return is_real_function(word) || synonyms.contains(word.str());
    };
    if (!is_known(function) && function.ends_with('f')) function.pop_back();
    if (!is_known(function) || (function == "hypot" && at.getNumArgs() == 3)) return std::nullopt;
    if (synonyms.contains(function)) function = synonyms.at(function);
    // The overload that C++ chose shows in its result, unless that is an integer.
    if (at.getType()->isRealFloatingType()) type = at.getType();
    if (type->isIntegerType()) type = context_.DoubleTy;
  }
  rounds_floats_ |= function == "sqrt" && types_.name(type) == "float";

  std::vector<std::string> codes;
  Lineage lineage;
  for (const Expr* argument : at.arguments()) {
    const Value value = read(*argument);
    const bool is_exponent = function == "ldexp" && !codes.empty();
    codes.push_back(fmt::format("({}){}", is_exponent ? "int" : type_name(type, at), value.code));
    lineage = lineage | value.lineage;
  }
  const std::string code = fmt::format("{}({})", function, llvm::join(codes, ", "));
  return computed(at.getType()->isBooleanType()
                      ? "(" + code + " != 0)"
                      : fmt::format("(({}){})", type_name(at.getType(), at), code),
                  at.getType(), lineage.blurred());
}

}  // namespace mglc
