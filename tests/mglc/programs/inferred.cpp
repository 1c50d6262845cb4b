// Tasks that declare nothing, and tasks whose clauses are wrong, give the right result.
#include <mgl/views.hpp>

#include <numeric>
#include <vector>

#include "check.hpp"

using Ints = std::vector<int>;
constexpr int n = 24;

#pragma mgl kernel target(opencl) implements(gather)
kernel void gather(global const int* from, global int* to, int down, int across, int shift) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (y < n) to[y * n + x] = from[(y + shift) % n * down + x * across];
}

Ints counting(int count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

bool is_gathered(const Ints& to, int down, int across, int shift) {
  for (int i = 0; i < n * n; ++i) {
    if (to[i] != 1 + (i / n + shift) % n * down + i % n * across) return false;
  }
  return true;
}

void nothing_declared() {
  const Ints from = counting(n * n);
  Ints a(n * n), b(n * n), c(n * n);
#pragma mgl task global(n, n)
  gather(from, a, n, 1, 1);
#pragma mgl task global(n, n) along(0) parts(4)
  gather(from.data(), &b[0], 1, n, 0);
#pragma mgl task input(from) global(n, n + 8) local(n, 16) scatter
  gather(from, c, n, 1, 2);
#pragma mgl taskwait
  CHECK(is_gathered(a, n, 1, 1) && is_gathered(b, 1, n, 0) && is_gathered(c, n, 1, 2));
}

void with_halo(int halo, int rows, int down, int across, int shift) {
  const Ints from = counting(n * n);
  Ints to(n * n);
#pragma mgl task input(from) output(to) global(n, rows) scatter(from, to) halo(halo) parts(3)
  gather(from, to, down, across, shift);
#pragma mgl taskwait
  CHECK(is_gathered(to, down, across, shift));
}

void scatters_that_are_wrong() {
  with_halo(0, n, n, 1, 1);      // no halo
  with_halo(1, n, n, 1, 3);      // too small a one
  with_halo(1, n, n, 1, n - 1);  // a periodic neighbour
  with_halo(0, n, 1, n, 0);      // by columns
  with_halo(1, n + 8, n, 1, 1);  // a rounded-up grid
}

#pragma mgl kernel target(opencl) implements(add_pairs)
kernel void add_pairs(global const int* from, global int* to, int stride) {
  const size_t i = get_global_id(0);
  to[i * stride] += from[2 * i] + from[2 * i + 1];
}

void pointers_and_overwrite() {
  const Ints numbers = counting(2 * n);
  const int* from = numbers.data();
  Ints to(2 * n, 1000);
#pragma mgl task input(from) overwrite(to) global(n)
  add_pairs(from, to, 2);
#pragma mgl taskwait
  CHECK(to[2 * n - 2] == 1000 + 4 * n - 1 && to[2 * n - 1] == 1000);
  to[0] = 0;
  int* target = to.data();
#pragma mgl task input(from) overwrite(target) global(n)
  add_pairs(from, target, 2);
#pragma mgl taskwait
  CHECK(to[0] == 3 && to[2 * n - 2] == 1000 + 2 * (4 * n - 1));
}

#pragma mgl kernel target(opencl) implements(clip)
kernel void clip(global const int* x, global const int* index, int always) {
  global int* cell = (global int*)x + get_global_id(0);
  if (always) *cell = 0;
  if (*cell > 5) *cell = index[*cell];
}

void inputs_that_are_written() {
  Ints x = counting(n);
  const Ints fives(n + 1, 5);
#pragma mgl task input(x, fives) global(n)
  clip(x, fives, 0);
#pragma mgl taskwait
  CHECK(x[3] == 4 && all(&x[4], n - 4, 5));
  const auto surely_written = [&] {
#pragma mgl task input(x, fives) global(n)
    clip(x, fives, 1);
  };
  CHECK(throws("(x) of kernel clip is declared as input, but the kernel writes it; declare it",
               surely_written));
  const auto of_unknown_length = [&] {
#pragma mgl task global(n)
    clip(x, fives.data(), 0);
  };
  CHECK(throws("the pointer in argument 'index'; give its length in a clause", of_unknown_length));
}

#pragma mgl kernel target(opencl) implements(tally)
int common(int a, int b) {
  while (b != 0) {
    const int rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}
kernel void tally(global const int* x, global float* sum, global uint* bins, global int* divisor) {
  const int value = x[get_global_id(0)];
  *sum += value;
  atomic_inc(&bins[value % 4]);
  *divisor = common(*divisor, 6 * value);
}

void reductions() {
  const Ints x = counting(n);
  float sum = 0.5f;
  unsigned bins[4] = {};
  int divisor = 9;
#pragma mgl task global(n) reduction(+ : sum, bins) reduction(common, 0 : divisor)
  tally(x, &sum, bins, &divisor);
#pragma mgl taskwait
  CHECK(sum == 0.5f + n * (n + 1) / 2 && all(bins, n / 4) && divisor == 3);
}

#pragma mgl kernel target(opencl) implements(slide)
kernel void slide(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(to, at, read_imagef(from, sampler, at + (int2)(1, 0)));
}

void images() {
  std::vector<unsigned char> bytes(4 * 3 * 2);
  bytes[4 * 2] = 255;
  float reals[2][3][4] = {};
  const auto run = [&](int width) {
#pragma mgl task global(3, 2) image(bytes, width, 2) image(reals, 3, 2)
    slide(bytes, MGL::Sampling{MGL::ADDRESS_CLAMP_TO_EDGE}, reals);
#pragma mgl taskwait
  };
  run(3);
  CHECK(reals[0][0][0] == 0 && reals[0][1][0] == 1 && reals[0][2][0] == 1 && reals[1][2][0] == 0);
  CHECK(throws("image 'from' must have 1, 2 or 4 numbers for each pixel", [&] { run(4); }));
}

void look_up(const int* table, Ints& keys, unsigned short first, int bound) {
#pragma mgl parallel for
  for (unsigned short i = first; i < bound; ++i) keys[i] = table[keys[i]];
}

void loops_that_fail() {
  const Ints table = counting(n + 1);
  Ints keys = counting(n);
  CHECK(throws("through the pointer 'table'; give its length in a clause, as in 'input(table[0:",
               [&] { look_up(table.data(), keys, 0, n); }));
  CHECK(throws("its index would overflow", [&] { look_up(table.data(), keys, 0, 1 << 16); }));
  const auto one_too_far = [&] {
    const int* entries = table.data();
#pragma mgl parallel for input(entries[0 : n + 1])
    for (int i = 0; i < n; ++i) keys[i] = entries[keys[i]];
#pragma mgl parallel for
    for (int i = 0; i <= n; ++i) keys[i] = 0;
  };
  CHECK(throws("past their end", one_too_far));
  CHECK(keys.front() == 2 && keys.back() == n + 1);
}

int main() {
  nothing_declared();
  scatters_that_are_wrong();
  pointers_and_overwrite();
  inputs_that_are_written();
  reductions();
  images();
  loops_that_fail();
  return ok();
}
