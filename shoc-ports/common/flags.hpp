// The command lines of both ports.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace shoc {

enum class Precision : std::uint8_t { float32, float64, both };

struct CommonFlags {
  int size_class = 1;
  int passes = 10;
  int warmup_passes = 1;
  int iterations = 0;
  int seed = 1;
  Precision precision = Precision::both;
  bool check = true;
  bool json = false;
  bool verbose = false;
  bool quiet = false;
  bool list_devices = false;
  std::filesystem::path input;
  std::filesystem::path output;
  std::optional<std::string> shoc_kernel;  ///< The file's text.
};

struct FftFlags : CommonFlags {
  std::size_t bytes = 0;  ///< Of the generated signal.
};

struct Weights {
  double center = 0.25;
  double cardinal = 0.15;
  double diagonal = 0.05;
};

enum class Split : std::uint8_t { stripes, blocks };

struct StencilFlags : CommonFlags {
  int rows = 0;  ///< The fixed ring included, as for `cols`.
  int cols = 0;
  Weights weights;
  Split split = Split::stripes;
  int parts = 0;  ///< 0 to leave it to the devices.
  int halo = 1;   ///< Its width, and so the steps between exchanges.
};

/// Both throw app::Exit when the program is to end.
FftFlags parse_fft_flags(int argc, const char* const* argv);
StencilFlags parse_stencil_flags(int argc, const char* const* argv);

}  // namespace shoc
