#include "shoc-ports/common/flags.hpp"

#include <array>
#include <limits>
#include <stdexcept>
#include <vector>

#include "common/text.hpp"
#include "mgl-programs/common/command_line.hpp"
#include "mgl-programs/common/files.hpp"

namespace shoc {
namespace {

using app::CommandLine;

constexpr int most_counted = 1'000'000'000;  // of anything counted; sums of two still fit an int

// SHOC's four size classes.
constexpr std::array fft_mebibytes{1, 8, 96, 256};
constexpr std::array stencil_interior{512, 1024, 2048, 4096};

/// Takes as many numbers, between commas, as there are targets.
template <class T>
CommandLine::Take numbers_into(const std::vector<T*>& targets, T least, T most,
                               const char* expected) {
  return [=](const std::string& text) {
    const std::vector<std::string> words = app::split(text, ',');
    if (words.size() != targets.size()) throw std::invalid_argument(expected);
    for (std::size_t at = 0; at < words.size(); ++at) {
      const std::optional<T> value = vcl::text::to_number<T>(words[at]);
      if (!value || *value < least || *value > most) throw std::invalid_argument(expected);
      *targets[at] = *value;
    }
  };
}

void add_weights(CommandLine& line, Weights& weights) {
  constexpr double largest = std::numeric_limits<float>::max();
  line.option("--weights", "CENTER,CARDINAL,DIAGONAL",
              "Of a cell, its sides and its corners; 0.25,0.15,0.05 by default",
              numbers_into<double>({&weights.center, &weights.cardinal, &weights.diagonal},
                                   -largest, largest, "three numbers between commas"));
  const auto add_one = [&](const char* name, const char* help, double& weight) {
    line.option(name, "X", help, numbers_into<double>({&weight}, -largest, largest, "a number"));
    line.excludes(name, "--weights");
  };
  add_one("--weight-center", "The first weight alone", weights.center);
  add_one("--weight-cardinal", "The second", weights.cardinal);
  add_one("--weight-diagonal", "The third", weights.diagonal);
}

void add_common_flags(CommandLine& line, CommonFlags& flags, int fewest_iterations) {
  line.number("-s,--size", "SHOC's size class, from 1 to 4", flags.size_class, 1, 4);
  line.number("-n,--passes", "Timed passes (one with --input or --output)", flags.passes, 1,
              most_counted);
  line.number("-w,--warmupPasses", "Short passes before those, which build the kernels",
              flags.warmup_passes, 0, most_counted);
  line.number("--iterations,--num-iters", "Iterations in a pass", flags.iterations,
              fewest_iterations, most_counted);
  line.number("--seed", "Seed of the generated data", flags.seed, 0, most_counted);
  line.choice("--precision", {"single", "double", "both"},
              "Both by default; single with --input or --output",
              [&flags](std::size_t at) { flags.precision = static_cast<Precision>(at); });
  line.file("--input", "Raw float32 to use in place of generated data",
            [&flags](const std::string& name) { flags.input = name; });
  line.file("--output", "Where to write the result, as raw float32",
            [&flags](const std::string& name) { flags.output = name; });
  line.file("--shoc-kernel", "Run this copy of SHOC's kernel file in place of ours",
            [&flags](const std::string& name) { flags.shoc_kernel = app::read_source(name); });
  line.flag("--no-check", "Skip the comparison with the host", [&flags] { flags.check = false; });
  line.flag("--json", "Report in JSON", [&flags] { flags.json = true; });
  line.flag("-v,--verbose", "Describe the devices and each pass, on stderr",
            [&flags] { flags.verbose = true; });
  line.flag("-q,--quiet", "Show no progress", [&flags] { flags.quiet = true; });
  line.flag("-i,--infoDevices", "List the devices and end",
            [&flags] { flags.list_devices = true; });
}

void parse(CommandLine& line, CommonFlags& flags, int argc, const char* const* argv) {
  line.parse(argc, argv);
  if (flags.input.empty() && flags.output.empty()) return;
  if (!line.given("--passes")) flags.passes = 1;
  if (!line.given("--precision")) flags.precision = Precision::float32;
}

}  // namespace

FftFlags parse_fft_flags(int argc, const char* const* argv) {
  FftFlags flags{{.iterations = 16}};
  int mebibytes = 0;
  CommandLine line(
      "shoc-fft",
      "512-point complex transforms on all devices. Each iteration is a forward transform, an\n"
      "inverse and a check. With --input, the file's rows are transformed forward, once.",
      {"vcl run --local 2 -- shoc-fft --size 2",
       "shoc-fft --MB 256 --iterations 1000 --precision single --json",
       "shoc-fft --input signal.raw --output spectrum.raw"});
  add_common_flags(line, flags, 1);
  line.number("--MB", "The signal's size, in place of a size class", mebibytes, 1, 16'384);
  line.needs("--output", "--input");
  line.excludes("--input", "--MB");
  parse(line, flags, argc, argv);
  if (mebibytes == 0) mebibytes = fft_mebibytes.at(flags.size_class - 1);
  flags.bytes = static_cast<std::size_t>(mebibytes) << 20U;
  if (!flags.input.empty()) flags.iterations = 1;
  return flags;
}

StencilFlags parse_stencil_flags(int argc, const char* const* argv) {
  StencilFlags flags{{.iterations = 1000}};
  int inner_rows = 0;
  int inner_cols = 0;
  CommandLine line(
      "shoc-stencil2d",
      "A 9-point weighted stencil on all devices. The matrix's outermost ring stays fixed.",
      {"vcl run --local 2 -- shoc-stencil2d --size 2",
       "shoc-stencil2d --rows 8192 --cols 8192 --split blocks --halo 4 --json",
       "shoc-stencil2d --rows 512 --cols 512 --input plate.raw --output heated.raw"});
  add_common_flags(line, flags, 0);
  line.number("--rows", "Rows of the whole matrix, its ring included", flags.rows, 3, most_counted);
  line.number("--cols", "Columns, likewise", flags.cols, 3, most_counted);
  line.option(
      "--customSize", "ROWS,COLS", "SHOC's way to give the size, which leaves out the ring",
      numbers_into<int>({&inner_rows, &inner_cols}, 1, most_counted, "two positive whole numbers"));
  line.excludes("--customSize", "--rows");
  line.excludes("--customSize", "--cols");
  add_weights(line, flags.weights);
  line.choice("--split", {"stripes", "blocks"}, "The shape of the parts; stripes by default",
              [&flags](std::size_t at) { flags.split = static_cast<Split>(at); });
  line.number("--parts", "Parts; by default one for each device", flags.parts, 1, most_counted);
  line.number("--halo,--iters-per-exchange",
              "Keep a halo this wide, and exchange it once in as many steps", flags.halo, 1,
              most_counted);
  parse(line, flags, argc, argv);
  if (inner_rows == 0) inner_rows = inner_cols = stencil_interior.at(flags.size_class - 1);
  if (flags.rows == 0) flags.rows = inner_rows + 2;
  if (flags.cols == 0) flags.cols = inner_cols + 2;
  return flags;
}

}  // namespace shoc
