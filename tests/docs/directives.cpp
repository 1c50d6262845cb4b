// Directives from the manual that are in no example. snippets_test.cpp runs this.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

struct Body {
  float mass = 1;
  std::array<float, 3> at;
};
constexpr float G = 6.674e-11f;

#pragma mgl declare target(opencl)
float pull(Body a, Body b) { return G * a.mass * b.mass; }
#pragma mgl end declare

#pragma mgl kernel target(opencl) implements(attract)
kernel void attract(Body one, Body other, global float* force) { *force = pull(one, other); }

#pragma mgl kernel target(opencl) implements(warp)
kernel void warp(global const float* a, global float* b, global const int* offsets) {
  b[get_global_id(1)] = a[get_global_id(1) + offsets[get_global_id(1)]];
}

#pragma mgl kernel target(opencl) implements(saxpy)
kernel void saxpy(float a, global const float* x, global float* y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}

void twice(const std::vector<float>& x, std::vector<float>& y) {
#pragma mgl task global(y.size())
  saxpy(2, x, y);
#pragma mgl taskwait
}

void save(const std::vector<float>& rod) { std::printf("saved %g\n", rod[1]); }

float relax(int n, int steps, float limit) {
  std::vector<float> now(n), next(n);
  now[0] = next[0] = 8;
  float change = 8;
  for (int step = 0; step < steps && change > limit; ++step) {
    change = 0;
#pragma mgl parallel for reduction(max : change)
    for (int i = 1; i < n - 1; ++i) {
      next[i] = (now[i - 1] + now[i + 1]) / 2;
      change = std::max(change, std::abs(next[i] - now[i]));
    }
    std::swap(now, next);
    if (step % 100 == 0) save(now);
  }
  return now[n / 2];
}

int main() {
  const Body one{2, {}};
  const Body other{3, {}};
  float force[1];
#pragma mgl task overwrite(force) global(1)
  attract(one, other, force);

  const int cols = 1, rows = 4;
  float a[] = {0, 1, 1.5f, 2.25f}, b[4];
  int offsets[] = {3, 1, -2, -2};
#pragma mgl task input(a, offsets) overwrite(b) global(cols, rows) scatter(a, b) halo(4)
  warp(a, b, offsets);
#pragma mgl taskwait
  std::printf("pull %.1e\nwarped %g %g %g %g\n", force[0], b[0], b[1], b[2], b[3]);

  std::vector<float> y{1};
  twice({3}, y);
  std::printf("twice %g\n", y[0]);
  std::printf("relaxed %.1f\n", relax(5, 90, 1e-3f));
}
