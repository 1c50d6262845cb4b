// The numbers in a CSV file, as people and spreadsheets write them. docs/programs.md has the rules.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace app {

/// What is not given is found from the file.
struct TableOptions {
  std::optional<char> delimiter{};
  std::optional<char> decimal{};
  std::optional<bool> header{};
  std::vector<std::string> columns{};  ///< Names, or numbers from 1.
  bool skip_bad_rows = false;
};

struct Table {
  static constexpr std::size_t most_bytes = std::size_t{2} << 30U;

  std::vector<std::string> names;  ///< Of the columns that were read.
  std::vector<double> values;      ///< Row by row.
  std::vector<std::size_t> lines;  ///< On which each row starts.
  std::vector<std::string> notes;  ///< What was left out, for the user.

  /// The file itself, for writing its rows again.
  std::string text;
  char delimiter = ',';
  std::vector<std::string> header;  ///< A cell for every column of the file.
};

/// Throws, with the line and the remedy, for a file that is wrong or could mean two things.
Table read_table(const std::filesystem::path& file, const TableOptions& options);

}  // namespace app
