// A 9-point stencil on a matrix whose outermost ring stays fixed, in stripes over all devices. The
// stripes stay where they are, and after each step only their edge rows travel, from node to node.
//
//     mglc -O2 stencil.cpp -o stencil && vcl run --local 3 -- ./stencil 1024 1024 100
//
// Two more arguments name files to read the matrix from and write it to, as raw row-major floats.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <utility>
#include <vector>

using Matrix = std::vector<float>;

constexpr float center = 0.2f, cardinal = 0.15f, diagonal = 0.05f;

// The kernels see the whole matrix and their own place in it, however the task is split.
#pragma mgl kernel target(opencl) implements(copy)
kernel void copy(global const float* from, global float* to, int cols) {
  const size_t cell = (1 + get_global_id(1)) * cols + get_global_id(0);
  to[cell] = from[cell];
}

#pragma mgl kernel target(opencl) implements(smooth)
#pragma OPENCL FP_CONTRACT OFF  // every device rounds alike
kernel void smooth(global const float* restrict from, global float* restrict to, int cols) {
  // A row's last work-group moves back to end at the ring. With no test for each cell, CPUs can
  // use their vector units.
  const size_t span = get_local_size(0);
  const size_t x = 1 + min(get_group_id(0) * span, cols - 2 - span) + get_local_id(0);
  const size_t cell = (1 + get_global_id(1)) * cols + x;

  global const float* here = from + cell;
  global const float* above = here - cols;
  global const float* below = here + cols;
  to[cell] = center * here[0] + cardinal * (above[0] + below[0] + here[1] + here[-1]) +
             diagonal * (above[1] + below[1] + above[-1] + below[-1]);
}

#define IN_STRIPES scatter(matrix, next) halo(1) border(1)

void run(Matrix& matrix, int rows, int cols, int steps) {
  // Both need the ring. Copying the inner rows on the devices too saves sending them twice.
  Matrix next = matrix;
#pragma mgl task input(matrix) overwrite(next) global(cols, rows - 2) IN_STRIPES
  copy(matrix, next, cols);

  const int span = std::min<int>(256, std::bit_floor<unsigned>(cols - 2));
  const int width = (cols - 2 + span - 1) / span * span;
  for (int step = 0; step < steps; ++step) {
#pragma mgl task input(matrix) output(next) global(width, rows - 2) local(span, 1) IN_STRIPES
    smooth(matrix, next, cols);
    std::swap(matrix, next);
  }
#pragma mgl taskwait discard(next)
}

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 6) throw std::invalid_argument("give ROWS COLS STEPS [INPUT OUTPUT]");
  const int rows = std::stoi(argv[1]), cols = std::stoi(argv[2]), steps = std::stoi(argv[3]);
  if (rows < 3 || cols < 3) throw std::invalid_argument("the matrix must be at least 3 by 3");

  Matrix matrix(static_cast<std::size_t>(rows) * cols);
  const auto bytes = static_cast<std::streamsize>(matrix.size() * sizeof(float));
  if (argc == 4) {
    std::fill_n(matrix.begin(), cols, 100.0f);  // a hot upper edge
  } else if (!std::ifstream(argv[4]).read(reinterpret_cast<char*>(matrix.data()), bytes)) {
    throw std::runtime_error("the input cannot be read, or is too short");
  }

  run(matrix, rows, cols, steps);

  if (argc == 6 &&
      !std::ofstream(argv[5]).write(reinterpret_cast<char*>(matrix.data()), bytes).flush()) {
    throw std::runtime_error("the output cannot be written");
  }
  std::printf("after %d steps, cell (1, 1) is %g\n", steps, matrix[cols + 1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
