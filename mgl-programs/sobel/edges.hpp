// The Sobel operator, on the devices and on the host.
#pragma once

#include <mgl/device.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "mgl-programs/formats/png.hpp"

namespace app {

/// What of an image can be seen. A shape on a transparent ground has its outline in `alpha`, and
/// the colour of a transparent pixel counts for nothing.
struct Shades {
  struct Pixel {
    std::uint16_t light;  ///< Luma times alpha.
    std::uint16_t alpha;
  };

  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<Pixel> pixels{};
};

Shades shades_of(const Image& image);

/// The strength of a straight edge from black to white.
constexpr std::uint32_t full_edge = 4 * Image::full;

/// From this many pixels on, an image is scattered over the devices.
constexpr std::size_t least_scattered = std::size_t{1} << 20U;

/// For each pixel the length of the gradient of light or of alpha, whichever is greater, rounded
/// down. Beyond the image its outermost pixels go on. Every device gives the same bits.
std::vector<std::uint32_t> find_edges(const Shades& shades, MGL::DeviceType devices);

/// The same, by the plainest means.
std::vector<std::uint32_t> find_edges_on_host(const Shades& shades);

}  // namespace app
