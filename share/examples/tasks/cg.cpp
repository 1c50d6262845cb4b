// Conjugate gradients for Poisson's equation on a square. The whole solver is one task: the nodes
// exchange rows and sums among themselves until the residual is small.
#include <mgl/mgl.hpp>

#include <cstdio>
#include <vector>

const char* const source = R"(
  #define AT (get_global_id(1) * get_global_size(0) + get_global_id(0))
  kernel void apply(global const double* p, global double* q, global double* pq) {
    int x = get_global_id(0), y = get_global_id(1), n = get_global_size(0);
    double product = 4 * p[AT] - (x > 0 ? p[AT - 1] : 0) - (x < n - 1 ? p[AT + 1] : 0) -
                     (y > 0 ? p[AT - n] : 0) - (y < n - 1 ? p[AT + n] : 0);
    q[AT] = product;
    *pq += p[AT] * product;
  }
  kernel void descend(global double* x, global double* r, global const double* p,
                      global const double* q, global const double* rr, global const double* pq,
                      global double* next) {
    x[AT] += *rr / *pq * p[AT];
    r[AT] -= *rr / *pq * q[AT];
    *next += r[AT] * r[AT];
  }
  kernel void rotate_sums(global const double* next, global double* rr, global double* beta) {
    *beta = *next / *rr;
    *rr = *next;
  }
  kernel void turn(global double* p, global const double* r, global const double* beta) {
    p[AT] = r[AT] + *beta * p[AT];
  })";

int main() try {
  constexpr std::size_t n = 256;
  const std::vector<double> b(n * n, 1);
  const MGL::Array<double> x(n * n), r(b), p(b), q(n * n);
  const MGL::Array<double> rr(std::vector<double>{n * n}), pq(1), next(1), beta(1);

  MGL::ScatterTask solve({source, "apply"}, {n, n}, {p, q, reduce(pq)});
  solve.AddKernel({source, "descend"}, {n, n}, {x, r, p, q, rr, pq, reduce(next)})
      .AddKernel({source, "rotate_sums"}, 1, {next, rr, beta})
      .AddKernel({source, "turn"}, {n, n}, {p, r, beta})
      .Repeat({.turns = 5000, .until = MGL::Condition(rr, MGL::COMPARE_LESS, 1e-8)});
  MGL::Run(solve).Finish();
  std::printf("%d iterations, and the centre is at %.3f\n", static_cast<int>(solve.GetTurns()),
              x.Read(n * n / 2 + n / 2));
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
