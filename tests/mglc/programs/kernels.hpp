// Kernels that many programs share, so that the driver builds them once.
#pragma once

#include "check.hpp"

#pragma mgl kernel target(opencl) implements(add)
kernel void add(global float* x, float amount) { x[get_global_id(0)] += amount; }

#pragma mgl kernel target(opencl) implements(sum)
kernel void sum(global const float* a, global const float* b, global float* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}
