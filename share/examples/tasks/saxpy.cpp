// One kernel, on whichever device is there.
#include <mgl/mgl.hpp>

#include <cstdio>
#include <vector>

int main() {
  const MGL::Kernel saxpy(R"(
    kernel void saxpy(float a, global const float* x, global float* y) {
      size_t i = get_global_id(0);
      y[i] += a * x[i];
    })",
                          "saxpy");

  std::vector<float> xs(1'000'000, 2), ys(1'000'000, 1);
  MGL::Array x(xs), y(ys);
  MGL::Run(saxpy, y.size(), 3.0f, in(x), inout(y));
  y.Sync();
  std::printf("3 * 2 + 1 = %g\n", ys.back());
}
