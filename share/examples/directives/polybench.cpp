// Ten kernels in the style of PolyBench, as plain C++ loops. Without mglc this is a serial program,
// which prints the same.
//
//     mglc -O2 polybench.cpp -o polybench && vcl run --local 3 -- ./polybench 240 gemm jacobi-2d
//
// Beside each is the least traffic between p nodes that have stripes of rows, in numbers. Inputs
// come from the client, and so do the halos of a first step.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <utility>
#include <vector>

using Array = std::vector<double>;

constexpr double alpha = 1.5, beta = 1.25;
constexpr int steps = 20;

/// Multiples of 1/1024, so that a reduction's sum is exact in any order.
Array filled(int count, unsigned seed) {
  Array array(count);
  for (double& number : array) {
    seed = seed * 1103515245 + 12345;
    number = (seed >> 22) / 1024.0;
  }
  return array;
}

// None.
Array gemm(int n) {
  const Array a = filled(n * n, 1), b = filled(n * n, 2);
  Array c = filled(n * n, 3);
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = 0;
      for (int k = 0; k < n; ++k) sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = alpha * sum + beta * c[i * n + j];
    }
  }
  return c;
}

// None: the first product stays where it is made.
Array two_mm(int n) {
  const Array a = filled(n * n, 1), b = filled(n * n, 2), c = filled(n * n, 3);
  Array ab(n * n), d = filled(n * n, 4);
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      double sum = 0;
      for (int k = 0; k < n; ++k) sum += alpha * a[i * n + k] * b[k * n + j];
      ab[i * n + j] = sum;
    }
  }
#pragma mgl parallel for collapse(2)
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      d[i * n + j] *= beta;
      for (int k = 0; k < n; ++k) d[i * n + j] += ab[i * n + k] * c[k * n + j];
    }
  }
  return d;
}

// None.
Array syrk(int n) {
  const Array a = filled(n * n, 1);
  Array c = filled(n * n, 2);
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      c[i * n + j] *= beta;
      for (int k = 0; k < n; ++k) c[i * n + j] += alpha * a[i * n + k] * a[j * n + k];
    }
  }
  return c;
}

// None.
Array gesummv(int n) {
  const Array a = filled(n * n, 1), b = filled(n * n, 2), x = filled(n, 3);
  Array y(n);
#pragma mgl parallel for
  for (int i = 0; i < n; ++i) {
    double ax = 0, bx = 0;
    for (int j = 0; j < n; ++j) {
      ax += a[i * n + j] * x[j];
      bx += b[i * n + j] * x[j];
    }
    y[i] = alpha * ax + beta * bx;
  }
  return y;
}

// (p - 1) n, for the partial sums of y.
Array atax(int n) {
  const Array a = filled(n * n, 1), x = filled(n, 2);
  Array y(n);
#pragma mgl parallel for reduction(+ : y)
  for (int i = 0; i < n; ++i) {
    double ax = 0;
    for (int j = 0; j < n; ++j) ax += a[i * n + j] * x[j];
    for (int j = 0; j < n; ++j) y[j] += a[i * n + j] * ax;
  }
  return y;
}

// (p - 1) n, for the partial sums of s.
Array bicg(int n) {
  const Array a = filled(n * n, 1), p = filled(n, 2), r = filled(n, 3);
  Array s(n), q(n);
#pragma mgl parallel for reduction(+ : s)
  for (int i = 0; i < n; ++i) {
    q[i] = 0;
    for (int j = 0; j < n; ++j) {
      s[j] += r[i] * a[i * n + j];
      q[i] += a[i * n + j] * p[j];
    }
  }
  s.insert(s.end(), q.begin(), q.end());
  return s;
}

// None.
Array doitgen(int n) {
  const int m = n / 4;
  const Array a = filled(m * m * m, 1), c4 = filled(m * m, 2);
  Array sum(m * m * m);
#pragma mgl parallel for collapse(3)
  for (int r = 0; r < m; ++r) {
    for (int q = 0; q < m; ++q) {
      for (int p = 0; p < m; ++p) {
        double cell = 0;
        for (int s = 0; s < m; ++s) cell += a[(r * m + q) * m + s] * c4[s * m + p];
        sum[(r * m + q) * m + p] = cell;
      }
    }
  }
  return sum;
}

// 2 (p - 1) (n - 2) in each step: a row each way at each border.
Array jacobi_2d(int n) {
  Array a = filled(n * n, 1), b = a;
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for collapse(2)
    for (int i = 1; i < n - 1; ++i) {
      for (int j = 1; j < n - 1; ++j) {
        const double* here = &a[i * n + j];
        b[i * n + j] = 0.2 * (here[0] + here[-1] + here[1] + here[-n] + here[n]);
      }
    }
    std::swap(a, b);
  }
  return a;
}

// 2 (p - 1) (m - 2)^2 in each step, where m = n / 4: a plane each way at each border.
Array heat_3d(int n) {
  const int m = n / 4;
  Array a = filled(m * m * m, 1), b = a;
  const auto at = [m](int i, int j, int k) { return (i * m + j) * m + k; };
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for collapse(3)
    for (int i = 1; i < m - 1; ++i) {
      for (int j = 1; j < m - 1; ++j) {
        for (int k = 1; k < m - 1; ++k) {
          const double around = a[at(i - 1, j, k)] + a[at(i + 1, j, k)] + a[at(i, j - 1, k)] +
                                a[at(i, j + 1, k)] + a[at(i, j, k - 1)] + a[at(i, j, k + 1)];
          b[at(i, j, k)] = 0.125 * around + 0.25 * a[at(i, j, k)];
        }
      }
    }
    std::swap(a, b);
  }
  return a;
}

// 2 (p - 1) n in each step: a row of hz down, and one of ey up, at each border. Both loops have
// n rows, so that they have the same stripes.
Array fdtd_2d(int n) {
  Array ex = filled(n * n, 1), ey = filled(n * n, 2), hz = filled(n * n, 3);
  for (int step = 0; step < steps; ++step) {
#pragma mgl parallel for collapse(2)
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        const int cell = i * n + j;
        ey[cell] = i == 0 ? step : ey[cell] - 0.5 * (hz[cell] - hz[cell - n]);
        if (j > 0) ex[cell] -= 0.5 * (hz[cell] - hz[cell - 1]);
      }
    }
#pragma mgl parallel for collapse(2)
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n - 1; ++j) {
        if (i == n - 1) continue;
        const int cell = i * n + j;
        hz[cell] -= 0.7 * (ex[cell + 1] - ex[cell] + ey[cell + n] - ey[cell]);
      }
    }
  }
  return hz;
}

int main(int argc, char** argv) {
  const std::map<std::string, Array (*)(int)> kernels{
      {"gemm", gemm},       {"2mm", two_mm},     {"syrk", syrk},           {"gesummv", gesummv},
      {"atax", atax},       {"bicg", bicg},      {"jacobi-2d", jacobi_2d}, {"heat-3d", heat_3d},
      {"doitgen", doitgen}, {"fdtd-2d", fdtd_2d}};
  const long n = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0;
  std::vector<std::string> names(argv + std::min(argc, 2), argv + argc);
  if (names.empty()) {
    for (const auto& [name, kernel] : kernels) names.push_back(name);
  }
  for (const std::string& name : names) {
    if (n < 4 || n > 4096 || !kernels.contains(name)) {
      std::fputs("give a size from 4 to 4096, and then any of:", stderr);
      for (const auto& known : kernels) std::fprintf(stderr, " %s", known.first.c_str());
      std::fputs("\n", stderr);
      return EXIT_FAILURE;
    }
    double sum = 0;
    std::uint64_t hash = 0;
    for (const double number : kernels.at(name)(static_cast<int>(n))) {
      sum += number;
      hash = (hash ^ std::bit_cast<std::uint64_t>(number)) * 0x100000001b3 + (hash >> 32);
    }
    std::printf("%-9s  sum %-12g  hash %016llx\n", name.c_str(), sum,
                static_cast<unsigned long long>(hash));
  }
  return EXIT_SUCCESS;
}
