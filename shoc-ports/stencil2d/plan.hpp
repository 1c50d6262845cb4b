// How a matrix is cut into tiles, and the kernel that steps them.
#pragma once

#include <mgl/handlers.hpp>
#include <mgl/kernel.hpp>

#include "shoc-ports/common/flags.hpp"

namespace shoc {

struct StencilPlan {
  MGL::TiledScatter tiles;
  MGL::Kernel arrive;   ///< (tile): does nothing.
  MGL::Kernel stencil;  ///< (source, target, width, height, center, cardinal, diagonal)
  Weights weights;
  int parts = 0;  ///< At first. Asking `tiles` would keep MGL from repartitioning.
};

/// For elements of type T, which is float or double, on the current context's devices.
template <class T>
StencilPlan plan_stencil(const StencilFlags& flags);

}  // namespace shoc
