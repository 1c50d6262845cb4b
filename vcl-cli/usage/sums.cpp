#include "vcl-cli/usage/sums.hpp"

#include <algorithm>

namespace vcl::cli {

UsageSum& UsageSums::sum_for(const std::string& node, const SessionRecord& session,
                             const DeviceTotals& device) {
  Group group{0, session.key, 0, ""};
  // Only the key is proven, so one key's user must not add to another's.
  if (grouping_ == Grouping::user) group = {0, session.user, 0, session.key};
  if (grouping_ == Grouping::device) group = {0, node, device.index, device.name};
  if (grouping_ == Grouping::session) group = {session.start, node, rows_.size(), ""};
  const auto [row, is_new] = rows_.try_emplace(std::move(group));
  if (is_new) row->second = {node, session, device};
  ++row->second.sum.sessions;
  return row->second.sum;
}

void UsageSums::add(const std::string& node, const SessionRecord& session) {
  const double part = session.start >= since_
                          ? 1
                          : static_cast<double>(session.end - since_) /
                                static_cast<double>(session.end - session.start);
  const auto add_device = [part](UsageSum& sum, const DeviceTotals& device) {
    sum.device_seconds += part * static_cast<double>(device.busy_time) / 1e9;
    sum.kernels += part * static_cast<double>(device.kernels);
    sum.peak_memory = std::max(sum.peak_memory, device.peak_memory);
  };
  if (grouping_ == Grouping::device) {
    for (const DeviceTotals& used : session.devices) add_device(sum_for(node, session, used), used);
    return;
  }
  UsageSum& sum = sum_for(node, session, {});
  for (const DeviceTotals& used : session.devices) add_device(sum, used);
  sum.bytes_received += part * static_cast<double>(session.bytes_received);
  sum.bytes_sent += part * static_cast<double>(session.bytes_sent);
}

std::vector<UsageRow> UsageSums::rows() && {
  std::vector<UsageRow> all;
  all.reserve(rows_.size());
  for (auto& [group, row] : rows_) all.push_back(std::move(row));
  return all;
}

}  // namespace vcl::cli
