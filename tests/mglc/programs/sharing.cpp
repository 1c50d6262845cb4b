// What kernels share with each other and with the host, and what they do not.
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "check.hpp"

#define TILE (2 * HALF_TILE)
#define HALF_TILE 2
#define RESTRICT restrict
#define USE_OFFSET TILE
#define id "a macro that would ruin the kernel's variable"

using Real = float;
enum Colour { red, green = 5 };
constexpr std::array<float, 3> weights{0.25f, 0.5f, 1e10f};

struct Vector {
  Real x = 0, y = 0;
  Real norm() const { return std::hypot(x, y); }
};

namespace physics {

constexpr int step = 100;  // also the name of a built-in function

struct alignas(16) Particle {
  Vector position;
  std::uint8_t is_alive = 1;
  Colour colour = red;
  std::complex<float> charge;
};

inline constexpr Real square(Real x) noexcept { return x * x; }
inline Real length_of(Vector v) { return std::sqrt(square(v.x) + square(v.y)); }

/// Not OpenCL C, and not needed: the kernel gets the built-in function.
inline float clamp(const std::vector<float>& all) { return all.front(); }

// clang-format off
#pragma mgl declare target(opencl)
#include "library/helpers.cl"
#define DEVICE_ONLY 1000
typedef struct { Real low, high; } Limits;
Real limited(Real x, Limits limits) { return clamp(x, limits.low, limits.high); }
#pragma mgl end declare

#pragma mgl kernel target(opencl) implements(measure) options("-DFROM_OPTIONS=7")
float thrice(float x) { return 3 * x; }  // a brace in a comment: }

__attribute__((reqd_work_group_size(TILE, 1, 1)))
kernel void measure(global const Particle* RESTRICT particles, global Real* out) {
  local Real tile[TILE];
  const uint32_t id = my_index();
  const Limits limits = {0, 10};
#ifdef __cplusplus
  if (not even C) {
#elif USE_OFFSET == 4
  if (particles[id].is_alive) {
#endif
    tile[id] = limited(length_of(particles[id].position), limits) + step + FROM_OPTIONS;
  }
  out[id] = tile[id] + (particles[id].colour == green) * thrice(weights[1]) + particles[id].charge.y;
}

#pragma mgl kernel target(opencl) implements(finish)
kernel void finish(global Real* out, global int* line) {
  out[my_index()] += thrice(DEVICE_ONLY);
  *line = __LINE__;
}
// clang-format on

}  // namespace physics

#ifdef DEVICE_ONLY
#error "a kernel's macro has reached the host"
#endif

int main() {
  std::vector<physics::Particle> particles(TILE);
  particles[1].position = {3, 4};
  particles[2].position = {30, 40};
  particles[3].colour = green;
  particles[3].charge = {0, 20};
  std::vector<Real> out(TILE);
  int line = 0;
  using namespace physics;
#pragma mgl task input(particles) output(out) global(TILE) local(TILE)
  measure(particles, out);
#pragma mgl task inout(out) output(line) global(TILE) device(cpu)
  finish(out, &line);
#pragma mgl taskwait
  CHECK(out == std::vector<Real>{3107, 3112, 3117, 3128.5});
  CHECK(line == 71 && length_of({3, 4}) == 5);
  return ok();
}
