// Scatter-gather. Heat spreads from the top edge of a plate that is cut into a block for each
// device. Between steps only the blocks' edges travel.
#include <mgl/mgl.hpp>

#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

int main() try {
  // An ordinary kernel for a matrix with a fixed frame. It knows nothing of blocks.
  const MGL::Kernel relax(R"(
    kernel void relax(global const float* now, global float* next, int pitch) {
      int at = (get_global_id(1) + 1) * pitch + get_global_id(0) + 1;
      next[at] = 0.25f * (now[at - 1] + now[at + 1] + now[at - pitch] + now[at + pitch]);
    })",
                          "relax");

  constexpr std::size_t side = 17;
  std::vector<float> plate(side * side);
  std::fill_n(plate.begin(), side, 100);
  MGL::Array<float> now(std::as_const(plate)), next(std::as_const(plate));  // two copies

  const MGL::ImageScatter blocks(
      {.width = side, .height = side, .element_size = sizeof(float), .halo = 1, .border = 1});
  for (int step = 0; step < 500; ++step) {
    MGL::Scatter(relax, in(now, blocks), out(next, blocks), blocks.Pitch());
    std::swap(now, next);
  }

  // By symmetry, the centre tends to the mean of the four edges.
  std::printf("the centre is at %.1f degrees\n", now.Read(side * side / 2));
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
