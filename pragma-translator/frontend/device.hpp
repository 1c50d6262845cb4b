#pragma once

#include "pragma-translator/frontend/compilation.hpp"
#include "pragma-translator/frontend/directive.hpp"
#include "pragma-translator/frontend/imports.hpp"
#include "pragma-translator/frontend/reporter.hpp"

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace mglc {

/// Makes a whole OpenCL C program of the code under each kernel and declare directive, and checks
/// it. The code gets what it names of earlier declare blocks. If Clang then finds a name missing,
/// that comes from an earlier kernel's code or from the host's, and Clang is asked again; so no
/// name that OpenCL C or the code itself gives a meaning is ever taken from the host.
class DeviceChecker {
 public:
  DeviceChecker(Compilation& host, const Sources& sources, Reporter& reporter)
      : host_(host), sources_(sources), reporter_(reporter) {}

  /// Directives must come in the order of the translation unit. For a declare directive the
  /// result has no name and no parameters.
  Kernel check(const Directive& directive, const clang::DeclContext& scope);

 private:
  /// The code under one directive, with all that it needs before it.
  struct Unit {
    std::vector<Piece> pieces;
    std::set<std::string> folders;  ///< Where its `#include` lines are to look.
    bool is_valid = true;           ///< If not, the cause has been reported.

    bool add(const Piece& piece);
    bool add(const Unit& other);
  };

  class Attempt;

  void add_named(Unit& unit, const std::string& text, const Importer& importer) const;
  bool add_missing(Unit& unit, const Attempt& attempt, const Importer& importer) const;
  void report_failure(const Unit& unit, const Attempt& attempt, const Directive& directive,
                      const Importer& importer);
  [[nodiscard]] std::vector<std::string> flags_for(const Unit& unit, const Kernel& kernel) const;

  Compilation& host_;
  const Sources& sources_;
  Reporter& reporter_;
  std::deque<Unit> units_;
  /// For each name, the latest unit that defines it.
  std::map<std::string, const Unit*, std::less<>> in_declare_blocks_;
  std::map<std::string, const Unit*, std::less<>> in_kernels_;
};

}  // namespace mglc
