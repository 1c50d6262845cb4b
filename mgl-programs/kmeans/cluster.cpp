#include "mgl-programs/kmeans/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mgl-programs/common/files.hpp"
#include "mgl-programs/formats/csv.hpp"
#include "mgl-programs/formats/png.hpp"
#include "mgl-programs/kmeans/seeding.hpp"

namespace app {
namespace {

constexpr std::size_t colours = 3;

Clustering cluster_points(const FileJob& job, const KmeansFlags& flags, const Points& points) {
  job.progress(0.1);
  Points centres = first_centres(points, flags.clusters, flags.seed);
  if (centres.size() < flags.clusters) {
    job.note(fmt::format("it has only {0} different values, and so {0} clusters", centres.size()));
  }
  LloydSettings settings = flags.lloyd;
  settings.on_iteration = [&](std::size_t done, const MGL::MapReduceReport& /*report*/) {
    // Most runs end long before their limit.
    job.progress(0.1 + (0.8 * std::sqrt(static_cast<double>(done) /
                                        static_cast<double>(settings.iterations))));
  };
  Clustering clustering = run_lloyd(points, std::move(centres), settings);
  if (!clustering.converged) {
    job.note(fmt::format("the centres still moved after {} iterations", clustering.iterations));
  }
  return clustering;
}

/// A cluster, in the input's own numbers.
struct Mean {
  std::size_t size = 0;
  std::vector<long double> values;
};

std::vector<Mean> means_of(const Clustering& clustering, const auto& value_at) {
  const std::size_t dimensions = clustering.centres.dimensions;
  std::vector<Mean> means(clustering.centres.size(), {0, std::vector<long double>(dimensions)});
  for (std::size_t point = 0; point < clustering.labels.size(); ++point) {
    Mean& mean = means.at(clustering.labels[point]);
    ++mean.size;
    for (std::size_t axis = 0; axis < dimensions; ++axis)
      mean.values[axis] += value_at(point, axis);
  }
  for (Mean& mean : means) {
    for (long double& value : mean.values) value /= std::max<std::size_t>(mean.size, 1);
  }
  return means;
}

// Each column is counted from its median, so that a float keeps the differences between times or
// map positions, even beside an outlier.
Points points_of(const Table& table, bool standardize) {
  const std::size_t dimensions = table.names.size();
  const std::size_t rows = table.lines.size();
  std::vector<long double> origins(dimensions);
  std::vector<long double> units(dimensions, 1);
  long double reach = 0;
  std::vector<double> column(rows);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    for (std::size_t row = 0; row < rows; ++row)
      column[row] = table.values[(row * dimensions) + axis];
    const auto middle = column.begin() + static_cast<std::ptrdiff_t>(rows / 2);
    std::ranges::nth_element(column, middle);
    origins[axis] = *middle;
    const auto [least, most] = std::ranges::minmax(column);
    if (standardize && least != most) {
      const long double mean = std::accumulate(column.begin(), column.end(), 0.0L) / rows;
      long double squares = 0;
      for (const double value : column) squares += (value - mean) * (value - mean);
      units[axis] = std::sqrt(squares / rows);
    }
    reach = std::max(reach, std::max(most - origins[axis], origins[axis] - least) / units[axis]);
  }
  Points points{dimensions, std::vector<float>(table.values.size())};
  for (std::size_t at = 0; reach != 0 && at < table.values.size(); ++at) {
    const std::size_t axis = at % dimensions;
    points.coordinates[at] =
        static_cast<float>((table.values[at] - origins[axis]) / units[axis] / reach);
  }
  return points;
}

/// The rows that were read, as the file has them, each with its cluster's number.
void write_rows(const std::filesystem::path& file, const Table& table,
                const std::vector<std::uint32_t>& labels, const std::vector<std::size_t>& numbers) {
  const char delimiter = table.delimiter == ' ' ? ',' : table.delimiter;
  Output output(file);
  const auto write = [&](const Row& row, const std::string& last) {
    std::string line;
    for (std::size_t column = 0; column < table.header.size(); ++column) {
      line += csv_cell(row[column], delimiter) + delimiter;
    }
    output.write(line + last + '\n');
  };
  write({0, table.header}, "cluster");
  std::size_t next = 0;
  for_each_row(table.text, table.delimiter, [&](const Row& row) {
    if (row.line == table.lines[next]) write(row, std::to_string(numbers[labels[next++]]));
    return next < labels.size();
  });
  output.commit();
}

}  // namespace

std::string cluster_table(const FileJob& job, const KmeansFlags& flags) {
  const Table table = read_table(job.input, flags.table);
  for (const std::string& note : table.notes) job.note(note);
  const Clustering clustering = cluster_points(job, flags, points_of(table, flags.standardize));
  const std::vector<Mean> means = means_of(clustering, [&](std::size_t row, std::size_t axis) {
    return table.values[(row * table.names.size()) + axis];
  });

  // Numbered in the order of their centres, so that the numbers do not depend on the seed.
  std::vector<std::size_t> order(means.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t at) { return means[at].size == 0; });
  std::ranges::sort(order, {}, [&](std::size_t at) -> const auto& { return means[at].values; });

  const std::string file = job.alone ? "" : csv_cell(job.input.string()) + ",";
  std::string text = job.alone ? "cluster,size" : "file,cluster,size";
  for (const std::string& name : table.names) text += "," + csv_cell(name);
  std::vector<std::size_t> numbers(means.size());
  for (std::size_t number = 0; number < order.size(); ++number) {
    const Mean& mean = means[order[number]];
    numbers[order[number]] = number;
    text += fmt::format("\n{}{},{}", file, number, mean.size);
    for (const long double value : mean.values)
      text += fmt::format(",{:.15g}", static_cast<double>(value));
  }
  if (!job.output.empty()) write_rows(job.output, table, clustering.labels, numbers);
  return text + '\n';
}

// A pixel that cannot be seen belongs to no cluster, and stays as it is.
void segment_image(const FileJob& job, const KmeansFlags& flags) {
  Image image = read_png(job.input);
  std::vector<std::uint32_t> visible;
  Points points{colours};
  for (std::size_t pixel = 0; pixel < image.pixels(); ++pixel) {
    if (image.samples[(4 * pixel) + colours] == 0) continue;
    visible.push_back(pixel);
    for (std::size_t axis = 0; axis < colours; ++axis) {
      points.coordinates.push_back(static_cast<float>(image.samples[(4 * pixel) + axis]) *
                                   0x1p-16F);
    }
  }
  if (!visible.empty()) {
    const auto sample = [&](std::size_t point, std::size_t axis) -> std::uint16_t& {
      return image.samples[(std::size_t{4} * visible[point]) + axis];
    };
    const Clustering clustering = cluster_points(job, flags, points);
    const std::vector<Mean> means = means_of(clustering, sample);
    for (std::size_t point = 0; point < visible.size(); ++point) {
      for (std::size_t axis = 0; axis < colours; ++axis) {
        sample(point, axis) =
            std::lround(static_cast<double>(means[clustering.labels[point]].values[axis]));
      }
    }
  }
  write_png(job.output, image);
}

}  // namespace app
