// The translation of C++ to OpenCL C. Each file of this folder has one family of its methods.
//
// A function is translated again for each call, because C has neither references nor overloads on
// address spaces, and because what belongs to the host is bound at once: a parameter that refers
// to a vector of the host's becomes the kernel's operand for that vector.
#pragma once

#include "pragma-translator/outline/c_types.hpp"
#include "pragma-translator/outline/dependences.hpp"
#include "pragma-translator/outline/outline.hpp"
#include "pragma-translator/outline/refusal.hpp"

#include <clang/AST/ExprCXX.h>

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace mglc {

class Outliner {
 public:
  explicit Outliner(const ParallelLoop& loop)
      : loop_(loop), context_(loop.function.getASTContext()), types_(context_) {}

  LoopKernel run();

 private:
  using Expr = clang::Expr;
  using QualType = clang::QualType;
  using Stmt = clang::Stmt;
  struct Variable;
  struct Capture;

  /// A translated expression.
  struct Value {
    enum class Kind : std::uint8_t {
      result,  ///< It has no address until one is needed.
      place,   ///< An lvalue. That of an array is also a pointer to its first element.
      copy,    ///< An lvalue in C++ but not in C, such as that of `?:`. It can only be read.
    };

    std::string code;
    QualType type;
    Kind kind = Kind::result;
    Polynomial
        form;  ///< A number's value, or the offset of a place or of what a pointer points to.
    Lineage lineage;  ///< Of that.

    // Where a place is, or what a pointer points to.
    bool is_global = false;
    Capture* capture = nullptr;
    Variable* variable = nullptr;

    /// The C++ for an object that is still the host's. There is no `code` for it yet.
    std::string host;
    std::string root;                                  ///< See Operand.
    std::string label;                                 ///< The same for messages.
    const clang::CXXRecordDecl* host_class = nullptr;  ///< What `host` has, if `type` is a base.
    std::int64_t host_offset = 0;                      ///< Of that base.
  };

  /// Private memory.
  struct Variable {
    Value content;
    bool is_steady = true;  ///< Every read so far gives `content`.
    bool is_index = false;
  };

  /// An operand, and what the body does with it.
  struct Capture {
    Operand operand;
    std::string name;           ///< In the kernel.
    bool is_number = false;     ///< One number, even if it comes in a buffer.
    std::uint64_t partial = 0;  ///< A reduction's bit in a Lineage.
    Polynomial form;
    std::vector<ElementAccess> accesses;
  };

  /// One call of a function, or the loop's body.
  struct Frame {
    const clang::FunctionDecl* function = nullptr;  ///< Null for the body.
    const Usage* usage = nullptr;
    std::map<const clang::ValueDecl*, Value> names;
    std::optional<Value> self;      ///< `*this`
    std::optional<Value> returned;  ///< As the caller gets it: a reference is a pointer.
    std::set<std::string> words;
    std::vector<const Capture*> captures;
    std::vector<std::string> parameters;
    std::vector<std::string> arguments;
    std::string temporaries;
    int loops = 0;
    int switches = 0;
  };

  /// C for a new variable or parameter. Both are empty if it needs none.
  struct Binding {
    std::string declaration;
    std::string value;
  };

  struct Elements {
    Value first;  ///< A pointer.
    std::function<Value()> count;
  };

  // kernel.cpp
  void list_operands();
  std::string combiner(const Listed& listed, QualType element);
  std::string bind_index(std::size_t depth);
  std::string kernel(const std::string& iteration);
  std::string in_shares(const std::string& iteration) const;
  void check_accesses();

  // operands.cpp
  Value host_variable(const clang::ValueDecl& declaration, const Expr& at);
  Value host_member(const Value& object, const clang::FieldDecl& field);
  Capture& capture(const Value& object, Operand::Kind kind, QualType element, const Stmt& at);
  Value host_elements(const Value& object, QualType element, const Stmt& at);
  Value on_device(const Value& value, const Stmt& at);
  std::optional<Elements> elements_of(const Value& container, const Stmt& at);
  QualType innermost(QualType type) const;
  void use(const Capture& used);

  // memory.cpp
  std::string type_name(QualType type, const Stmt& at);
  std::string declared_type(const Value& value, const Stmt& at);
  Value load(const Value& value, const Stmt& at);
  void store(const Value& target, const Value& value, const Stmt& at);
  void check_reduction(const Value& target, std::string_view operation, const Value& value,
                       const Stmt& at) const;
  void merge_pointers(Value& into, const Value& other, const Stmt& at);
  Value address_of(const Value& value, const Stmt& at);
  static Value pointee(const Value& pointer);
  Value advanced(const Value& pointer, const Value& count, bool is_backwards = false);
  Value subscript(const Value& pointer, const Value& index, const Stmt& at);
  Value member(const Value& object, const clang::FieldDecl& field, const Stmt& at);
  Value as_base(Value object, const clang::CastExpr& cast);
  Value temporary(const Value& value, const Stmt& at);
  Binding bind(const clang::ValueDecl& name, QualType type, const Value& value, const Stmt& at);
  Value local(const std::string& word, const Value& content, bool is_steady);
  std::string new_word(std::string_view name);

  // expressions.cpp
  Value expression(const Expr& source);
  Value read(const Expr& source) { return load(expression(source), source); }
  std::optional<Value> folded(const Expr& source);
  Value integer(std::int64_t number, QualType type);
  Value computed(std::string code, QualType type, const Lineage& lineage = {});
  Value name(const clang::ValueDecl& declaration, const Expr& at);
  Value cast(const clang::CastExpr& source);
  Value converted(const Value& value, QualType type, const Stmt& at);
  Value unary(const clang::UnaryOperator& source);
  Value binary(const clang::BinaryOperator& source);
  Value arithmetic(clang::BinaryOperatorKind operation, const Value& a, const Value& b,
                   QualType type);
  Value assign(const Value& target, const Value& value, const Stmt& at);
  Value update(const clang::CompoundAssignOperator& source);
  Value conditional(const clang::ConditionalOperator& source);
  Polynomial counter() { return Polynomial::unknown(counters_.emplace_back(unknowns_++)); }
  Polynomial unknown() { return Polynomial::unknown(unknowns_++); }
  Polynomial unknown(std::string how, const Polynomial& a, const Polynomial& b);

  // objects.cpp
  Value initializer(const Expr& source);
  Value braced(QualType type, llvm::ArrayRef<Expr*> parts, const Expr* filler, const Expr& at);
  Value construct(const clang::CXXConstructExpr& source);
  std::string constructor_start(const clang::CXXConstructorDecl& constructor, const Stmt& at);

  // calls.cpp
  Value call(const clang::CallExpr& source);
  Value invoke(const clang::FunctionDecl& callee, const std::optional<Value>& self,
               const std::vector<Value>& arguments, const Expr& at);
  const clang::FunctionDecl& definition_of(const clang::FunctionDecl& callee, const Expr& at);
  void pass(const Binding& binding);
  void pass_captured(const clang::CXXRecordDecl& closure, const Expr& at);
  void pass_variable(const clang::ValueDecl& variable, bool is_changed, const Expr& at);
  std::string return_statement(const clang::ReturnStmt& source);
  /// Ends the innermost frame, defines its function, and returns the call.
  std::string finish(std::string_view name, const std::string& type, const std::string& body);
  std::string define(std::string_view name, const std::string& type, const std::string& rest);

  // library.cpp
  std::optional<Value> library_method(const std::string& method, const Value& object,
                                      llvm::ArrayRef<const Expr*> arguments, const Expr& at);
  std::optional<Value> library_function(const std::string& function, const clang::CallExpr& at);
  std::optional<Value> mathematics(std::string function, const clang::CallExpr& at);
  Value extremum(bool is_least, const Value& a, const Value& b, const Expr& at);

  // statements.cpp
  std::string statement(const Stmt& source);
  std::string block(const Stmt* source);
  std::string declaration(const clang::VarDecl& variable, const Stmt& at, bool is_counter = false);
  std::string declarations(const Stmt* source, bool are_counters = false);
  void begin_counting(Variable& variable);
  std::string parts_of(const clang::VarDecl& variable, const Stmt& at);
  std::string branch(const clang::IfStmt& source);
  std::string selection(const clang::SwitchStmt& source);
  std::string counted_loop(const clang::ForStmt& source);
  std::string range_loop(const clang::CXXForRangeStmt& source);
  std::string loop_body(const Stmt* source);
  std::string jump(const Stmt& source);
  std::string element_variable(const clang::VarDecl& variable, Value element, const Stmt& at);

  Frame& frame() { return frames_.back(); }
  [[nodiscard]] std::string spelled(QualType type) const {
    return type.getUnqualifiedType().getAsString(context_.getPrintingPolicy());
  }
  [[nodiscard]] std::int64_t size_of(QualType type) const {
    return context_.getTypeSizeInChars(type).getQuantity();
  }
  [[nodiscard]] static bool is_number(QualType type) {
    return type->isIntegralOrEnumerationType() || type->isRealFloatingType();
  }

  const ParallelLoop& loop_;
  clang::ASTContext& context_;
  CTypes types_;
  std::deque<Frame> frames_;
  std::deque<Capture> captures_;
  std::deque<Variable> variables_;
  std::set<std::string> by_address_;
  std::map<std::string, std::size_t> items_;      // of the data clauses, by their C++
  std::map<std::string, std::string> functions_;  // their names, by their text
  std::string definitions_;
  std::map<std::tuple<std::string, Polynomial, Polynomial>, Polynomial> unknown_results_;
  std::vector<Polynomial> bounds_;
  std::vector<Stride> strides_;
  std::vector<int> counters_{0, 1, 2};  // the unknowns of all loops' indices
  Lineage condition_;                   // of the branches around what is being translated
  int unknowns_ = 3;                    // the indices come first
  int jumps_ = 0;
  int calls_ = 0;
  bool rounds_floats_ = false;  // by a division or a square root
};

}  // namespace mglc
