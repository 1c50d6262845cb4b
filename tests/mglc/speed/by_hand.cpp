// Times parallel loops beside the same kernels written by hand, for `./dev bench directives`. Each
// line of its output has a name and the two times in seconds. Its argument is the number of rounds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

using Floats = std::vector<float>;
constexpr int steps = 200;

#pragma mgl kernel target(opencl) implements(saxpy)
#pragma OPENCL FP_CONTRACT OFF
kernel void saxpy(float factor, global const float* x, global float* y) {
  const int i = get_global_id(0);
  y[i] += factor * x[i];
}

void saxpy_by_hand(Floats& x, Floats& y, int n) {
  for (int step = 0; step < steps; ++step) {
#pragma mgl task global(n* n)
    saxpy(0.5f, x, y);
  }
#pragma mgl taskwait
}

void saxpy_loop(Floats& x, Floats& y, int n) {
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for
    for (int i = 0; i < n * n; ++i) y[i] += 0.5f * x[i];
  }
}

#pragma mgl kernel target(opencl) implements(jacobi)
#pragma OPENCL FP_CONTRACT OFF
kernel void jacobi(global const float* a, global float* b, int n) {
  const int i = get_global_id(1) + 1, j = get_global_id(0) + 1;
  b[i * n + j] =
      0.25f * (a[i * n + j - 1] + a[i * n + j + 1] + a[i * n + j - n] + a[i * n + j + n]);
}

void jacobi_by_hand(Floats& a, Floats& b, int n) {
  for (int step = 0; step < steps; ++step) {
#pragma mgl task global(n - 2, n - 2)
    jacobi(a, b, n);
    std::swap(a, b);
  }
#pragma mgl taskwait
}

void jacobi_loop(Floats& a, Floats& b, int n) {
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for collapse(2)
    for (int i = 1; i < n - 1; ++i) {
      for (int j = 1; j < n - 1; ++j) {
        b[i * n + j] =
            0.25f * (a[i * n + j - 1] + a[i * n + j + 1] + a[i * n + j - n] + a[i * n + j + n]);
      }
    }
    std::swap(a, b);
  }
}

#pragma mgl kernel target(opencl) implements(square)
#pragma OPENCL FP_CONTRACT OFF
kernel void square(global const float* a, global float* b, int n) {
  const int i = get_global_id(1), j = get_global_id(0);
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[i * n + k] * a[k * n + j];
  b[i * n + j] = sum;
}

void product_by_hand(Floats& a, Floats& b, int n) {
#pragma mgl task global(n, n)
  square(a, b, n);
#pragma mgl taskwait
}

void product_loop(Floats& a, Floats& b, int n) {
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * a[k * n + j];
      b[i * n + j] = sum;
    }
  }
}

#pragma mgl kernel target(opencl) implements(dot_rows)
#pragma OPENCL FP_CONTRACT OFF
kernel void dot_rows(global const float* x, global const float* y, global double* total, int n) {
  const int row = get_global_id(0);
  double sum = 0;
  for (int i = row * n; i < (row + 1) * n; ++i) sum += x[i] * y[i];
  *total += sum;
}

void dot_by_hand(Floats& x, Floats& y, int n) {
  double total = 0;
  for (int step = 0; step < steps; ++step) {
#pragma mgl task global(n) reduction(+ : total)
    dot_rows(x, y, &total, n);
  }
#pragma mgl taskwait
  y[0] = static_cast<float>(total);
}

void dot_loop(Floats& x, Floats& y, int n) {
  double total = 0;
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for reduction(+ : total)
    for (int i = 0; i < n * n; ++i) total += x[i] * y[i];
  }
  y[0] = static_cast<float>(total);
}

using Way = void (*)(Floats&, Floats&, int);

void compare(const char* name, Way by_hand, Way loop, int n, int rounds) {
  std::vector<double> seconds[2];
  Floats results[2];
  for (int round = 0; round <= rounds; ++round) {
    for (const int way : {round % 2, 1 - round % 2}) {
      Floats a(static_cast<std::size_t>(n) * n);
      for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(1 + (i + round) % 7);
      Floats b = a;
      const auto start = std::chrono::steady_clock::now();
      (way == 0 ? by_hand : loop)(a, b, n);
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      if (round > 0) seconds[way].push_back(taken.count());  // the first builds the kernels
      results[way] = b;
    }
    if (results[0] != results[1]) std::exit(EXIT_FAILURE);
  }
  for (auto& times : seconds) std::sort(times.begin(), times.end());
  std::printf("%s;%f;%f\n", name, seconds[0][rounds / 2], seconds[1][rounds / 2]);
}

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? std::max(1, std::atoi(argv[1])) : 5;
  compare("saxpy, 200 x 4 Mi", saxpy_by_hand, saxpy_loop, 2048, rounds);
  compare("Jacobi, 200 x 2050 by 2050", jacobi_by_hand, jacobi_loop, 2050, rounds);
  compare("matrix product, 800 by 800", product_by_hand, product_loop, 800, rounds);
  compare("dot product, 200 x 4 Mi", dot_by_hand, dot_loop, 2048, rounds);
}
