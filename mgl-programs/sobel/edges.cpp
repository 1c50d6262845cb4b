#include "mgl-programs/sobel/edges.hpp"

#include <mgl/handlers.hpp>
#include <mgl/run.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace app {
namespace {

// It treats a stripe as a whole image. What it then gets wrong, in the halo, is not kept.
constexpr const char* sobel_source = R"(
kernel void sobel(global const ushort2* pixels, global uint* edges, int width, int height) {
  const int x = get_global_id(0), y = get_global_id(1);
  if (x >= width) return;
  const int left = max(x - 1, 0), right = min(x + 1, width - 1);
  global const ushort2* above = pixels + max(y - 1, 0) * width;
  global const ushort2* level = pixels + y * width;
  global const ushort2* below = pixels + min(y + 1, height - 1) * width;
#define AT(row, column) ((long2)(row[column].x, row[column].y))
  const long2 falling = AT(below, right) - AT(above, left);
  const long2 rising = AT(above, right) - AT(below, left);
  const long2 across = falling + rising + 2 * (AT(level, right) - AT(level, left));
  const long2 down = falling - rising + 2 * (AT(below, x) - AT(above, x));
  const long2 squares = across * across + down * down;
  const long square = max(squares.x, squares.y);

  // Devices round a square root differently, by less than one.
  long root = sqrt((float)square);
  root -= root * root > square;
  root += (root + 1) * (root + 1) <= square;
  edges[y * width + x] = root;
}
)";

// One work-group size for all images, since some drivers recompile a kernel for each.
MGL::Grid grid_over(std::size_t width, std::size_t height) {
  constexpr std::size_t group = 64;
  return MGL::Grid((width + group - 1) / group * group, height).Local(group, 1);
}

double gradient_at(const Shades& shades, std::ptrdiff_t x, std::ptrdiff_t y,
                   std::uint16_t Shades::Pixel::* channel) {
  const auto width = static_cast<std::ptrdiff_t>(shades.width);
  const auto height = static_cast<std::ptrdiff_t>(shades.height);
  double across = 0;
  double down = 0;
  for (std::ptrdiff_t j = -1; j <= 1; ++j) {
    for (std::ptrdiff_t i = -1; i <= 1; ++i) {
      const auto at =
          (std::clamp(y + j, 0L, height - 1) * width) + std::clamp(x + i, 0L, width - 1);
      const double value = shades.pixels[at].*channel;
      across += value * static_cast<double>(i * (2 - std::abs(j)));
      down += value * static_cast<double>(j * (2 - std::abs(i)));
    }
  }
  return std::sqrt((across * across) + (down * down));
}

}  // namespace

Shades shades_of(const Image& image) {
  constexpr std::array<std::uint64_t, 3> luma{2126, 7152, 722};  // BT.709's, in ten-thousandths
  constexpr std::uint64_t whole = std::uint64_t{10000} * Image::full;
  Shades shades{image.width, image.height, std::vector<Shades::Pixel>(image.pixels())};
  for (std::size_t at = 0; at < image.pixels(); ++at) {
    const std::uint16_t* rgba = &image.samples[4 * at];
    const std::uint64_t light =
        ((luma[0] * rgba[0]) + (luma[1] * rgba[1]) + (luma[2] * rgba[2])) * rgba[3];
    shades.pixels[at] = {static_cast<std::uint16_t>((light + (whole / 2)) / whole), rgba[3]};
  }
  return shades;
}

std::vector<std::uint32_t> find_edges(const Shades& shades, MGL::DeviceType devices) {
  const MGL::Kernel sobel(sobel_source, "sobel");
  const MGL::Array pixels(shades.pixels);
  const MGL::Array<std::uint32_t> edges(pixels.size());
  if (pixels.size() < least_scattered) {
    MGL::Run({.device_type = devices}, sobel, grid_over(shades.width, shades.height), in(pixels),
             overwrite(edges), shades.width, shades.height);
  } else {
    static_assert(sizeof(Shades::Pixel) == sizeof(std::uint32_t), "one handler cuts both");
    const MGL::StripeScatter stripes({.width = shades.width,
                                      .height = shades.height,
                                      .element_size = sizeof(std::uint32_t),
                                      .halo = 1,
                                      .grid = grid_over,
                                      .sizing = MGL::SIZE_BY_SPEED});
    MGL::Scatter({.device_type = devices}, sobel, in(pixels, stripes), overwrite(edges, stripes),
                 stripes.Size(0), stripes.Size(1));
  }
  return edges.Read();
}

std::vector<std::uint32_t> find_edges_on_host(const Shades& shades) {
  std::vector<std::uint32_t> strengths(shades.pixels.size());
  for (std::size_t at = 0; at < strengths.size(); ++at) {
    const auto x = static_cast<std::ptrdiff_t>(at % shades.width);
    const auto y = static_cast<std::ptrdiff_t>(at / shades.width);
    strengths[at] =
        static_cast<std::uint32_t>(std::max(gradient_at(shades, x, y, &Shades::Pixel::light),
                                            gradient_at(shades, x, y, &Shades::Pixel::alpha)));
  }
  return strengths;
}

}  // namespace app
