// A part is launched with a global offset, which keeps get_global_id and the local ids right. The
// other work-item functions are replaced by ones that take the whole launch's grid. Kernels get
// that as an argument, and pass it to every function that needs it.
#include "kernel-analysis/analyser/rewrite.hpp"
#include "kernel-analysis/analyser/bounds_checks.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>

#include <map>
#include <set>

namespace vcl::analyser {
namespace {

constexpr const char* grid_parameter = "ulong16 vcl_grid";

// vcl_grid is a PartGrid.
constexpr const char* replacements = R"(
#ifndef vcl_private_bytes
#define vcl_private_bytes(parameter) 0
#endif
#define vcl_item(d) (get_global_id(d) - get_global_offset(d))
#define vcl_private_start(parameter) (vcl_private_bytes(parameter) * \
    ((vcl_item(2) * get_global_size(1) + vcl_item(1)) * get_global_size(0) + vcl_item(0)))
size_t vcl_pick(ulong4 all, uint d, size_t beyond) {
  return d == 0 ? all.x : d == 1 ? all.y : d == 2 ? all.z : beyond;
}
size_t vcl_get_global_size(uint d, ulong16 grid) { return vcl_pick(grid.s0123, d, 1); }
size_t vcl_get_global_offset(uint d, ulong16 grid) { return vcl_pick(grid.s4567, d, 0); }
size_t vcl_get_num_groups(uint d, ulong16 grid) { return vcl_pick(grid.s89ab, d, 1); }
size_t vcl_get_group_id(uint d, ulong16 grid) {
  return get_group_id(d) + vcl_pick(grid.scdef, d, 0);
}
size_t vcl_get_global_linear_id(ulong16 grid) {
  return ((get_global_id(2) - grid.s6) * grid.s1 + get_global_id(1) - grid.s5) * grid.s0 +
         get_global_id(0) - grid.s4;
}
)";

using Function = clang::FunctionDecl;

bool is_kernel(const Function& function) { return function.hasAttr<clang::OpenCLKernelAttr>(); }

bool is_replaced(const Function& function) {
  static const std::set<std::string> names{"get_global_size", "get_global_offset", "get_num_groups",
                                           "get_group_id", "get_global_linear_id"};
  return !function.hasBody() && names.contains(function.getNameAsString());
}

/// The qualifier of what a parameter points to, if that is a buffer.
const char* buffer_space(const clang::ParmVarDecl& parameter) {
  if (!parameter.getType()->isPointerType()) return nullptr;
  const clang::LangAS space = parameter.getType()->getPointeeType().getAddressSpace();
  return space == clang::LangAS::opencl_global     ? "__global"
         : space == clang::LangAS::opencl_constant ? "__constant"
                                                   : nullptr;
}

class Rewriter {
 public:
  Rewriter(clang::ASTContext& program, bool checks_bounds)
      : program_(program), checks_bounds_(checks_bounds) {
    std::vector<const Function*> takers;  // of the grid
    for (const clang::Decl* each : program.getTranslationUnitDecl()->decls()) {
      const auto* function = llvm::dyn_cast<Function>(each);
      if (function == nullptr || !function->doesThisDeclarationHaveABody()) continue;
      find_calls(function->getBody(), function->getCanonicalDecl());
      const bool has_checks =
          checks_bounds && add_bounds_checks(*function->getBody(), program,
                                             std::bind_front(&Rewriter::insert, this));
      if (is_kernel(*function) || has_checks) takers.push_back(function->getCanonicalDecl());
    }
    for (const Function* function : takers) note_need(function);
    for (const auto& [callee, calls] : calls_) {
      if (is_replaced(*callee)) note_need(callee);
    }
    for (const Function* function : need_grid_) rewrite(*function);
  }

  [[nodiscard]] std::string text() const {
    const clang::SourceManager& sources = program_.getSourceManager();
    const std::string_view original = sources.getBufferData(sources.getMainFileID());
    std::string result = std::string(replacements) + (checks_bounds_ ? bounds_check_functions : "");
    std::size_t copied = 0;
    for (const auto& [offset, edit] : edits_) {
      if (offset < copied || offset > original.size()) return "";
      result.append(original.substr(copied, offset - copied)).append(edit.text);
      copied = offset + edit.removed;
    }
    return result.append(original.substr(copied));
  }

 private:
  struct Call {
    const Function* caller;
    const clang::CallExpr* expression;
  };
  struct Edit {
    std::string text;
    std::size_t removed = 0;
  };

  void find_calls(const clang::Stmt* statement, const Function* caller) {
    if (statement == nullptr) return;
    const auto* call = llvm::dyn_cast<clang::CallExpr>(statement);
    if (call != nullptr && call->getDirectCallee() != nullptr && seen_.insert(call).second) {
      calls_[call->getDirectCallee()->getCanonicalDecl()].push_back({caller, call});
    }
    for (const clang::Stmt* child : statement->children()) find_calls(child, caller);
  }

  void note_need(const Function* function) {
    if (!need_grid_.insert(function).second || !calls_.contains(function)) return;
    for (const Call& call : calls_.at(function)) note_need(call.caller);
  }

  /// Past the end for a place that is not in the text.
  [[nodiscard]] std::size_t offset_of(clang::SourceLocation location) const {
    const clang::SourceManager& sources = program_.getSourceManager();
    const auto [file, offset] = sources.getDecomposedSpellingLoc(location);
    return file == sources.getMainFileID() ? offset : std::string::npos;
  }

  void insert(clang::SourceLocation before, const std::string& text) {
    edits_[offset_of(before)].text += text;
  }

  void rewrite(const Function& function) {
    std::string no_shifts;
    for (const clang::ParmVarDecl* parameter : function.parameters()) {
      if (is_kernel(function) && buffer_space(*parameter) != nullptr) no_shifts += "0, ";
    }
    for (const auto& [caller, call] : calls_[&function]) {
      if (is_replaced(function))
        insert(call->getCallee()->IgnoreParenImpCasts()->getBeginLoc(), "vcl_");
      insert(call->getRParenLoc(), (call->getNumArgs() > 0 ? ", " : "") + no_shifts + "vcl_grid" +
                                       (checks_bounds_ && is_kernel(function) ? ", 0" : ""));
    }
    if (is_replaced(function)) return;
    for (const Function* declaration : function.redecls()) add_parameters(*declaration);
  }

  void add_parameters(const Function& function) {
    std::string added = function.getNumParams() > 0 ? ", " : "";
    for (const clang::ParmVarDecl* parameter : function.parameters()) {
      if (!is_kernel(function) || buffer_space(*parameter) == nullptr) continue;
      const std::string shift = "vcl_shift_" + std::to_string(parameter->getFunctionScopeIndex());
      added += "long " + shift + ", ";
      if (function.doesThisDeclarationHaveABody())
        move_back(*parameter, shift, *function.getBody());
    }
    const clang::FunctionTypeLoc type = function.getFunctionTypeLoc();
    if (!type) return insert({}, "");
    const std::size_t end = offset_of(type.getRParenLoc());
    // An empty list may hold the word "void".
    const std::size_t start =
        function.getNumParams() > 0 ? end : offset_of(type.getLParenLoc()) + 1;
    edits_[start] = {added + grid_parameter, end - start};
    if (!checks_bounds_ || !is_kernel(function)) return;
    edits_[start].text += ", __global ulong* vcl_bounds";
    if (function.doesThisDeclarationHaveABody()) enter_arguments(function);
  }

  /// Completes the BoundsTable. A kernel that another calls gets none, and keeps its caller's.
  void enter_arguments(const Function& kernel) {
    std::string text = "if (vcl_bounds) { vcl_grid.s3 = (ulong)vcl_bounds; ";
    for (const clang::ParmVarDecl* parameter : kernel.parameters()) {
      if (buffer_space(*parameter) == nullptr || parameter->getName().empty()) continue;
      text += "vcl_bounds[" + std::to_string(4 + (2 * parameter->getFunctionScopeIndex())) +
              "] = (ulong)vcl_window_" + parameter->getNameAsString() + "; ";
    }
    start_of(*kernel.getBody()).insert(0, text + "} ");
  }

  std::string& start_of(const clang::Stmt& body) {
    return edits_[offset_of(body.getBeginLoc()) + 1].text;
  }

  /// Renames the parameter, and gives its name to a pointer to where the argument would start.
  void move_back(const clang::ParmVarDecl& parameter, const std::string& shift,
                 const clang::Stmt& body) {
    const std::string name = parameter.getNameAsString();
    if (name.empty()) return;
    insert(parameter.getLocation(), "vcl_window_");
    const std::string space = buffer_space(parameter);
    const clang::QualType type = program_.getPointerType(parameter.getType()->getPointeeType());
    std::string declaration;
    llvm::raw_string_ostream stream(declaration);
    type.print(stream, program_.getPrintingPolicy(), name);
    stream << " = (" << space << " void*)((" << space << " char*)vcl_window_" << name << " - "
           << shift << " + vcl_private_start(" << parameter.getFunctionScopeIndex() << ")); ";
    start_of(body).insert(0, declaration);
  }

  clang::ASTContext& program_;
  const bool checks_bounds_;
  std::set<const clang::CallExpr*> seen_;
  std::map<const Function*, std::vector<Call>> calls_;  // by callee
  std::set<const Function*> need_grid_;
  std::map<std::size_t, Edit> edits_;  // by offset
};

}  // namespace

std::string rewrite_for_parts(clang::ASTContext& program, bool checks_bounds) {
  return Rewriter(program, checks_bounds).text();
}

}  // namespace vcl::analyser
