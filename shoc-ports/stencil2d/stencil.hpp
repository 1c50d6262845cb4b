// Stencil2D on MGL's scatter-gather tasks, after Figure 4 of the paper.
#pragma once

#include <mgl/mgl.hpp>

#include <utility>
#include <vector>

#include "mgl-programs/common/progress.hpp"
#include "shoc-ports/common/timing.hpp"
#include "shoc-ports/stencil2d/plan.hpp"

namespace shoc {

/// Applies the stencil to `matrix`, `steps` times. The parts stay on their devices throughout, and
/// only their boundaries travel. Nothing in the loop waits, so the host runs many steps ahead.
template <class T>
Timing run_stencil(const StencilPlan& plan, std::vector<T>& matrix, int steps,
                   app::Progress& progress) {
  std::vector<T> spare = matrix;  // the fixed ring must be in both
  MGL::Array source(matrix);
  MGL::Array target(spare);
  if (steps % 2 == 1) std::swap(source, target);  // so that the last step writes `matrix`

  Timing timing;
  Stopwatch watch;
  MGL::Scatter(plan.arrive, MGL::in(source, plan.tiles)).Finish();
  timing.upload = watch.lap();

  const auto [center, cardinal, diagonal] = plan.weights;
  for (int step = 0; step < steps; ++step) {
    const MGL::TiledScatter tiles = plan.tiles.AtStep(step);
    const MGL::ScatterTask task =
        MGL::Scatter(plan.stencil, MGL::in(source, tiles), MGL::overwrite(target, tiles),
                     tiles.Size(0), tiles.Size(1), center, cardinal, diagonal);
    progress.follow(task);
    if (step < steps - 1) {
      task.Exchange();
    } else {
      progress.catch_up();
      task.Finish();
      timing.compute = watch.lap();
      task.Gather();
      timing.download = watch.lap();
    }
    std::swap(source, target);
  }
  target.Discard();  // or the step before the last would be fetched too
  return timing;
}

}  // namespace shoc
