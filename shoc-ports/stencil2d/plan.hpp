// How a matrix is cut into tiles, and the kernel that steps them.
#pragma once

#include <algorithm>
#include <mgl/handlers.hpp>
#include <mgl/kernel.hpp>

#include "shoc-ports/common/flags.hpp"

namespace shoc {

struct StencilPlan {
  MGL::TiledScatter tiles;
  MGL::Kernel arrive;   ///< (tile): does nothing.
  MGL::Kernel stencil;  ///< (source, target, width, height, center, cardinal, diagonal)
  Weights weights;
  int parts = 0;            ///< At first. Asking `tiles` would keep MGL from repartitioning.
  bool can_repeat = false;  ///< Every step exchanges, and the devices hold all the tiles at once.

  /// How many of `steps` to enqueue as one task, from `step` on. The first go singly, so that MGL
  /// can size the parts by speed. The rest go in stretches, between which it can take checkpoints.
  [[nodiscard]] int turns_from(int step, int steps) const {
    constexpr int measured = 8;
    constexpr int longest = 2000;
    return can_repeat && step >= measured ? std::min(steps - step, longest) : 1;
  }
};

/// For elements of type T, which is float or double, on the current context's devices.
template <class T>
StencilPlan plan_stencil(const StencilFlags& flags);

}  // namespace shoc
