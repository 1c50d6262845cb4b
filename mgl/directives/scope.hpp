#pragma once

#include <compare>
#include <thread>
#include <vector>

namespace MGL::directives {

/// A thread in an OpenMP parallel region, or outside any.
struct Scope {
  static Scope current();

  /// Whether a taskwait here is for the tasks of `other`: it is this scope, or belongs to a region
  /// that this one has opened. OpenMP does not say which thread opened an outermost region, so
  /// every thread outside a region treats it as its own.
  [[nodiscard]] bool covers(const Scope& other) const;

  auto operator<=>(const Scope&) const = default;

  std::thread::id thread;
  std::vector<int> ancestors;  ///< The thread's number in each region around it, outermost first.
};

}  // namespace MGL::directives
