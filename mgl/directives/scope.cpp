#include "mgl/directives/scope.hpp"

#include <algorithm>

// Weak, so that the library takes the program's OpenMP run-time, and needs none.
extern "C" [[gnu::weak]] int omp_get_level();
extern "C" [[gnu::weak]] int omp_get_ancestor_thread_num(int level);

namespace MGL::directives {

Scope Scope::current() {
  Scope scope{std::this_thread::get_id(), {}};
  const int depth = omp_get_level != nullptr ? omp_get_level() : 0;
  for (int level = 1; level <= depth; ++level) {
    scope.ancestors.push_back(omp_get_ancestor_thread_num(level));
  }
  return scope;
}

bool Scope::covers(const Scope& other) const {
  if (other.ancestors.size() <= ancestors.size()) return other == *this;
  return std::equal(ancestors.begin(), ancestors.end(), other.ancestors.begin());
}

}  // namespace MGL::directives
