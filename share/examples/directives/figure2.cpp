// Doubles 256 numbers on whichever device is free: the program of Figure 2 in Barak, Ben-Nun, Levy
// and Shiloh, "A Package for OpenCL Based Heterogeneous Computing on Clusters with Many GPU
// Devices".
//
//     mglc figure2.cpp -o figure2 && vcl run --local 3 -- ./figure2
#include <cstdio>

#pragma mgl kernel target(opencl) implements(mul2)
kernel void mul2(global float* dst) {
  int id = get_global_id(0);
  dst[id] *= 2.0f;
}

int main() {
  float numbers[256];
  for (int i = 0; i < 256; ++i) numbers[i] = static_cast<float>(i);
  float* x = numbers;

  int dims = 256;
#pragma mgl task input(x) output(x) global(dims)
  mul2(x);
#pragma mgl taskwait

  std::printf("%g %g %g ... %g\n", x[0], x[1], x[2], x[255]);
}
