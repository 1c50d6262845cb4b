// Directives from the manual that are in no example. snippets_test.cpp runs this.
#include <array>
#include <cstdio>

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

#pragma mgl kernel target(opencl) implements(smooth)
kernel void smooth(global const float* a, global float* b, global const float* weights) {
  const size_t y = get_global_id(1);
  b[y] = weights[0] * a[y] + (y > 0 ? weights[1] * a[y - 1] : 0);
}

int main() {
  const Body one{2, {}};
  const Body other{3, {}};
  float force[1];
#pragma mgl task overwrite(force) global(1)
  attract(one, other, force);

  const int cols = 1, rows = 4;
  float a[] = {0, 1, 1.5f, 2.25f}, b[4], weights[] = {2, 1};
#pragma mgl task input(a, weights) overwrite(b) global(cols, rows) scatter(a, b) halo(1)
  smooth(a, b, weights);
#pragma mgl taskwait
  std::printf("pull %.1e\nsmoothed %g %g %g %g\n", force[0], b[0], b[1], b[2], b[3]);
}
