#include "vcl-daemon/usage/usage_record.hpp"

#include <algorithm>

#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {
namespace {

constexpr std::size_t most_sessions_in_memory = 4096;

/// The clock may have been set back since the session began.
void end_now(SessionRecord& session) { session.end = std::max(session.start, wall_time_now()); }

std::string summary_of(const SessionRecord& session) {
  std::uint64_t kernels = 0;
  std::uint64_t busy_time = 0;
  for (const DeviceTotals& device : session.devices) {
    kernels += device.kernels;
    busy_time += device.busy_time;
  }
  return fmt::format(
      "client {} has ended ({}) after {:.1f} s, with {} kernels in {:.2f} "
      "device-seconds: key {}, program {} of {} on {}",
      session.client, session.ending, static_cast<double>(session.end - session.start) / 1e3,
      kernels, static_cast<double>(busy_time) / 1e9, session.key, session.program, session.user,
      session.host);
}

}  // namespace

void UsageRecord::keep_in(const std::filesystem::path& folder, std::uint64_t size) {
  try {
    for (SessionRecord& session : files_.emplace(folder, size).left_running()) {
      if (session.ending == Ending::running) session.ending = Ending::interrupted;
      ended_.push_back(std::move(session));
    }
    save();
  } catch (const std::system_error& error) {
    files_.reset();
    failure_ = fmt::format("the usage record cannot be kept in {} ({}), so it ends with the daemon",
                           folder.native(), error.code().message());
    log::warn("{}; see the usage_folder setting", failure_);
  }
}

SessionRecord& UsageRecord::begin(SessionRecord session) {
  session.start = session.end = wall_time_now();
  const std::uint64_t client = session.client;
  return running_[client] = std::move(session);
}

void UsageRecord::end(std::uint64_t client, const char* ending, std::string detail) {
  SessionRecord& session = ended_.emplace_back(std::move(running_.extract(client).mapped()));
  end_now(session);
  if (session.ending == Ending::running) {
    session.ending = ending;
    session.detail = std::move(detail);
  }
  // A daemon with no files is one run's own, and shares that program's stderr.
  if (log::enabled(files_ ? log::Level::warn : log::Level::info)) log::line(summary_of(session));
  save();
  if (ended_.size() <= most_sessions_in_memory) return;
  ended_.pop_front();
  has_dropped_ = true;
}

void UsageRecord::save() {
  if (!files_) return;
  try {
    for (; !ended_.empty(); ended_.pop_front()) files_->append(ended_.front());
    files_->replace_running(unwritten());
    failure_.clear();
  } catch (const std::system_error& error) {
    const std::string failure =
        fmt::format("the usage record cannot be written in {} ({}), so it waits in memory",
                    files_->folder().native(), error.code().message());
    if (std::exchange(failure_, failure) != failure) log::error("{}", failure);
  }
}

std::vector<SessionRecord> UsageRecord::unwritten() const {
  std::vector<SessionRecord> sessions(ended_.begin(), ended_.end());
  for (const auto& [client, session] : running_) end_now(sessions.emplace_back(session));
  return sessions;
}

UsagePage UsageRecord::read(const order::ReadUsage& order,
                            const std::optional<std::string>& key_id) const {
  UsagePage page = files_ ? files_->read(order.page, order.since) : UsagePage{};
  if (page.next == 0) {
    std::ranges::move(unwritten(), std::back_inserter(page.sessions));
    if (!failure_.empty()) page.problems.push_back(failure_);
    if (has_dropped_) {
      page.problems.push_back(fmt::format(
          "it keeps only {} sessions in memory, and has dropped some", most_sessions_in_memory));
    }
  }
  std::erase_if(page.sessions, [&](const SessionRecord& session) {
    return session.end < order.since || (key_id && session.key_id != *key_id);
  });
  return page;
}

}  // namespace vcl::daemon
