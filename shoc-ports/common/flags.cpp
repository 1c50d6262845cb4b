#include "shoc-ports/common/flags.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <string_view>
#include <vector>

#include "mgl-programs/common/decimal.hpp"
#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"

namespace shoc {
namespace {

constexpr int most_counted = 1'000'000'000;  // of anything counted; sums of two still fit an int

// SHOC's four size classes.
constexpr std::array fft_mebibytes{1, 8, 96, 256};
constexpr std::array stencil_interior{512, 1024, 2048, 4096};

/// Adds an option whose value is as many numbers, between commas, as there are targets.
template <class T>
CLI::Option* add_numbers(CLI::App& app, const std::string& names, const std::vector<T*>& targets,
                         const std::string& expected, T least, T most, const std::string& help) {
  const auto store = [=](const std::string& text) {
    auto target = targets.begin();
    bool good = std::ranges::count(text, ',') + 1 == std::ssize(targets) && !text.empty();
    for (const auto word : std::views::split(text, ',')) {
      const std::optional<T> value = app::decimal<T>({word.begin(), word.end()});
      good = good && value && *value >= least && *value <= most;
      if (good) **target++ = *value;
    }
    if (!good) throw CLI::ValidationError(names, "expected " + expected + ", not '" + text + "'");
  };
  return app.add_option_function<std::string>(names, store, help);
}

CLI::Option* add_count(CLI::App& app, const std::string& names, int& target, int least, int most,
                       const std::string& help) {
  const std::string expected =
      "a whole number from " + std::to_string(least) + " to " + std::to_string(most);
  CLI::Option* option = add_numbers<int>(app, names, {&target}, expected, least, most, help);
  return option->type_name("N")->default_str(target > 0 ? std::to_string(target) : "");
}

CLI::Option* add_weights(CLI::App& app, const std::string& name,
                         const std::vector<double*>& targets, const std::string& help) {
  constexpr double largest = std::numeric_limits<float>::max();
  const char* expected = targets.size() == 1 ? "a number" : "three numbers between commas";
  return add_numbers(app, name, targets, expected, -largest, largest, help)->type_name("X");
}

/// Adds an option whose value is one of `words`, which are in the order of the enumeration.
template <class Enum>
void add_choice(CLI::App& app, const std::string& name, Enum& target,
                const std::vector<std::string>& words, const std::string& help) {
  const auto store = [&target, words](const std::string& word) {
    target = static_cast<Enum>(std::ranges::find(words, word) - words.begin());
  };
  app.add_option_function<std::string>(name, store, help)
      ->check(CLI::IsMember(words))
      ->type_name("")
      ->default_str(words[static_cast<std::size_t>(target)]);
}

void add_file(CLI::App& app, const std::string& name, const std::string& help,
              const std::function<void(const std::string&)>& use) {
  app.add_option_function<std::string>(name, use, help)
      ->check([](const std::string& file) { return file.empty() ? "the name is empty" : ""; })
      ->type_name("FILE");
}

void add_common_flags(CLI::App& app, CommonFlags& flags, int fewest_iterations) {
  app.set_version_flag("--version", app.get_name() + " " PROJECT_VERSION);
  add_count(app, "-s,--size", flags.size_class, 1, 4, "SHOC's size class, from 1 to 4");
  add_count(app, "-n,--passes", flags.passes, 1, most_counted, "Timed passes; 1 with --input");
  add_count(app, "-w,--warmupPasses", flags.warmup_passes, 0, most_counted,
            "Short passes before those, which build the kernels");
  add_count(app, "--iterations,--num-iters", flags.iterations, fewest_iterations, most_counted,
            "Iterations in a pass");
  add_count(app, "--seed", flags.seed, 0, most_counted, "Seed of the generated data");
  add_choice(app, "--precision", flags.precision, {"single", "double", "both"},
             "Single with --input or --output");
  add_file(app, "--input", "Raw float32 to use in place of generated data",
           [&flags](const std::string& file) { flags.input = file; });
  add_file(app, "--output", "Where to write the result, as raw float32",
           [&flags](const std::string& file) { flags.output = file; });
  add_file(app, "--shoc-kernel", "Run this copy of SHOC's kernel file in place of ours",
           [&flags](const std::string& file) { flags.shoc_kernel = app::read_source(file); });
  app.add_flag_callback(
      "--no-check", [&flags] { flags.check = false; }, "Skip the comparison with the host");
  app.add_flag("--json", flags.json, "Report in JSON");
  app.add_flag("-v,--verbose", flags.verbose, "Describe the devices and each pass, on stderr");
  app.add_flag("-q,--quiet", flags.quiet, "Show no progress");
  app.add_flag("-i,--infoDevices", flags.list_devices, "List the devices and end");
}

void parse(CLI::App& app, CommonFlags& flags, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    throw app::Exit{app.exit(error) == 0 ? 0 : app::cannot_run};
  }
  if (flags.input.empty() && flags.output.empty()) return;
  if (app.count("--passes") == 0) flags.passes = 1;
  if (app.count("--precision") == 0) flags.precision = Precision::float32;
}

}  // namespace

FftFlags parse_fft_flags(int argc, const char* const* argv) {
  FftFlags flags{{.iterations = 16}};
  int mebibytes = 0;
  CLI::App app(
      "512-point complex transforms on all devices. Each iteration is a forward transform, an\n"
      "inverse and a check. With --input, the file's rows are transformed forward, once.",
      "shoc-fft");
  app.footer(R"(Examples:
  vcl run --local 2 -- shoc-fft --size 2
  shoc-fft --MB 256 --iterations 1000 --precision single --json
  shoc-fft --input signal.raw --output spectrum.raw)");
  add_common_flags(app, flags, 1);
  add_count(app, "--MB", mebibytes, 1, 16'384, "The signal's size, in place of a size class");
  app.get_option("--output")->needs("--input");
  app.get_option("--input")->excludes("--MB");
  parse(app, flags, argc, argv);
  if (mebibytes == 0) mebibytes = fft_mebibytes.at(flags.size_class - 1);
  flags.bytes = static_cast<std::size_t>(mebibytes) << 20U;
  if (!flags.input.empty()) flags.iterations = 1;
  return flags;
}

StencilFlags parse_stencil_flags(int argc, const char* const* argv) {
  StencilFlags flags{{.iterations = 1000}};
  auto& [center, cardinal, diagonal] = flags.weights;
  int inner_rows = 0;
  int inner_cols = 0;
  CLI::App app(
      "A 9-point weighted stencil on all devices. The matrix's outermost ring stays fixed.",
      "shoc-stencil2d");
  app.footer(R"(Examples:
  vcl run --local 2 -- shoc-stencil2d --size 2
  shoc-stencil2d --rows 8192 --cols 8192 --split blocks --halo 4 --json
  shoc-stencil2d --rows 512 --cols 512 --input plate.raw --output heated.raw)");
  add_common_flags(app, flags, 0);
  add_count(app, "--rows", flags.rows, 3, most_counted,
            "Rows of the whole matrix, its ring included");
  add_count(app, "--cols", flags.cols, 3, most_counted, "Columns, likewise");
  add_numbers<int>(app, "--customSize", {&inner_rows, &inner_cols}, "two positive whole numbers", 1,
                   most_counted, "SHOC's way to give the size, which leaves out the ring")
      ->type_name("ROWS,COLS")
      ->excludes("--rows", "--cols");
  CLI::Option* all = add_weights(app, "--weights", {&center, &cardinal, &diagonal},
                                 "Of a cell, its sides and its corners; 0.25,0.15,0.05 by default");
  all->type_name("CENTER,CARDINAL,DIAGONAL");
  add_weights(app, "--weight-center", {&center}, "The first weight alone")->excludes(all);
  add_weights(app, "--weight-cardinal", {&cardinal}, "The second")->excludes(all);
  add_weights(app, "--weight-diagonal", {&diagonal}, "The third")->excludes(all);
  add_choice(app, "--split", flags.split, {"stripes", "blocks"}, "The shape of the parts");
  add_count(app, "--parts", flags.parts, 1, most_counted, "Parts; by default one for each device");
  add_count(app, "--halo,--iters-per-exchange", flags.halo, 1, most_counted,
            "Keep a halo this wide, and exchange it once in as many steps");
  parse(app, flags, argc, argv);
  if (inner_rows == 0) inner_rows = inner_cols = stencil_interior.at(flags.size_class - 1);
  if (flags.rows == 0) flags.rows = inner_rows + 2;
  if (flags.cols == 0) flags.cols = inner_cols + 2;
  return flags;
}

}  // namespace shoc
