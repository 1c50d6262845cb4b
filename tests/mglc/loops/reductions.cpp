// Reductions, and the waits that mglc puts off. The sums are exact, so their order does not show.
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "show.hpp"

struct Best {
  int value;
  int index;
};

Best better(const Best& a, const Best& b) {
  return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
}

void all_operators(const std::vector<int>& x) {
  long sum = 5;
  double product = 3;
  int least = 50, most = -1000;
  unsigned both = ~0u, either = 0, odd = 1;
  bool all = true, any = false;
  Best best{-1000, 0};
  std::array<int, 8> counts{1};
  std::vector<float> weights(12, 0.5f);
  float* middle = weights.data();
#pragma mgl parallel for reduction(+ : sum, counts, middle[2 : 8]) reduction(* : product)  \
    reduction(min : least) reduction(max : most) reduction(& : both) reduction(| : either) \
        reduction(^ : odd) reduction(&& : all) reduction(|| : any)                         \
            reduction(better, Best{-1000, 0} : best)
  for (int i = 0; i < static_cast<int>(x.size()); ++i) {
    sum -= x[i];
    if (i % 500 == 0) product *= 2;
    least = std::min(least, x[i]);
    if (x[i] > most) most = x[i];
    both &= x[i] | 9;
    either |= x[i] & 0x55;
    odd ^= x[i];
    all = all && x[i] < 100;
    if (x[i] == 7) any = true;
    best = better(best, {x[i], i});
    ++counts[x[i] & 7];
    middle[2 + i % 8] += 0.25f;
  }
  std::printf("%ld %g %d %d %x %x %x %d %d %d %d\n", sum, product, least, most, both, either, odd,
              all, any, best.value, best.index);
  show("counts", counts);
  show("weights", weights);
}

struct Witness {
  ~Witness() { show("witness", seen); }
  const std::vector<int>& seen;
};

void steps(int rows, int columns) {
  auto now = filled(std::vector<int>(rows * columns), 1), next = now;
  long total = 0;
  for (int step = 0; step < 12; ++step) {
    long change = step;
#pragma mgl parallel for collapse(2) reduction(+ : change)
    for (int y = 1; y < rows - 1; ++y) {
      for (int x = 0; x < columns; ++x) {
        const int cell = y * columns + x;
        next[cell] = (now[cell - columns] + now[cell + columns]) / 2;
        change += std::abs(next[cell] - now[cell]);
      }
    }
    std::swap(now, next);
    if (step == 3) show("halfway", now);
    if (step == 5) continue;
    if (step == 7) now[columns] = 1000;
    const Witness witness{now};
#pragma mgl parallel for
    for (int& cell : now) cell += static_cast<int>(change % 3);
    total += change;
    if (step > 8 && total > 0) break;
  }
  std::printf("%ld\n", total);
  show("now", now);
}

/// The host may use the part of a vector that a running loop leaves alone.
void halves() {
  auto cells = filled(std::vector<int>(64), 3);
  for (int half = 0; half < 2; ++half) {
#pragma mgl parallel for nowait
    for (int i = 32 * half; i < 32 * half + 32; ++i) cells[i] *= 2;
    if (half == 0) cells[40] = 1000;
  }
#pragma mgl taskwait
  show("cells", cells);
}

int main() {
  all_operators(filled(std::vector<int>(5003), 2));
  all_operators({});
  all_operators({7});
  steps(37, 11);
  halves();
}
