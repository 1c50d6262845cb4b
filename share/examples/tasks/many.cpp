// Many independent tasks: as a bag, as a sweep of tasks, and as a sweep of one kernel.
#include <mgl/mgl.hpp>

#include <cstdio>
#include <vector>

int main() try {
  const char* source = R"(
    kernel void grow(float rate, int years, global float* sum) {
      *sum = 100;
      while (years-- > 0) *sum += *sum * rate;
    })";
  const MGL::Kernel grow(source, "grow");

  std::vector<float> sums(30);
  const MGL::Array all(sums);
  MGL::TaskBag bag;
  for (int years = 0; years < 30; ++years) {
    const auto sum = all.Slice(years, 1);
    bag.Add(MGL::Task(grow, 1, {0.05f, years, out(sum)}), {sum});
  }
  while (const auto done = bag.Next()) {
    if (done->error) throw MGL::Error(*done->error);
    if (done->index == 10) std::printf("after 10 years: %.2f\n", sums[done->index]);
  }

  using MGL::Sweep;
  const Sweep sweep({Sweep::Range("rate", 0.01, 0.03, 0.01), Sweep::List("years", {1, 20})});
  const MGL::Array<float> results(sweep.size());
  const auto failures = sweep.ForEach([&](const Sweep::Point& point) {
    const auto sum = results.Slice(point.GetIndex(), 1);
    return MGL::Task(grow, 1, {point.Get("rate"), point.Get<int>("years"), out(sum)});
  });
  std::printf("%zu failed; the last gives %.2f\n", failures.size(), results.Read().back());

  sweep.Run({.source = source}, [](const Sweep::Row& row) {
    if (row.error) throw MGL::Error(*row.error);
    std::printf("%.0f ", std::get<float>(row.values[2]));  // after rate and years
  });
  std::printf("\n");
} catch (const MGL::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
