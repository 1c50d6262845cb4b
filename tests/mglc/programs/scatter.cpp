// A scattered task gives what the same task gives whole.
#include <random>
#include <utility>
#include <vector>

#include "kernels.hpp"

using Ints = std::vector<int>;

#pragma mgl declare
int row_count(void) { return get_global_size(1); }
#pragma mgl end declare

#pragma mgl kernel target(opencl) implements(smear)
kernel void smear(global const int* const from, global int* to, constant int* bias, int reach) {
  const int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0);
  int total = bias[y] + get_group_id(1) * get_num_groups(1) + get_global_offset(1);
  for (int row = max(y - reach, 0); row <= min(y + reach, row_count() - 1); ++row) {
    total += from[row * width + x];
  }
  to[y * width + x] = total % 1009;
}

void agree(int parts, int reach, int group) {
  constexpr int width = 5;
  constexpr int height = 14;
  std::mt19937 random(static_cast<unsigned>(parts * 100 + reach));
  Ints a(width * height), b(a.size()), bias(height);
  for (int& cell : a) cell = static_cast<int>(random() % 1009);
  for (int& cell : bias) cell = static_cast<int>(random() % 1009);
  Ints whole_a = a, whole_b = b;

  for (int step = 0; step < 4; ++step) {
#pragma mgl task input(a, bias) overwrite(b) global(width, height) local(1, group) scatter(a, b) \
    halo(reach) parts(parts)
    smear(a, b, bias, reach);
#pragma mgl task input(whole_a, bias) output(whole_b) global(width, height) local(1, group)
    smear(whole_a, whole_b, bias, reach);
    std::swap(a, b);
    std::swap(whole_a, whole_b);
    if (step != 1) continue;
#pragma mgl taskwait
    a[7 * width] = whole_a[7 * width] = 1;
  }
#pragma mgl taskwait
  CHECK(a == whole_a && b == whole_b && !all(a, a[0]));
}

void mixed_with_whole_tasks() {
  std::vector<float> a(1001, 1), b(1001, 2), c(1003, 0);
  float* middle = c.data() + 1;
#pragma mgl task inout(a) global(a.size()) scatter(a)
  add(a, 1);
#pragma mgl task inout(b) global(b.size())
  add(b, 1);
#pragma mgl task input(a, b) output(middle) global(1001) scatter(a, b, middle) halo(b : 2) parts(4)
  sum(a, b, middle);
#pragma mgl task inout(c) global(c.size())
  add(c, 1);
#pragma mgl taskwait
  CHECK(c.front() == 1 && all(middle, 1001, 6) && c.back() == 1);
}

#pragma mgl kernel target(opencl) implements(inner)
kernel void inner(global const int* from, global int* to) {
  const size_t i = 2 + get_global_id(0);
  to[i] = from[i - 2] + from[i + 2];
}

void with_a_border(int parts) {
  const Ints from{1, 2, 3, 4, 5, 6, 7, 8, 9};
  Ints to(9, -1);
#pragma mgl task input(from) overwrite(to) global(5) scatter(from, to) halo(2) border(2) \
    parts(parts)
  inner(from, to);
#pragma mgl taskwait
  CHECK(to == Ints{-1, -1, 6, 8, 10, 12, 14, -1, -1});
}

int main() {
  for (const int parts : {1, 2, 3, 5, 100}) {
    for (const int reach : {0, 1, 4}) agree(parts, reach, reach == 1 ? 2 : 1);
    with_a_border(parts);
  }
  mixed_with_whole_tasks();
  return ok();
}
