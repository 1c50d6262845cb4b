// Mistakes that show only at run time throw, name their line, and spoil nothing.
#include <vector>

#include "kernels.hpp"

using Floats = std::vector<float>;

void section(Floats& v, long first, long count) {
#pragma mgl task inout(v[first : count]) global(1)
  add(&v[first], 1);
}

void grid(float* p, long size, int group) {
#pragma mgl task inout(p) global(size) local(group)
  add(p, 1);
}

void split(Floats& v, int rows, int parts) {
#pragma mgl task inout(v) global(rows) scatter(v) parts(parts)
  add(v, 1);
}

void on_accelerator(Floats& v) {
#pragma mgl task inout(v) global(1) device_type(accelerator)
  add(v, 1);
#pragma mgl taskwait
}

// Valid OpenCL C, which no driver can link.
#pragma mgl kernel target(opencl) implements(unlinkable)
float defined_nowhere(void);
kernel void unlinkable(global float* x) { *x = defined_nowhere(); }

void with_bad_kernel(Floats& v) {
#pragma mgl task output(v) global(1)
  unlinkable(v);
#pragma mgl taskwait
}

int main() {
  Floats v(8, 0);
  CHECK(throws("mistakes.cpp:9': argument 'x' has the section [4:5], but only 8 elements",
               [&] { section(v, 4, 5); }));
  CHECK(throws("[-1:2], which is negative", [&] { section(v, -1, 2); }));
  CHECK(throws("argument 'x' is a null pointer", [&] { grid(nullptr, 8, 1); }));
  CHECK(throws("larger than any memory", [&] { grid(v.data(), 1L << 62, 1); }));
  CHECK(throws("a global size must be at least 0, not -8", [&] { grid(v.data(), -8, 1); }));
  CHECK(throws("local size 3 does not divide global size 8", [&] { grid(v.data(), 8, 3); }));
  CHECK(throws("the number of parts must be at least 1, not 0", [&] { split(v, 8, 0); }));
  CHECK(throws("no device can run it", [&] { on_accelerator(v); }));
  CHECK(throws("defined_nowhere", [&] { with_bad_kernel(v); }));

  v[0] = 4;
  grid(v.data(), 8, 2);
#pragma mgl taskwait
  CHECK(v[0] == 5 && all(&v[1], 7, 1));
  return ok();
}
