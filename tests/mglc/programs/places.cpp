// Directives wherever a statement can stand, and text that only looks like one.
#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels.hpp"
#include "library/solver.hpp"
#include "library/solver.hpp"  // skipped by #pragma once, which the compiler never sees

using namespace std;
using Floats = vector<float>;

// clang-format off
// #pragma mgl task nonsense
/*
#pragma mgl kernel nonsense
*/
const char* const text = R"(
#pragma mgl taskwait nonsense
)";
#if 0
#pragma mgl kernel target(opencl) implements(unfinished)
kernel void unfinished(global float* x) { {
#endif
static_assert(__LINE__ == 25);

#define global  // as people do for their editor
#define COUNT 4
#define DIMENSIONS 4, 1
#define WHOLE(v) v[0 : v.size()]
#define CLAUSES inout(v) global(COUNT)
#define CALL(data) add(data, 1)

void unbraced(bool yes) {
  Floats v(4, 0);
  if (yes)
#pragma mgl task inout(v) global(4)
    add(v, 1);
  else
#pragma mgl task inout(v) global(4)
    add(v, 100);
  for (int i = 0; i < 3; ++i)
    #pragma mgl task inout(v) global(4)
    add(v, 1);
  do
    #pragma mgl task inout(v) global(4)
    add(v, 1);
  while (false);
  switch (v.size()) {
    case 4:
#pragma mgl task inout(v) global(4)
      add(v, 1);
      break;
    default:
      CHECK(false);
  }
  if (yes)
#pragma mgl taskwait
  else
    CHECK(false);
  CHECK(all(v, 6));
}

void macros_and_lines() {
  Floats v(4, 0);
#pragma mgl task inout(WHOLE(v)) global(DIMENSIONS) /* a comment */ local(COUNT / 2, 1) // another
  add(v, 1);
#pragma mgl task CLAUSES
  CALL(v);
#ifdef NOT_DEFINED
#pragma mgl task inout(v) global(1)
#else
#  pragma   mgl   task \
      inout(v), \
      global(__LINE__ - 71)
#endif
  // The call may be some lines further on.
  add(v,

      __LINE__);
  CHECK(__LINE__ == 81);
#pragma mgl taskwait
  CHECK(all(v, 2 + 80) && strstr(__FILE__, "places.cpp") && strstr(text, "#pragma mgl taskwait n"));
}
// clang-format on

template <class Container, int N>
void generic(Container& data) {
  if constexpr (N > 0) {
#pragma mgl task inout(data[0 : N]) global(N)
    add(&data[0], N);
  }
}

template <class T>
struct Box {
  T items;

  void bump();
  friend void wait_for(Box& box) {
#pragma mgl taskwait on(box.items)
  }
};

template <class T>
void Box<T>::bump() {
#pragma mgl task inout(this->items) global(items.size())
  add(items.data(), 1);
}

void templates_and_lambdas() {
  Floats v(4, 0);
  float array[2] = {};
  generic<Floats, 4>(v);
  generic<float[2], 2>(array);
  generic<Floats, 0>(v);
  Box<Floats> box{Floats(4, 0)};
  box.bump();
  wait_for(box);
  CHECK(all(box.items, 1));

  constexpr int n = 4;
  const auto uncaptured = [](float* p) {
#pragma mgl task inout(p[0 : n]) global(n)
    add(p, n);
  };
  uncaptured(v.data());
  vector<Floats> many(2, Floats(4, 0));
  for_each(many.begin(), many.end(), [&v](auto& one) {
#pragma mgl task input(v) output(one) global(4)
    sum(v, v, one);
  });
#pragma mgl taskwait
  CHECK(all(array, 2) && all(many[0], 16) && all(many[1], 16));
}

// Neither std::fill, nor this function, nor a namespace's kernel of that name gets in the way.
void fill(Floats& v, float value) { v.assign(v.size(), -value); }

#pragma mgl kernel target(opencl) implements(fill)
kernel void fill(global float* x, float value) { x[get_global_id(0)] = value; }

void names() {
  Floats a(4), b(4), c(4), d(4);
  namespace other = library;
#pragma mgl task output(a) global(4)
  fill(a, 1);
#pragma mgl task output(b) global(4)
  other::fill(b, 1);
  fill(c, 1);
  {
    using other::fill;
#pragma mgl task output(d) global(4)
    fill(d, 2);
  }
#pragma mgl taskwait
  CHECK(all(a, 1) && all(b, 2) && all(c, -1) && all(d, 4));

  library::Solver solver;
  solver.fill();
  CHECK(solver.result() == 6 && library::line == 32);
  CHECK(strstr(library::file, "library/solver.hpp"));
}

void jumps(int which) {
  float early[4] = {};
  switch (which) {
    case 0:
      float crossed[4];
#pragma mgl task input(early) output(crossed) global(4)
      sum(early, early, crossed);
      [[fallthrough]];
    default:
      if (which == 2) goto done;
#pragma mgl task inout(early) global(4)
      add(early, 1);
  }
done:
#pragma mgl taskwait
  CHECK(all(early, which == 2 ? 0 : 1));
}

int main() {
  unbraced(true);
  macros_and_lines();
  templates_and_lambdas();
  names();
  for (const int which : {0, 1, 2}) jumps(which);
  return ok();
}
