// FFT on MGL's tasks, after Figure 3 of the paper.
#pragma once

#include <mgl/mgl.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <future>
#include <utility>
#include <vector>

#include "mgl-programs/common/progress.hpp"
#include "shoc-ports/common/timing.hpp"
#include "shoc-ports/fft/kernels.hpp"

namespace shoc {

/// One device's copy of the signal, and the chain of tasks that works on it. Sets share nothing.
template <class T>
class FftSet {
 public:
  /// The signal's two halves must be equal. It reaches the device with the set's first task.
  FftSet(const FftKernels& kernels, const MGL::Array<const T>& signal, std::size_t number)
      : kernels_(kernels), here_{.set = number}, work_(signal.size()) {
    MGL::Run(here_, kernels_.copy, over_rows(rows()), MGL::in(signal), MGL::overwrite(work_),
             row_values);
  }

  /// Runs one iteration, and then more while any are left. One is always queued behind the one
  /// that runs, so the device never idles, and a faster device takes a larger share.
  void work(std::atomic<int>& left, app::Progress& progress) {
    MGL::Task running = enqueue_iteration();
    while (left-- > 0) {
      std::exchange(running, enqueue_iteration()).Finish();
      progress.advance();
    }
    running.Finish();
    progress.advance();
  }

  [[nodiscard]] int iterations() const { return iterations_; }

  /// Whether the device's check has ever found the two halves to differ.
  [[nodiscard]] bool failed() const { return failed_.Read(0) != 0; }

  /// Transforms the copy forward once more, and fetches it.
  [[nodiscard]] std::vector<T> spectrum() const {
    MGL::Run(here_, kernels_.forward, over_rows(rows()), MGL::inout(work_));
    return work_.Read();
  }

 private:
  [[nodiscard]] std::size_t rows() const { return work_.size() / row_values; }

  MGL::Task enqueue_iteration() {
    ++iterations_;
    const std::size_t half = rows() / 2;
    MGL::Run(here_, kernels_.forward, over_rows(rows()), MGL::inout(work_));
    MGL::Run(here_, kernels_.inverse, over_rows(rows()), MGL::inout(work_));
    return MGL::Run(here_, kernels_.check, over_rows(half), MGL::in(work_), half * row_points,
                    MGL::inout(failed_));
  }

  FftKernels kernels_;
  MGL::TaskOptions here_;
  MGL::Array<T> work_;
  MGL::Array<int> failed_{1};
  int iterations_ = 0;
};

template <class T>
struct FftRun {
  std::vector<FftSet<T>> sets;
  bool failed = false;  ///< By a device's own check.
  Timing timing;
};

/// The benchmark: every device gets all of `values`, and they share the iterations.
template <class T>
FftRun<T> run_fft(const FftKernels& kernels, const std::vector<T>& values, int iterations,
                  app::Progress& progress) {
  const int set_count = std::min<int>(iterations, std::ssize(MGL::Context::GetDevices()));
  const MGL::Array signal(values);
  signal.TrustHost();
  FftRun<T> run;
  Stopwatch watch;
  for (int number = 0; number < set_count; ++number) run.sets.emplace_back(kernels, signal, number);
  MGL::Context::Finish();
  run.timing.upload = watch.lap();

  std::atomic<int> left = iterations - set_count;
  std::vector<std::future<void>> feeders;
  feeders.reserve(run.sets.size());
  for (FftSet<T>& set : run.sets) {
    feeders.push_back(std::async(std::launch::async, [&] { set.work(left, progress); }));
  }
  for (std::future<void>& feeder : feeders) feeder.get();
  run.timing.compute = watch.lap();

  run.failed = std::ranges::any_of(run.sets, &FftSet<T>::failed);
  run.timing.download = watch.lap();
  return run;
}

/// Replaces each row of `values` with its forward transform. Each device gets a share of the rows.
template <class T>
Timing transform_rows(const FftKernels& kernels, std::vector<T>& values) {
  const MGL::Array data(values);
  const MGL::LinearScatter rows(
      {.width = values.size() / row_values,
       .element_size = row_values * sizeof(T),
       .grid = [](std::size_t count, std::size_t /*height*/) { return over_rows(count); },
       .sizing = MGL::SIZE_BY_SPEED});
  Timing timing;
  Stopwatch watch;
  MGL::Scatter(kernels.arrive, MGL::in(data, rows)).Finish();
  timing.upload = watch.lap();

  const MGL::ScatterTask task = MGL::Scatter(kernels.forward, MGL::inout(data, rows));
  task.Finish();
  timing.compute = watch.lap();

  task.Gather();
  timing.download = watch.lap();
  return timing;
}

}  // namespace shoc
