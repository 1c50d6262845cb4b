// The kernel that mglc writes for a `parallel for`, and what the host must give it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace mglc {

/// How one loop of a nest counts.
struct Counting {
  std::string relation;  ///< Of the index to its bound: "<", "<=", ">", ">=" or "!=".
  bool subtracts = false;
  std::string index_type;     ///< As OpenCL C names it.
  std::string compared_type;  ///< What the condition converts both sides to.
};

/// Something of the host's that a loop's body uses.
struct Operand {
  enum class Kind : std::uint8_t {
    value,      ///< A number.
    count,      ///< The size of a container.
    input,      ///< Elements that the body only reads.
    output,     ///< Elements that it may write.
    reduction,  ///< Elements of which each work-item has a copy.
  };

  std::string code;   ///< The C++ that names it where the loop stands.
  std::string root;   ///< The variable that `code` starts from, in parentheses, or `(*this)`.
  std::string label;  ///< The same for messages. No two things have one.
  Kind kind = Kind::value;
  std::string type;      ///< Of one element, in OpenCL C.
  std::size_t size = 0;  ///< Of one element.
  /// Not 0 if every access is at one index. Operands with equal numbers have equal indices.
  int pattern = 0;
  /// Under a condition it has only indices like `i` and `i * n + j`, which stay within an array
  /// whether the condition holds or not. One like `i + 1` may not.
  bool is_plainly_indexed = false;
  std::string combiner;  ///< A reduction's operator, or its function in the kernel's source.
  /// Which of the items of the directive's data and reduction clauses names it, if one does.
  std::optional<std::size_t> item;

  bool operator==(const Operand&) const = default;
};

/// A template's parameter, or something else that tells its instantiations apart.
struct Trait {
  std::string code;  ///< A type or an integer, in C++.
  bool is_type = true;
  std::string value;  ///< The mangled name, or the number.

  bool operator==(const Trait&) const = default;
};

struct LoopKernel {
  std::vector<Counting> levels;  ///< The outermost first.
  std::vector<Operand> operands;
  bool needs_double = false;
  std::string options;
  std::string source;
  std::vector<Trait> traits;
};

}  // namespace mglc
