// PNG files. Every failure throws an error that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

namespace app {

/// Rows of pixels, each of `channels` samples from 0 to 65535: grey, or red, green, blue and alpha.
struct Image {
  static constexpr std::uint16_t full = 65535;
  static constexpr std::size_t most_pixels = std::size_t{1} << 28U;

  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t channels = 4;
  bool deep = false;  ///< Its file has 16 bits for a sample, and not 8 or fewer.
  std::vector<std::uint16_t> samples{};

  [[nodiscard]] std::size_t pixels() const { return width * height; }
};

/// Whether a regular file starts as a PNG does.
bool is_png(const std::filesystem::path& file);

/// Gives four channels, whatever the file's colour type, depth and interlace. Samples are as they
/// are stored: gamma and colour profiles are not applied.
Image read_png(const std::filesystem::path& file);

/// Leaves alpha out if every pixel is opaque. The file is either whole or as it was.
void write_png(const std::filesystem::path& file, const Image& image);

}  // namespace app
