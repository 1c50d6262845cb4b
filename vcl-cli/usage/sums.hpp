#pragma once

#include <map>
#include <string>
#include <vector>

#include "vcl-wire/protocol/session_record.hpp"

namespace vcl::cli {

enum class Grouping : std::uint8_t { key, user, device, session };

struct UsageSum {
  std::uint64_t sessions = 0;
  double device_seconds = 0;
  double kernels = 0;
  std::uint64_t peak_memory = 0;  ///< the most that one session held on one device
  double bytes_received = 0;      ///< these two stay 0 for a device
  double bytes_sent = 0;
};

/// One line of `vcl usage`. `session` is the first that counted towards it.
struct UsageRow {
  std::string node;
  SessionRecord session;
  DeviceTotals device;  ///< only for Grouping::device
  UsageSum sum;
};

/// Adds sessions up. One that began before `since` counts by the part of its time that came after.
class UsageSums {
 public:
  UsageSums(Grouping grouping, WallTime since) : grouping_(grouping), since_(since) {}

  void add(const std::string& node, const SessionRecord& session);

  /// Sessions by their start, devices by their place, and the rest by their names.
  [[nodiscard]] std::vector<UsageRow> rows() &&;

 private:
  using Group = std::tuple<WallTime, std::string, std::uint64_t, std::string>;

  UsageSum& sum_for(const std::string& node, const SessionRecord& session,
                    const DeviceTotals& device);

  Grouping grouping_;
  WallTime since_;
  std::map<Group, UsageRow> rows_;
};

}  // namespace vcl::cli
