#include <fmt/core.h>

#include "mgl-programs/common/check.hpp"
#include "mgl-programs/common/command_line.hpp"
#include "mgl-programs/common/devices.hpp"
#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/progress.hpp"
#include "mgl-programs/formats/png.hpp"
#include "mgl-programs/formats/table_flags.hpp"
#include "mgl-programs/kmeans/cluster.hpp"
#include "mgl-programs/kmeans/reference.hpp"
#include "mgl-programs/kmeans/seeding.hpp"

namespace app {
namespace {

constexpr const char* program = "mgl-kmeans";

int check(const CommonFlags& common) {
  constexpr std::size_t clusters = 8;
  constexpr std::int64_t iterations = 6;
  open_devices(common.devices);
  const Points points = cloud_points(200'003, clusters);
  const Points centres = first_centres(points, clusters, 1);
  const Clustering found = [&] {
    Progress progress(program, iterations, !common.quiet);
    const auto advance = [&](std::size_t, const MGL::MapReduceReport&) { progress.advance(); };
    return run_lloyd(points, centres, {iterations, 0, common.devices, advance});
  }();
  return report_check(program,
                      fmt::format("{} points in {} clusters, {} iterations", points.size(),
                                  clusters, found.iterations),
                      compare_with_host(points, centres, found));
}

bool is_image(const std::filesystem::path& file) {
  return has_extension(file, ".png") || is_png(file);
}

int run(int argc, const char* const* argv) {
  KmeansFlags flags;
  Batch batch{.program = program, .extensions = {".png", ".csv", ".tsv"}};
  CommandLine line(
      program,
      "K-means on all devices. For a CSV file it prints the centres of the rows' "
      "clusters.\nFor a PNG image it writes one with a colour for each cluster.",
      {"mgl-kmeans -k 3 points.csv", "mgl-kmeans -k 3 --columns x,y points.csv -o labelled.csv",
       "mgl-kmeans -k 6 photos -o segments", "mgl-kmeans --check"});
  line.operands("INPUT", "CSV files, PNG images, or folders of them", true,
                [&](const std::string& name) { batch.inputs.emplace_back(name); });
  line.number("-k,--clusters", "How many clusters", flags.clusters, 1, 4096);
  line.output(
      "A folder, or a file for one input; for images, segments by default. It gets a CSV "
      "file's rows with their clusters",
      batch.output);
  line.number("--iterations", "The most iterations", flags.lloyd.iterations, 1, 1'000'000);
  line.number("--tolerance", "End when no centre moves by more than this share of the least gap",
              flags.lloyd.tolerance, 0, 1);
  line.number("--seed", "For the choice of the first centres", flags.seed, 0, 1'000'000'000);
  line.flag("--standardize", "Measure each CSV column in its standard deviations",
            [&] { flags.standardize = true; });
  add_table_flags(line, flags.table);
  batch.common = line.parse_with_common_flags(argc, argv);
  if (batch.common.check) return check(batch.common);

  flags.lloyd.devices = batch.common.devices;
  batch.default_folder = [](const auto& input) { return is_image(input) ? "segments" : ""; };
  return run_batch(batch, [&](const FileJob& job) {
    if (!is_image(job.input)) return cluster_table(job, flags);
    segment_image(job, flags);
    return std::string();
  });
}

}  // namespace
}  // namespace app

int main(int argc, char** argv) {
  return app::guarded(app::program, [&] { return app::run(argc, argv); });
}
