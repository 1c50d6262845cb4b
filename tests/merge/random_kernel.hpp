#pragma once

#include <random>
#include <string>
#include <vector>

namespace vcl::test {

/// Writes a kernel that stays within its buffers and has no undefined arithmetic:
///
///   kernel void NAME(global const uint* a, global const uint* b, global uint* scattered,
///                    global uint* out, global uint* counters, int n, int p, uint q)
///
/// Each buffer must have `n` words, a power of two, and `out` one for each work-item too. What it
/// writes to `scattered` depends only on the address. Unless it is `orderly`, its results may
/// depend on the order of its work-items.
class RandomKernel {
 public:
  RandomKernel(std::mt19937_64& random, bool orderly) : random_(random), orderly_(orderly) {}

  /// What must come once before any such kernels.
  static std::string helpers();
  std::string write(const std::string& name);

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  /// Picks one of `forms`, and replaces each $E by an expression, $C by a condition, $K by a small
  /// positive number, $D by a dimension, $S by statements and $V by the latest variable.
  std::string expand(const std::vector<std::string>& forms, int depth);
  std::string fill_in(char code, int depth);
  std::string expression(int depth);
  std::string condition(int depth);
  std::string access();
  std::string statement(int depth);

  std::mt19937_64& random_;
  const bool orderly_;
  std::string atomic_;
  std::vector<std::string> variables_;
  int names_ = 0;
};

}  // namespace vcl::test
