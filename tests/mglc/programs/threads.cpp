// A taskwait is for its own OpenMP scope.
#include <omp.h>

#include <thread>
#include <vector>

#include "kernels.hpp"

using Floats = std::vector<float>;

// An output reaches the host only when it is waited for, which shows who has waited.
void threads_do_not_wait_for_each_other() {
  Floats before(4, 0);
  std::vector<Floats> own(2, Floats(4, 0));
#pragma mgl task inout(before) global(4)
  add(before, 1);
#pragma omp parallel num_threads(2) default(none) shared(own, before)
  {
    const int me = omp_get_thread_num();
#pragma mgl task inout(own[me]) global(4)
    add(own[me], me + 1);
#pragma omp barrier
    if (me == 0) {
#pragma mgl taskwait
      if (!all(own[0], 1) || !all(own[1], 0) || !all(before, 0)) std::abort();
    }
  }
#pragma mgl taskwait
  CHECK(all(own[1], 2) && all(before, 1));
}

void a_loop_is_waited_for_after_its_region() {
  Floats v(64, 0);
#pragma omp parallel for num_threads(4) collapse(2)
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
#pragma mgl task inout(v[16 * i + 4 * j : 4]) global(4)
      add(&v[16 * i + 4 * j], 4 * i + j);
#pragma mgl taskwait
  for (int i = 0; i < 16; ++i) CHECK(all(&v[4 * i], 4, i));
}

void rounds_on(const Floats& common) {
  Floats mine(common.size(), 0);
  for (int round = 1; round <= 50; ++round) {
#pragma mgl task input(common) inout(mine) global(mine.size())
    sum(common, mine, mine);
#pragma mgl taskwait
    CHECK(all(mine, 2 * round - 1));
    for (float& cell : mine) cell += 1;
  }
}

void threads_share_an_input() {
  const Floats common(256, 1);
  std::thread plain([&] { rounds_on(common); });
#pragma omp parallel num_threads(3)
  rounds_on(common);
  plain.join();
}

void sections_and_tasks() {
  Floats a(4, 0), b(4, 0), c(4, 0);
#pragma omp parallel num_threads(2)
  {
#pragma omp sections
    {
#pragma mgl task inout(a) global(4)
      add(a, 1);
#pragma omp section
#pragma mgl task inout(b) global(4)
      add(b, 2);
    }
#pragma omp single
#pragma omp task shared(a, b, c)
    {
#pragma mgl task input(a, b) output(c) global(4)
      sum(a, b, c);
#pragma mgl taskwait
      CHECK(all(c, 3));
    }
  }
}

int main() {
  threads_do_not_wait_for_each_other();
  a_loop_is_waited_for_after_its_region();
  threads_share_an_input();
  sections_and_tasks();
  return ok();
}
