#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "mgl-programs/common/batch.hpp"
#include "mgl-programs/common/check.hpp"
#include "mgl-programs/common/command_line.hpp"
#include "mgl-programs/common/devices.hpp"
#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/progress.hpp"
#include "mgl-programs/sobel/edges.hpp"

namespace app {
namespace {

constexpr const char* program = "mgl-sobel";

struct SobelFlags {
  double gain = 1;
  double threshold = -1;  ///< None, if it is negative.
  MGL::DeviceType devices = MGL::DEVICE_ANY;
};

void write_edges(const FileJob& job, const SobelFlags& flags) {
  Image image = read_png(job.input);
  const Shades shades = shades_of(image);
  image.samples = std::vector<std::uint16_t>();
  job.progress(0.4);
  const std::vector<std::uint32_t> strengths = find_edges(shades, flags.devices);
  job.progress(0.6);

  image.channels = 1;
  image.samples.reserve(strengths.size());
  for (const std::uint32_t strength : strengths) {
    double level = std::min(1.0, flags.gain * strength / full_edge);
    if (flags.threshold >= 0) level = strength != 0 && level >= flags.threshold ? 1 : 0;
    image.samples.push_back(std::lround(level * Image::full));
  }
  write_png(job.output, image);
}

// Noise, so that every pixel of a halo matters. Half of it is opaque, or alpha would often win.
std::optional<std::string> check_size(std::size_t width, std::size_t height,
                                      MGL::DeviceType devices) {
  std::mt19937 random(width);
  Shades shades{width, height, std::vector<Shades::Pixel>(width * height)};
  for (std::size_t at = 0; at < shades.pixels.size(); ++at) {
    const auto bits = static_cast<std::uint32_t>(random());
    const bool opaque = at % width < width / 2;
    shades.pixels[at] = {static_cast<std::uint16_t>(bits),
                         opaque ? Image::full : static_cast<std::uint16_t>(bits >> 16U)};
  }
  const std::vector<std::uint32_t> found = find_edges(shades, devices);
  const std::vector<std::uint32_t> expected = find_edges_on_host(shades);
  const auto [ours, theirs] = std::ranges::mismatch(found, expected);
  if (ours == found.end()) return std::nullopt;
  const std::size_t at = ours - found.begin();
  return fmt::format("pixel ({}, {}) of {} by {} is {}, and {} on the host", at % width, at / width,
                     width, height, *ours, *theirs);
}

int check(const CommonFlags& common) {
  constexpr std::array<std::array<std::size_t, 2>, 4> sizes{
      {{1, 1}, {67, 3}, {2, 301}, {1201, 1009}}};
  static_assert(sizes.back()[0] * sizes.back()[1] >= least_scattered);
  open_devices(common.devices);
  std::optional<std::string> fault;
  {
    Progress progress(program, sizes.size(), !common.quiet);
    for (const auto& [width, height] : sizes) {
      if (!fault) fault = check_size(width, height, common.devices);
      progress.advance();
    }
  }
  return report_check(program, fmt::format("{} images, one of them scattered", sizes.size()),
                      fault);
}

int run(int argc, const char* const* argv) {
  SobelFlags flags;
  Batch batch{.program = program, .extensions = {".png"}};
  CommandLine line(
      program,
      "Finds the edges in PNG images, on all devices, and writes them as grey images.\n"
      "A straight edge from black to white comes out white.",
      {"mgl-sobel photo.png -o outline.png", "mgl-sobel photos -o edges --gain 3",
       "mgl-sobel scan.png -o lines.png --threshold 0.2", "mgl-sobel --check"});
  line.operands("INPUT", "PNG images, or folders of them", true,
                [&](const std::string& name) { batch.inputs.emplace_back(name); });
  line.output("A folder, or a file for one input; edges by default", batch.output);
  line.number("--gain", "Brightens the edges by this factor", flags.gain, 0.001, 65535);
  line.number("--threshold", "Makes edges of at least this brightness white, and the rest black",
              flags.threshold, 0, 1);
  batch.common = line.parse_with_common_flags(argc, argv);
  if (batch.common.check) return check(batch.common);

  flags.devices = batch.common.devices;
  batch.default_folder = [](const auto& /*input*/) { return "edges"; };
  return run_batch(batch, [&](const FileJob& job) {
    write_edges(job, flags);
    return std::string();
  });
}

}  // namespace
}  // namespace app

int main(int argc, char** argv) {
  return app::guarded(app::program, [&] { return app::run(argc, argv); });
}
