// The right-hand column of the paper's Figure 2, all of it inside main.
#include "check.hpp"

int main() {
  float* x = new float[257];
  for (int i = 0; i < 257; ++i) x[i] = static_cast<float>(i);

  // clang-format off
#pragma mgl kernel target(opencl) implements(mul2)
kernel void mul2(global float *dst) {
    int id = get_global_id(0);
    dst[id] *= 2.0f;
}

int dims = 256;
// Multiplying x by 2
#pragma mgl task input(x) output(x) global(dims)
mul2(x);

#pragma mgl taskwait
  // clang-format on

  for (int i = 0; i < 256; ++i) CHECK(x[i] == static_cast<float>(2 * i));
  CHECK(x[256] == 256);
  delete[] x;
  return ok();
}
