// A tiled Cholesky factorisation, A = L L'. CLBlast multiplies the tiles on the devices that hold
// them. Each row of tiles belongs to one device, so only finished tiles travel.
#include <clblast_c.h>
#include <mgl/mgl.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

constexpr std::size_t tile = 64;
constexpr std::size_t tiles = 6;
constexpr std::size_t n = tiles * tile;

// c = alpha a b' + beta c
auto multiply(float alpha, float beta) {
  return [=](cl_command_queue queue, cl_mem a, cl_mem b, cl_mem c) {
    if (CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, tile, tile,
                     tile, alpha, a, 0, tile, b, 0, tile, beta, c, 0, tile, &queue,
                     nullptr) != CLBlastSuccess) {
      throw std::runtime_error("CLBlast cannot multiply here");
    }
  };
}

int main() try {
  const MGL::Kernel factor(R"(
    kernel void factor(global const float* a, global float* l, global float* inverse, int n) {
      for (int i = 0; i < n; ++i) {
        for (int j = 0; j <= i; ++j) {
          float rest = a[i * n + j];
          for (int k = 0; k < j; ++k) rest -= l[i * n + k] * l[j * n + k];
          l[i * n + j] = i == j ? sqrt(rest) : rest / l[j * n + j];
        }
        for (int j = 0; j <= i; ++j) {
          float rest = i == j;
          for (int k = j; k < i; ++k) rest -= l[i * n + k] * inverse[k * n + j];
          inverse[i * n + j] = rest / l[i * n + i];
        }
      }
    })",
                           "factor");

  std::vector<float> matrix(n * n);
  for (std::size_t at = 0; at < n * n; ++at) {
    matrix[at] =
        static_cast<float>(1 + std::min(at / n, at % n)) + (at / n == at % n ? 10.0F : 0.0F);
  }
  const MGL::Array<float> a(matrix), l(n * n);
  const auto block = [](const MGL::Array<float>& of, std::size_t row, std::size_t column) {
    return MGL::Block(of, n, {column * tile, row * tile, tile, tile});
  };
  for (std::size_t k = 0; k < tiles; ++k) {
    const MGL::Array<float> inverse(tile * tile);
    MGL::Run({.set = k}, factor, 1, in(block(a, k, k)), inout(block(l, k, k)), inout(inverse),
             tile);
    for (std::size_t i = k + 1; i < tiles; ++i) {
      MGL::RunOnDevice({.set = i}, multiply(1, 0), in(block(a, i, k)), in(inverse),
                       out(block(l, i, k)));
      for (std::size_t j = k + 1; j <= i; ++j) {
        MGL::RunOnDevice({.set = i}, multiply(-1, 1), in(block(l, i, k)), in(block(l, j, k)),
                         inout(block(a, i, j)));
      }
    }
  }
  double sum = 0;
  for (const float element : l.Read()) sum += element;
  std::printf("the elements of L add up to %.0f\n", sum);
  a.Discard();
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
