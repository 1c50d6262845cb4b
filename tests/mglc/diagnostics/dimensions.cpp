#include "kernels.hpp"

void sizes(float* x, int n) {
  constexpr int group = 3;
#pragma mgl task inout(x) global(n, n) local(4)  // error: 'local' has 1 dimension, but 'global' has 2
  scale(x, 2);
#pragma mgl task inout(x) global(n) local(4, 4)  // error: 'local' has 2 dimensions, but 'global' has 1
  scale(x, 2);
#pragma mgl task inout(x) global(1, 2, 3, 4)  // error: 'global' has 4 dimensions; a kernel has at most 3
  scale(x, 2);
#pragma mgl task inout(x) global(8) local(group)  // error: local size 3 does not divide global size 8
  scale(x, 2);
#pragma mgl task inout(x) global(n / 2.0)  // error: a global size must be an integer, not 'double'
  scale(x, 2);
#pragma mgl task inout(x) global(-1)  // error: a global size must be at least 0, not -1
  scale(x, 2);
#pragma mgl task inout(x) global(n) local(0)  // error: a local size must be at least 1, not 0
  scale(x, 2);
}

struct Metres {
  operator double() const;
};

#pragma mgl kernel target(opencl) implements(whole)
kernel void whole(int n) {}  // note: parameter 'n' is declared here

void fractions_in_classes(float* x, Metres length) {
#pragma mgl task inout(x) global(length)  // error: a global size must be an integer, not 'Metres'
  scale(x, length);
#pragma mgl task global(1)
  whole(length);  // error: cannot pass 'Metres' to parameter 'n' of type 'int' without a cast
}

#pragma mgl kernel target(opencl) implements(veiled)
#define PARAMETERS (global float* x)
kernel void veiled PARAMETERS {}

void scatters(float* x, float* y, int n) {
#pragma mgl task input(x) output(y) global(n) scatter(x)  // error: output 'y' must be scattered too
  copy(x, y);
#pragma mgl task inout(x) global(n) scatter(4)  // error: the number of parts goes in 'parts'
  scale(x, 2);
#pragma mgl task inout(x) global(n) scatter(x, y)  // error: 'y' in 'scatter' is not a buffer of this task
  scale(x, 2);
#pragma mgl task inout(x) global(n) scatter(x[0:n])  // error: a section belongs in 'input'
  scale(x, 2);
#pragma mgl task inout(x) global(n) border(1)  // error: 'border' needs a 'scatter' clause
  scale(x, 2);
#pragma mgl task inout(x) global(n) halo(1)  // error: 'halo' needs a 'scatter' clause
  scale(x, 2);
#pragma mgl task inout(x) global(n) scatter(x) halo(1)  // error: 'halo' needs scattered data that is an input and no output
  scale(x, 2);
#pragma mgl task inout(x) global(n) scatter(x) halo(x: 1)  // error: 'x' is an output, so it cannot have a halo
  scale(x, 2);
#pragma mgl task input(x) output(y) global(n) scatter(y) halo(x: 1)  // error: 'x' has a halo but is not scattered
  copy(x, y);
#pragma mgl task input(x) output(y) global(n) scatter(x, y) halo(1) halo(x: 2)  // error: 'x' has more than one halo
  copy(x, y);
#pragma mgl task inout(x) global(n) scatter(x) parts(2, 2)  // error: 'parts' takes one number
  scale(x, 2);
#pragma mgl task inout(x) global(n) scatter(x)  // error: kernel 'veiled' cannot be scattered
  veiled(x);
}
