// Data in each form that a clause takes.
#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kernels.hpp"

using Floats = std::vector<float>;

struct Model {
  Floats weights = Floats(8, 1);
  float bias[8] = {};
  std::array<Floats, 2> layers{Floats(8, 1), Floats(8, 2)};
};

void containers() {
  float plain[8] = {};
  Floats vector(8, 1);
  const std::array<float, 8> array{2, 2, 2, 2, 2, 2, 2, 2};
  Floats backing(16, 0);
  const std::span<float> span = std::span(backing).subspan(4, 8);
#pragma mgl task input(vector, array) output(plain) global(8)
  sum(vector.data(), array, plain);
#pragma mgl task input(plain) output(span) global(span.size())
  sum(plain, &plain[0], span);
#pragma mgl taskwait
  CHECK(all(plain, 3) && all(span, 6) && all(&backing[0], 4, 0) && all(&backing[12], 4, 0));
}

// clang-format off
void members_and_elements() {
  const auto model = std::make_unique<Model>();
  std::map<int, Floats> table{{7, Floats(8, 0)}};
  float matrix[4][8] = {};
  float one = 1;
#pragma mgl task output(model->bias) input(model->weights, model->layers[1]) global(8)
  sum(model->weights.data(), model->layers[1], model->bias);
#pragma mgl task input((*model).bias) output(table[7]) global(8)
  sum((*model).bias, (*model).bias, table[7].data());
#pragma mgl task inout(matrix) global(32)
  add(&matrix[0][0], 1);
#pragma mgl task inout(matrix[1]) global(8)
  add(&matrix[1][0], 1);
#pragma mgl task inout(matrix[2 : 2][0 : 8]) global(16)
  add(&matrix[2][0], 2);
#pragma mgl task inout(one) global(1)
  add(&one, 4);
#pragma mgl task inout(table[7][3]) global(1)
  add(&table[7][3], 1);
#pragma mgl taskwait
  CHECK(all(model->bias, 3) && table[7][2] == 6 && table[7][3] == 7 && one == 5);
  CHECK(all(matrix[0], 1) && all(matrix[1], 2) && all(matrix[2], 3) && all(matrix[3], 3));
}
// clang-format on

void pointers_and_sections() {
  const auto owner = std::make_unique<float[]>(40);
  float* p = owner.get();
  const int n = 10;
#pragma mgl task inout(p) global(n)
  add(p, 1);
#pragma mgl task inout(p[n : n]) global(n)
  add(p + n, 2);
#pragma mgl task input(p[ : n], p[n : n]) output(owner[n + n : n > 5 ? n : 5]) global(n)
  sum(p, &p[n], owner.get() + n + n);
#pragma mgl task inout(p + 35) global(4)
  add(p + 35, 9);
  Floats tail(10, 0);
#pragma mgl task inout(tail[6 : ]) global(4)
  add(tail.data() + 6, 1);
#pragma mgl taskwait
  CHECK(all(p, 10, 1) && all(p + 10, 10, 2) && all(p + 20, 10, 3) && all(p + 30, 5, 0));
  CHECK(all(p + 35, 4, 9) && p[39] == 0 && all(&tail[0], 6, 0) && all(&tail[6], 4, 1));
}

void overlapping_sections() {
  Floats v(100, 0);
  float* alias = v.data() + 3;
  for (int start = 0; start <= 50; start += 25) {
#pragma mgl task inout(v[start : 50]) global(50)
    add(&v[start], 1);
  }
#pragma mgl task inout(alias[0 : 97]) global(97)
  add(alias, 10);
#pragma mgl taskwait
  CHECK(all(&v[0], 3, 1) && all(&v[3], 22, 11) && all(&v[25], 50, 12) && all(&v[75], 25, 11));
}

void outputs_keep_what_is_not_written() {
  const Floats ones(4, 1);
  Floats out(8, 7);
#pragma mgl task input(ones) output(out) global(4)
  sum(ones, ones, out);
#pragma mgl taskwait
  CHECK(all(&out[0], 4, 2) && all(&out[4], 4, 7));
}

void each_expression_is_evaluated_once() {
  std::vector<Floats> rows(3, Floats(8, 0));
  int row = 0;
  int calls = 0;
  const auto counted = [&](int value) {
    ++calls;
    return value;
  };
#pragma mgl task input(rows[row++]) output(rows[row++]) global(counted(8)) local(counted(2))
  add(rows[row++], counted(5));
  CHECK(row == 1 && calls == 3);
#pragma mgl task inout(rows[1][counted(2) : counted(3)]) global(3)
  add(rows[1].data() + counted(2), 1);
#pragma mgl taskwait on(rows[counted(0)], rows[1])
  CHECK(calls == 6 && all(rows[0], 5) && all(&rows[1][2], 3, 1) && all(rows[2], 0));
}

void host_changes_are_seen() {
  Floats a(100'000, 1);
  Floats c(a.size());
  for (int round = 0; round < 3; ++round) {
#pragma mgl task input(a) overwrite(c) global(a.size())
    sum(a, a, c);
    if (round == 1) {
#pragma mgl taskwait on(c)
    } else {
#pragma mgl taskwait
    }
    for (std::size_t i = 0; i < a.size(); ++i) CHECK(c[i] == 2 * a[i]);
    a[round * 40'000] += 5;
  }
  c[99'999] = 100;
#pragma mgl task inout(c) global(c.size())
  add(c, 1);
#pragma mgl taskwait
  CHECK(c[99'999] == 101 && c[1] == 3);

#pragma mgl task inout(c) global(c.size())
  add(c, 1);
#pragma mgl taskwait discard(c)
  c.assign(c.size(), 3);
#pragma mgl task inout(c) global(c.size())
  add(c, 1);
#pragma mgl taskwait
  CHECK(all(c, 4));
}

void memory_is_reused() {
  for (int round = 0; round < 4; ++round) {
    Floats fresh(50'000, static_cast<float>(round / 2));
#pragma mgl task inout(fresh) global(fresh.size())
    add(fresh, 1);
#pragma mgl taskwait
    CHECK(all(fresh, round / 2 + 1));
  }
}

struct Affine {
  std::int16_t tag = 0;
  double scale = 1;
  std::array<float, 2> shift{};
};

#pragma mgl kernel target(opencl) implements(values)
kernel void values(global float4* out, Affine f, char c, ulong big, float x, uint e, float2 pair,
                   local int* scratch) {
  scratch[1] = f.tag;
  out[0] = (float4)(f.scale + f.shift[1], scratch[1], c, big >> 40);
  out[1] = (float4)(x, e, pair);
}

void values_go_by_value() {
  enum class Mode { slow, fast };
  Floats out(8);
  Affine f{3, 0.5, {0, 2}};
  std::atomic<int> counter = 7;
  const float pair[2] = {8, 9};
#pragma mgl task input(f) output(out) global(1)
  values(out, f, -4, 5ULL << 40, counter, Mode::fast, pair, 2);
  f.scale = 100;
#pragma mgl taskwait
  CHECK(out == Floats{2.5, 3, -4, 5, 7, 1, 8, 9});
}

// Here and not in scatter.cpp, since Oclgrind runs that and has only OpenCL C 1.2.
#pragma mgl kernel target(opencl) implements(enumerate) options("-cl-std=CL3.0")
kernel void enumerate(global float* x) { x[get_global_linear_id()] = get_global_linear_id(); }

void parts_keep_their_linear_ids() {
  Floats x(6, -1);
#pragma mgl task output(x) global(2, 3) scatter(x) parts(3)
  enumerate(x);
#pragma mgl taskwait
  CHECK(x == Floats{0, 1, 2, 3, 4, 5});
}

void nothing_to_do() {
  Floats empty;
#pragma mgl task inout(empty) global(empty.size())
  add(empty, 1);
#pragma mgl taskwait
#pragma mgl taskwait on(empty)
}

#pragma GCC diagnostic ignored "-Wvla"
void variable_length(int n) {
  float x[n];
  for (int i = 0; i < n; ++i) x[i] = 1;
#pragma mgl task inout(x) global(n)
  add(x, 1);
#pragma mgl taskwait
  CHECK(all(&x[0], n, 2));
}

int main() {
  containers();
  members_and_elements();
  pointers_and_sections();
  overlapping_sections();
  outputs_keep_what_is_not_written();
  each_expression_is_evaluated_once();
  host_changes_are_seen();
  memory_is_reused();
  values_go_by_value();
  parts_keep_their_linear_ids();
  nothing_to_do();
  variable_length(6);
  return ok();
}
