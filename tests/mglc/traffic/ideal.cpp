// Parallel loops move no more than they must.
#include <mgl/context.hpp>
#include <mgl/profile.hpp>

#include <cmath>

#include "../programs/check.hpp"

#define main polybench
#include "../../../share/examples/directives/polybench.cpp"
#undef main

template <class Action>
MGL::Statistics moved_by(Action action) {
  const MGL::Statistics before = MGL::Context::GetStatistics();
  action();
  MGL::Statistics moved = MGL::Context::GetStatistics();
  moved.bytes_to_devices -= before.bytes_to_devices;
  moved.bytes_to_host -= before.bytes_to_host;
  moved.bytes_between_devices -= before.bytes_between_devices;
  moved.bytes_within_devices -= before.bytes_within_devices;
  return moved;
}

constexpr int n = 240, m = n / 4;

/// The ideals are those beside the kernels, for one border.
void examples(double borders) {
  const std::pair<Array (*)(int), double> ideals[] = {
      {gemm, 0},
      {two_mm, 0},
      {syrk, 0},
      {gesummv, 0},
      {doitgen, 0},
      {atax, n},
      {bicg, n},
      {jacobi_2d, (steps - 1) * 2 * (n - 2)},
      {heat_3d, (steps - 1) * 2 * (m - 2) * (m - 2)},
      {fdtd_2d, (2 * steps - 1) * n}};
  for (const auto& [kernel, numbers] : ideals) {
    const MGL::Statistics all = moved_by([run = kernel] { run(n); });
    const auto moved = all.bytes_between_devices;
    const double ideal = borders * numbers * sizeof(double);
    std::fprintf(stderr, "%lu bytes between devices, and ideally %.0f\n", moved, ideal);
    CHECK(all.bytes_within_devices <= 2 * all.bytes_to_devices);  // so not in every step
    CHECK(moved <= 1.1 * ideal && moved >= 0.9 * ideal);
  }
}

/// Conjugate gradients: between the loops the host has only numbers, so the vectors stay away.
int solve(const Array& b, Array& x) {
  const int size = static_cast<int>(b.size());
  Array r = b, p = b, q(size);
  double rr = 0;
  for (const double number : r) rr += number * number;
  int turns = 0;
  for (; std::sqrt(rr) > 1e-8; ++turns) {
    double pq = 0, next = 0;
#pragma mgl parallel for reduction(+ : pq)
    for (int i = 0; i < size; ++i) {
      q[i] = 2.5 * p[i] - (i > 0 ? p[i - 1] : 0) - (i + 1 < size ? p[i + 1] : 0);
      pq += p[i] * q[i];
    }
#pragma mgl parallel for reduction(+ : next)
    for (int i = 0; i < size; ++i) {
      x[i] += rr / pq * p[i];
      r[i] -= rr / pq * q[i];
      next += r[i] * r[i];
    }
    const double ratio = next / rr;
    rr = next;
#pragma mgl parallel for
    for (int i = 0; i < size; ++i) p[i] = r[i] + ratio * p[i];
  }
  return turns;
}

void vectors_stay_on_the_devices() {
  const Array b = filled(100'003, 1);
  Array x(b.size());
  int turns = 0;
  const MGL::Statistics moved = moved_by([&] { turns = solve(b, x); });
  const std::size_t vector = b.size() * sizeof(double);
  CHECK(turns > 20 && std::abs(2.5 * x[7] - x[6] - x[8] - b[7]) < 1e-8);
  CHECK(moved.bytes_to_devices < 4.1 * vector && moved.bytes_to_host < 4.1 * vector);
  CHECK(moved.bytes_between_devices < 200UL * turns);
}

int main() {
  MGL::Context::CreateContext();
  examples(static_cast<double>(MGL::Context::GetDevices().size() - 1));
  vectors_stay_on_the_devices();
  return ok();
}
