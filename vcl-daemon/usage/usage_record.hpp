#pragma once

#include <deque>
#include <map>
#include <optional>

#include "vcl-daemon/usage/usage_files.hpp"
#include "vcl-wire/protocol/orders.hpp"

namespace vcl::daemon {

/// The sessions that a node has served. What cannot be written waits in memory, so no failure of
/// the disk reaches the caller. For one thread.
class UsageRecord {
 public:
  /// From now on it is kept in `folder`, and goes on from what is there.
  void keep_in(const std::filesystem::path& folder, std::uint64_t size);

  /// The caller keeps the result up to date, until `end`.
  SessionRecord& begin(SessionRecord session);
  /// An ending that the session has already stands.
  void end(std::uint64_t client, const char* ending, std::string detail);

  /// Makes the running sessions' figures outlast a crash.
  void save();

  /// With a `key_id`, only that key's sessions. The running ones come with the last page.
  [[nodiscard]] UsagePage read(const order::ReadUsage& order,
                               const std::optional<std::string>& key_id) const;

 private:
  [[nodiscard]] std::vector<SessionRecord> unwritten() const;

  std::optional<UsageFiles> files_;
  std::map<std::uint64_t, SessionRecord> running_;  // by client
  std::deque<SessionRecord> ended_;                 // that no page has
  bool has_dropped_ = false;                        // some of those
  std::string failure_;                             // of the last write
};

}  // namespace vcl::daemon
