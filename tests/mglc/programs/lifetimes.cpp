// Tasks are waited for before their data dies, and no earlier.
#include <mgl/context.hpp>

#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernels.hpp"

using Floats = std::vector<float>;

/// Owns data in a way that the translator cannot see into, and notes what that held at its end.
class Probe {
 public:
  explicit Probe(float& last) : last_(last) {}
  Probe(const Probe& other) : last_(other.last_) {}
  ~Probe() { last_ = cells_[999]; }
  float* cells() { return cells_.data(); }

 private:
  float& last_;
  Floats cells_ = Floats(1000, 0);
};

void launch(float* p) {
#pragma mgl task inout(p) global(1000)
  add(p, 1);
}

void by_return(float& last, bool is_early) {
  Probe probe(last);
  float* p = probe.cells();
#pragma mgl task inout(p) global(1000)
  add(p, 1);
  if (is_early) return;
  launch(p);
}

void by_exception(float& last) {
  Probe probe(last);
#pragma mgl task inout(probe.cells()) global(1000)
  add(probe.cells(), 3);
  throw std::runtime_error("thrown");
}

void with_no_directive(float& last) {
  Probe probe(last);
  launch(probe.cells());
}

void by_value(Probe probe) {
#pragma mgl task inout(probe.cells()) global(1000)
  add(probe.cells(), 4);
}

Floats returned() {
  Floats result(4, 0);
#pragma mgl task inout(result) global(4)
  add(result, 5);
  return result;
}

void dying_data_is_waited_for() {
  float last = -1;
  by_return(last, true);
  CHECK(last == 1);
  by_return(last, false);
  CHECK(last == 2);
  CHECK(throws("thrown", [&] { by_exception(last); }) && last == 3);
  with_no_directive(last);
  CHECK(last == 1);
  by_value(Probe(last));
  CHECK(last == 4 && all(returned(), 5));

  float* outer = nullptr;
  {
    Probe inner(last);
    outer = inner.cells();
#pragma mgl task inout(outer) global(1000)
    add(outer, 6);
  }
  CHECK(last == 6);

  float unused = 0;
  const std::vector<Probe> originals(1, Probe(unused));
  for (Probe copy : originals)
#pragma mgl task inout(copy.cells()) global(1000)
    add(copy.cells(), 7);
  CHECK(unused == 7);

  Probe each(last);
#pragma omp parallel num_threads(1) firstprivate(each)
#pragma mgl task inout(each.cells()) global(1000)
  add(each.cells(), 8);
  CHECK(last == 8);
}

void swapped_with_a_local() {
  Floats current(4, 1);
  for (int step = 0; step < 5; ++step) {
    Floats next(4);
#pragma mgl task input(current) output(next) global(4)
    sum(current, current, next);
    std::swap(current, next);
  }
#pragma mgl taskwait
  CHECK(all(current, 32));
}

struct Simulation {
  Floats state = Floats(1000, 0);

  void step() {
#pragma mgl task inout(state) global(1000)
    add(state, 1);
  }
};

Floats shared(1000, 0);

void step_shared() {
#pragma mgl task inout(shared) global(1000)
  add(shared, 1);
}

void living_data_stays_on_the_devices() {
  Floats vector(1000, 0);
  float* raw = new float[1000]();
  const auto smart = std::make_unique<float[]>(1000);
  Simulation simulation;
  const auto fetched = MGL::Context::GetStatistics().bytes_to_host;
  for (int step = 0; step < 10; ++step) {
    launch(vector.data());
    launch(raw);
    launch(smart.get());
    simulation.step();
    step_shared();
    const std::string unrelated = "a local that dies each turn";
#pragma mgl task inout(vector) global(1000)
    add(vector, 1);
  }
  CHECK(MGL::Context::GetStatistics().bytes_to_host == fetched);
#pragma mgl taskwait
  CHECK(MGL::Context::GetStatistics().bytes_to_host == fetched + 5 * 4000);
  CHECK(all(vector, 20) && all(raw, 1000, 10) && all(smart.get(), 1000, 10));
  CHECK(all(simulation.state, 10) && all(shared, 10));
  delete[] raw;
}

int main() {
  dying_data_is_waited_for();
  swapped_with_a_local();
  living_data_stays_on_the_devices();
  return ok();
}
