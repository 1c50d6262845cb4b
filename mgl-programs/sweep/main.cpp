#include <fmt/format.h>
#include <unistd.h>
#include <mgl/array.hpp>
#include <mgl/sweep.hpp>

#include <cmath>
#include <filesystem>
#include <iterator>
#include <limits>

#include "common/text.hpp"
#include "mgl-programs/common/devices.hpp"
#include "mgl-programs/common/exit.hpp"
#include "mgl-programs/common/files.hpp"
#include "mgl-programs/common/progress.hpp"
#include "mgl-programs/formats/table_flags.hpp"
#include "mgl-programs/sweep/parameters.hpp"
#include "mgl-programs/sweep/reference.hpp"

namespace app {
namespace {

namespace fs = std::filesystem;

constexpr const char* own_name = "mgl-sweep";

struct SweepFlags {
  CommonFlags common{};
  fs::path source{};
  fs::path output{};
  std::vector<MGL::Sweep::Axis> axes{};
  std::vector<std::pair<std::string, fs::path>> data{};
  MGL::SweepKernel kernel{};
  TableOptions table{};
};

SweepFlags parse_flags(int argc, const char* const* argv) {
  SweepFlags flags;
  CommandLine line(
      own_name,
      "Runs an OpenCL kernel at every point of a grid of parameters, on all devices, and writes\n"
      "CSV. Parameters are matched by name, and the kernel's other global pointers are its "
      "outputs:\n"
      "  kernel void flight(float angle, float drag, global float* range) { *range = ...; }",
      {"mgl-sweep flight.cl -p angle=10:80:5 -p drag=0,0.01,0.1",
       "mgl-sweep model.cl --kernel fit -p rate=log:0.001:10:50 --data samples=lab.csv -o fits.csv",
       "mgl-sweep walk.cl -p seed=1:100 --items 4096 --size hits=1", "mgl-sweep --check"});
  line.operands("SOURCE", "The file of OpenCL C", false,
                [&](const std::string& name) { flags.source = name; });
  line.option("-p,--param", "NAME=VALUES",
              "A list 1,2,5, a range FIRST:LAST[:STEP], lin:FIRST:LAST:COUNT or "
              "log:FIRST:LAST:COUNT. The last parameter changes fastest",
              [&](const std::string& text) { flags.axes.push_back(parse_axis(text)); });
  line.output("Where to write the CSV; stdout by default", flags.output);
  line.option("-k,--kernel", "NAME", "Which kernel, if the file has several",
              [&](const std::string& name) { flags.kernel.name = name; });
  line.number("--items", "Work-items for each point", flags.kernel.items, 1, 1UL << 40U);
  line.number("--group", "Work-items in a work-group", flags.kernel.group, 1, 1UL << 20U);
  line.option("--size", "NAME=N", "An output's numbers at each point; by default --items",
              [&](const std::string& text) {
                constexpr const char* expected = "NAME=N, with a whole number";
                const auto [name, number] = parse_assignment(text, expected);
                const auto size = vcl::text::to_number<std::size_t>(number);
                if (!size) throw std::invalid_argument(expected);
                flags.kernel.sizes.emplace_back(name, *size);
              });
  line.option("--data", "NAME=FILE",
              "Gives a 'global const float*' the numbers of a CSV file, row by row, and defines "
              "NAME_rows and NAME_columns",
              [&](const std::string& text) {
                flags.data.emplace_back(parse_assignment(text, "NAME=FILE"));
              });
  line.option("--options", "TEXT", "For the compiler, as in --options=-DSTEPS=100",
              [&](const std::string& text) { flags.kernel.build_options += " " + text; });
  add_table_flags(line, flags.table);
  flags.common = line.parse_with_common_flags(argc, argv);
  return flags;
}

void protect(const fs::path& input, const fs::path& output) {
  std::error_code unknown;
  if (!fs::is_regular_file(input, unknown) || !fs::equivalent(input, output, unknown)) return;
  throw std::runtime_error(fmt::format("the output would overwrite the input {}", input.string()));
}

std::vector<float> floats_of(const Table& table, const fs::path& file) {
  for (std::size_t at = 0; at < table.values.size(); ++at) {
    if (std::abs(table.values[at]) <= std::numeric_limits<float>::max()) continue;
    throw std::runtime_error(fmt::format("{}: line {}: {} is too large for a float", file.string(),
                                         table.lines[at / table.names.size()], table.values[at]));
  }
  return {table.values.begin(), table.values.end()};
}

void add_data(SweepFlags& flags, const std::string& name, const fs::path& file) {
  protect(file, flags.output);
  Table table;
  try {
    table = read_table(file, flags.table);
  } catch (const std::runtime_error& error) {
    if (std::string_view(error.what()).starts_with("cannot read")) throw;
    throw std::runtime_error(fmt::format("{}: {}", file.string(), error.what()));
  }
  for (const std::string& note : table.notes) {
    if (!flags.common.quiet)
      fmt::print(stderr, "{}: {}\n", own_name,
                 vcl::text::printable(file.string() + ": " + note, "\t"));
  }
  const MGL::Array<float> numbers(floats_of(table, file));
  flags.kernel.fixed.emplace_back(name, in(numbers));
  flags.kernel.build_options += fmt::format(" -D{0}_rows={1} -D{0}_columns={2}", name,
                                            table.lines.size(), table.names.size());
}

// Drivers cut their options at spaces, even within quotes, so a folder that has one is entered.
void find_headers_beside(SweepFlags& flags) {
  std::string folder = flags.source.parent_path().string();
  if (folder.find_first_of(" \t\r\n\"'") != std::string::npos)
    fs::current_path(std::exchange(folder, ""));
  flags.kernel.build_options += " -I " + (folder.empty() ? "." : folder);
}

/// Writes the rows, and names the points that failed, each cause once in a row.
class RowWriter {
 public:
  RowWriter(Output& output, Progress& progress) : output_(output), progress_(progress) {}

  void write(const MGL::Sweep::Row& row) {
    if (row.index == 0) output_.write(fmt::format("{}\n", fmt::join(row.columns, ",")));
    line_.clear();
    for (const MGL::Sweep::Number& value : row.values) {
      std::visit([&](auto number) { fmt::format_to(std::back_inserter(line_), "{},", number); },
                 value);
    }
    if (row.error) report(row);
    line_.append(row.columns.size() - row.values.size(), ',').back() = '\n';
    output_.write(line_);
    progress_.advance();
  }

  [[nodiscard]] std::size_t failed() const { return failed_; }

 private:
  void report(const MGL::Sweep::Row& row) {
    ++failed_;
    if (std::exchange(last_error_, row.error->what()) == row.error->what()) return;
    progress_.say(fmt::format("{}: from the row {} {}", own_name, line_,
                              vcl::text::printable(last_error_, "\t\n")));
  }

  Output& output_;
  Progress& progress_;
  std::string line_;
  std::string last_error_;
  std::size_t failed_ = 0;
};

int run(int argc, const char* const* argv) {
  SweepFlags flags = parse_flags(argc, argv);
  if (flags.common.check) return check_sweep(own_name, flags.common);

  const MGL::Sweep sweep(std::move(flags.axes));
  protect(flags.source, flags.output);
  flags.kernel.source = read_source(flags.source);
  flags.kernel.task.device_type = flags.common.devices;
  for (const auto& [name, file] : flags.data) add_data(flags, name, file);
  Output output = flags.output.empty() ? Output() : Output(flags.output);

  open_devices(flags.common.devices);
  if (flags.kernel.source.find("include") != std::string::npos) find_headers_beside(flags);
  // Rows on the terminal are progress enough.
  const bool shown = !flags.common.quiet && (!flags.output.empty() || isatty(STDOUT_FILENO) == 0);
  Progress progress(own_name, static_cast<std::int64_t>(sweep.size()), shown);
  RowWriter writer(output, progress);
  sweep.Run(flags.kernel, [&](const MGL::Sweep::Row& row) { writer.write(row); });
  output.commit();
  if (writer.failed() == 0) return 0;
  progress.say(fmt::format("{}: {} of {} points failed, and have empty results", own_name,
                           writer.failed(), sweep.size()));
  return 1;
}

}  // namespace
}  // namespace app

int main(int argc, char** argv) {
  return app::guarded(app::own_name, [&] { return app::run(argc, argv); });
}
