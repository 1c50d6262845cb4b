#include "kernels.hpp"

void clauses(float* x, int n) {
#pragma mgl task inptu(x) output(x) global(n)  // error: unknown clause 'inptu'; did you mean 'input'?
  scale(x, 2);
#pragma mgl task out(x) global(n)  // error: unknown clause 'out'; did you mean 'output'?
  scale(x, 2);
#pragma mgl task inout(x) global(n) priority(1)  // error: unknown clause 'priority'; expected 'input',
  scale(x, 2);
#pragma mgl task inout(x) global(n) on(x)  // error: 'on' is a clause of 'taskwait', not of 'task'
  scale(x, 2);
#pragma mgl task inout(x)  // error: 'task' needs the clause 'global'
  scale(x, 2);
#pragma mgl task inout(x) global(n) global(n)  // error: more than one 'global' clause
  scale(x, 2);
#pragma mgl task inout() global(n)  // error: the 'inout' clause is empty
  scale(x, 2);
#pragma mgl task inout(x global(n)  // error: expected ')' to close the 'inout' clause
  scale(x, 2);
#pragma mgl task inout x global(n)  // error: expected '(' after 'inout'
  scale(x, 2);
#pragma mgl task inout(x) global(n);  // error: expected a clause
  scale(x, 2);
#pragma mgl task inout(x[0:n:2]) global(n)  // error: a section has no stride
  scale(x, 2);
#pragma mgl task inout([0:n]) global(n)  // error: expected an array or a pointer before the section
  scale(x, 2);
#pragma mgl task inout(x[0:n] + 1) global(n)  // error: expected ',' or ')' after a section
  scale(x, 2);
#pragma mgl task inout(x) global(n) device(gup)  // error: unknown device type 'gup'; did you mean 'gpu'?
  scale(x, 2);
#pragma mgl task inout(x) global(n) device(cpu, gpu)  // error: 'device' takes one name
  scale(x, 2);
#pragma mgl task inout(x) \
                 global(n) \
                 locl(1)  // error: unknown clause 'locl'; did you mean 'local'?
  scale(x, 2);
#pragma mgl task inout(x,) global(n)  // error: expected expression
  scale(x, 2);
#pragma mgl task inout(x) global(undeclared_size)  // error: use of undeclared identifier 'undeclared_size'
  scale(x, 2);
}

void directives(float* x, int n) {
#pragma mgl tsak inout(x) global(n)  // error: unknown directive 'tsak'; did you mean 'task'?
  scale(x, 2);
#pragma mgl wait  // error: unknown directive 'wait'; did you mean 'taskwait'?
#pragma mgl  // error: expected a directive after '#pragma mgl'
#pragma mgl end declare  // error: 'end' has no '#pragma mgl declare' before it
  _Pragma("mgl taskwait")  // error: a directive cannot come from '_Pragma'
}

#define TWO_CALLS(p) scale(p, 1); scale(p, 2)  // note: expanded from macro

void calls(float* x, int n) {
#pragma mgl task inout(x) global(n)  // error: expected the call of a kernel under this directive
  x[0] = 1;
#pragma mgl task inout(x) global(n)  // error: expected the call of a kernel under this directive
  { scale(x, 2); }
#pragma mgl task inout(x) global(n)  // error: expected the call of a kernel under this directive
#pragma mgl taskwait
#pragma mgl task inout(x) global(n)
  scale(x, 2), ++n;  // error: expected ';' after the call of a task
#pragma mgl task inout(x) global(n)
  TWO_CALLS(x);  // error: a macro that holds the call of a task must hold nothing else
#pragma mgl task inout(x) global(n)
  scale(x, {2});  // error: a braced argument needs its type before it
  {
#pragma mgl task inout(x) global(n)  // error: expected the call of a kernel under this directive
  }
}

void compilers() {
#ifdef __clang__
#else
#pragma mgl taskwait  // warning: this directive is not translated
#endif
#if 0
#pragma mgl taskwait
#endif
}

float data[4];
#pragma mgl task inout(data) global(4)  // error: 'task' must stand where a statement can
scale(data, 2);

struct Type {
#pragma mgl taskwait  // error: 'taskwait' must stand where a statement can
};

#pragma mgl task inout(data) global(4)  // error: expected the call of a kernel under this directive
