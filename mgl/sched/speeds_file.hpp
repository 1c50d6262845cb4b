// The file that keeps measurements from run to run. docs/scheduling.md has its format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace MGL::detail {

/// The hash that stands for a name in the file. It is the same in every release.
std::uint64_t digest_of(std::initializer_list<std::string_view> words);

/// What is known of kernels and links. Each entry has the time at which it was measured, in seconds
/// since 1970.
struct SavedSpeeds {
  struct Kernel {
    std::int64_t time = 0;
    std::uint64_t variants = 0;
    std::vector<double> points;  ///< Pairs of work-items and seconds.
  };
  struct Link {
    std::int64_t time = 0;
    double round_trip = 0;  ///< Either is zero if unknown.
    double bytes_per_second = 0;
  };

  /// Lines that make no sense are skipped.
  static SavedSpeeds parse(std::string_view lines);
  /// The lines after the header. If there are too many, the oldest are left out.
  [[nodiscard]] std::string print() const;

  std::map<std::pair<std::uint64_t, std::uint64_t>, Kernel> kernels;  ///< By kernel, then kind.
  std::map<std::uint64_t, Link> links;
};

/// No call throws or blocks for long: without the file MGL only has to learn again.
class SpeedsFile {
 public:
  /// `setting` is Options::speeds_file.
  explicit SpeedsFile(const std::string& setting);

  [[nodiscard]] SavedSpeeds load() const;
  /// Adds `update` to what the file holds now, which other runs may have written.
  void save(const SavedSpeeds& update) const;

 private:
  std::filesystem::path path_;  // empty if there is none
  bool named_ = false;          // by the user, so it may be some other file of theirs
};

}  // namespace MGL::detail
