// The correlation of two signals, as a graph of tasks. Nobody states the order: it follows from
// what each task reads and writes, so the two signals are prepared on different devices at once,
// and only the three sums come back.
//
//     wave(a) -- centre(a) --+-- product(a, a)
//                            +-- product(a, b)
//     wave(b) -- centre(b) --+-- product(b, b)
//
//     mglc task_graph.cpp -o task_graph && vcl run --local 3 -- ./task_graph
#include <cmath>
#include <cstdio>
#include <vector>

// Kernels can use the constants, plain types and simple functions of the code around them.
constexpr int length = 1 << 16;
constexpr int group = 64;

struct Wave {
  float cycles;
  float phase;
  float level;
};

#pragma mgl declare target(opencl)
// The sum of `mine` over the work-group.
float total(float mine, local float* scratch) {
  const size_t me = get_local_id(0);
  scratch[me] = mine;
  for (size_t step = group / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < step) scratch[me] += scratch[me + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[0];
}
#pragma mgl end declare

#pragma mgl kernel target(opencl) implements(wave)
kernel void wave(global float* signal, Wave shape) {
  const size_t i = get_global_id(0);
  signal[i] = shape.level + sinpi(2 * shape.cycles * i / length + shape.phase);
}

#pragma mgl kernel target(opencl) implements(centre)
kernel void centre(global float* signal) {
  local float scratch[group];
  float sum = 0;
  for (size_t i = get_local_id(0); i < length; i += group) sum += signal[i];
  const float mean = total(sum, scratch) / length;
  for (size_t i = get_local_id(0); i < length; i += group) signal[i] -= mean;
}

#pragma mgl kernel target(opencl) implements(product)
kernel void product(global const float* a, global const float* b, global float* result) {
  local float scratch[group];
  float sum = 0;
  for (size_t i = get_local_id(0); i < length; i += group) sum += a[i] * b[i];
  sum = total(sum, scratch);
  if (get_local_id(0) == 0) *result = sum;
}

// Returns at once. The signal stays on its device, since the caller keeps it alive.
void prepare(std::vector<float>& signal, Wave shape) {
#pragma mgl task overwrite(signal) global(length)
  wave(signal, shape);
#pragma mgl task inout(signal) global(group) local(group)
  centre(signal);
}

int main() {
  std::vector<float> a(length), b(length);
  prepare(a, {8, 0, 1});
  prepare(b, {8, 1.0f / 3, -2});  // a sixth of a turn later

  float aa = 0, ab = 0, bb = 0;
#pragma mgl task input(a) output(aa) global(group) local(group)
  product(a, a, &aa);
#pragma mgl task input(a, b) output(ab) global(group) local(group)
  product(a, b, &ab);
#pragma mgl task input(b) output(bb) global(group) local(group)
  product(b, b, &bb);
#pragma mgl taskwait discard(a, b)

  std::printf("correlation %.3f\n", ab / std::sqrt(aa * bb));
}
