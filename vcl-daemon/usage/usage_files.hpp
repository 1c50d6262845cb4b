#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <vector>

#include "common/descriptor.hpp"
#include "vcl-wire/protocol/session_record.hpp"

namespace vcl::daemon {

/// One daemon's usage record on disk: numbered *pages* of sessions that have ended, and one file of
/// those that run. A page is only appended to, and that file only replaced, so a crash can tear no
/// more than one line. Failures to write throw std::system_error.
class UsageFiles {
 public:
  /// Takes `folder`, or a subfolder if another daemon has that. The pages stay within `size` bytes.
  UsageFiles(const std::filesystem::path& folder, std::uint64_t size);
  /// Removes the folder if it is empty.
  ~UsageFiles();
  UsageFiles(const UsageFiles&) = delete;
  UsageFiles& operator=(const UsageFiles&) = delete;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Drops the oldest pages to make room. If it throws, it has added nothing.
  void append(const SessionRecord& session);
  void replace_running(std::span<const SessionRecord> sessions) const;

  /// Those that the last daemon was running, and that no page has.
  [[nodiscard]] std::vector<SessionRecord> left_running() const;

  /// The first page from `number` on that may have sessions which ended at `since` or later.
  [[nodiscard]] UsagePage read(std::uint64_t number, WallTime since) const;

 private:
  [[nodiscard]] std::filesystem::path page_path(std::uint64_t number) const;

  std::filesystem::path folder_;
  Descriptor lock_;
  const std::uint64_t size_;
  std::map<std::uint64_t, std::uint64_t> pages_;  // their sizes, by number
};

}  // namespace vcl::daemon
