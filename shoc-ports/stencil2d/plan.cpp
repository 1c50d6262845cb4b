#include "shoc-ports/stencil2d/plan.hpp"

#include <fmt/core.h>

#include <mgl/context.hpp>

#include <algorithm>
#include <bit>
#include <utility>

#include "shoc-ports/common/precision.hpp"
#include "shoc-ports/sources.hpp"

namespace shoc {
namespace {

// A work-group's share of the matrix, as SHOC has it by default.
constexpr std::size_t widest_group = 256;
constexpr std::size_t shoc_group_rows = 8;

std::size_t groups_over(std::size_t length, std::size_t span) { return (length + span - 1) / span; }

std::size_t widest_group_on_all_devices() {
  std::size_t span = widest_group;
  for (const MGL::DeviceInfo& device : MGL::Context::GetDevices()) {
    span = std::min<std::size_t>(span, device.max_work_group_size);
  }
  return span;
}

/// The widest work-group, a power of two, with which at most an eighth of a row is computed twice.
std::size_t span_for(std::size_t width, std::size_t limit) {
  std::size_t span = std::bit_floor(std::min(width, limit));
  while (groups_over(width, span) * span > width + width / 8) span /= 2;
  return span;
}

MGL::TiledScatter cut(const MGL::Tiling& tiling, Split split) {
  if (split == Split::stripes) return MGL::StripeScatter(tiling);
  return MGL::ImageScatter(tiling);
}

/// SHOC's kernel has its rows for each work-group compiled in, and every tile must have that many.
std::size_t shoc_rows_for(const MGL::TiledScatter& tiles) {
  for (int part = 0; part < tiles.GetNumSubTasks(); ++part) {
    if (tiles.GetTile(part).share_size[1] < shoc_group_rows) return 1;
  }
  return shoc_group_rows;
}

}  // namespace

template <class T>
StencilPlan plan_stencil(const StencilFlags& flags) {
  MGL::Tiling tiling{.width = static_cast<std::size_t>(flags.cols),
                     .height = static_cast<std::size_t>(flags.rows),
                     .element_size = sizeof(T),
                     .parts = flags.parts,
                     .halo = 1,
                     .border = 1,
                     .exchange_every = std::clamp(flags.iterations, 1, flags.halo)};
  const std::size_t limit = widest_group_on_all_devices();
  std::string source = stencil_cl;
  std::string options = build_options<T>();
  if (flags.shoc_kernel) {
    const std::size_t rows = shoc_rows_for(cut(tiling, flags.split));
    source = *flags.shoc_kernel + '\n' + shoc_adapter_cl;
    options += fmt::format(" -DLROWS={} -DMAX_SPAN={}", rows, limit);
    tiling.grid = [=](std::size_t width, std::size_t height) {
      const std::size_t span = span_for(width, limit);
      return MGL::Grid(groups_over(height, rows), span, groups_over(width, span)).Local(1, span, 1);
    };
  } else {
    tiling.grid = [=](std::size_t width, std::size_t height) {
      const std::size_t span = span_for(width, limit);
      return MGL::Grid(groups_over(width, span) * span, height).Local(span, 1);
    };
    if (flags.parts == 0) tiling.sizing = MGL::SIZE_BY_SPEED;
  }
  const int parts = cut(tiling, flags.split).GetNumSubTasks();
  const bool fits = std::cmp_less_equal(parts, MGL::Context::GetDevices().size());
  return {cut(tiling, flags.split),
          MGL::Kernel(helpers_cl, "arrive", build_options<T>()),
          MGL::Kernel(source, "stencil", options),
          flags.weights,
          parts,
          fits && tiling.exchange_every == 1};
}

template StencilPlan plan_stencil<float>(const StencilFlags&);
template StencilPlan plan_stencil<double>(const StencilFlags&);

}  // namespace shoc
