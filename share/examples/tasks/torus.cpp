// Heat in a periodic box, in three dimensions. Nothing is declared: MGL reads from the kernel that
// each slab needs a plane of both its neighbours, around the ends too.
#include <mgl/mgl.hpp>

#include <cstdio>
#include <vector>

int main() try {
  const MGL::Kernel diffuse(R"(
    float at(global const float* u, int x, int y, int z, int n) {
      return u[((z + n) % n * n + (y + n) % n) * n + (x + n) % n];
    }
    kernel void diffuse(global const float* u, global float* next, int n) {
      int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
      float around = at(u, x - 1, y, z, n) + at(u, x + 1, y, z, n) + at(u, x, y - 1, z, n) +
                     at(u, x, y + 1, z, n) + at(u, x, y, z - 1, n) + at(u, x, y, z + 1, n);
      next[(z * n + y) * n + x] = 0.25f * at(u, x, y, z, n) + 0.125f * around;
    })",
                            "diffuse");

  constexpr std::size_t n = 48;
  std::vector<float> box(n * n * n);
  box.front() = 1e6;  // a hot corner
  const MGL::Array<float> now(box), next(box.size());
  MGL::Run(MGL::ScatterTask(diffuse, {n, n, n}, {now, next, n})
               .Repeat({.turns = 200, .swap = {{now, next}}}));
  MGL::Context::Finish();
  std::printf("the far corner is at %.2f degrees\n", box.back());
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
