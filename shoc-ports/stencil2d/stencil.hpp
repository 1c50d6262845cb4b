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
/// only their boundaries travel. Nothing in the loop waits, and the nodes run most steps by
/// themselves.
template <class T>
Timing run_stencil(const StencilPlan& plan, std::vector<T>& matrix, int steps,
                   app::Progress& progress) {
  std::vector<T> spare = matrix;  // the fixed ring must be in both
  MGL::Array source(matrix);
  MGL::Array target(spare);
  source.TrustHost();
  target.TrustHost();

  Timing timing;
  Stopwatch watch;
  MGL::Scatter(plan.arrive, MGL::in(source, plan.tiles)).Finish();
  timing.upload = watch.lap();

  const auto [center, cardinal, diagonal] = plan.weights;
  for (int step = 0, turns = 0; step < steps; step += turns) {
    const MGL::TiledScatter tiles = plan.tiles.AtStep(step);
    MGL::ScatterTask task(plan.stencil, {MGL::in(source, tiles), MGL::overwrite(target, tiles),
                                         tiles.Size(0), tiles.Size(1), center, cardinal, diagonal});
    turns = plan.turns_from(step, steps);
    if (turns > 1) task.Repeat({.turns = turns, .swap = {{source, target}}});
    progress.follow(MGL::Run(task), turns);
    if (step + turns < steps) task.Exchange();
    std::swap(source, target);
    std::swap(matrix, spare);
  }
  progress.catch_up();
  MGL::Context::Finish();
  timing.compute = watch.lap();
  source.Sync();
  timing.download = watch.lap();
  target.Discard();  // or it would be fetched too
  return timing;
}

}  // namespace shoc
