// `vcl usage`: reading the nodes' records, and the three forms of their sums.
#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "common/text.hpp"
#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-cli/survey.hpp"
#include "vcl-cli/table.hpp"
#include "vcl-cli/usage/sums.hpp"
#include "vcl-cli/usage/times.hpp"
#include "vcl-wire/auth/dial_nodes.hpp"
#include "vcl-wire/config/codecs.hpp"

namespace vcl::cli {
namespace {

using Fields = nlohmann::ordered_json;

struct Gathered {
  std::vector<std::string> problems;  ///< each names its node
  bool is_complete = true;            ///< every node has answered to the end
};

/// Reads all the nodes' pages, one from each at a time.
Gathered gather_usage(const std::vector<Endpoint>& nodes, WallTime since, UsageSums& sums) {
  const Key key = load_key_file(settings().key_file);
  std::vector<NodeReply> replies =
      dial_nodes(nodes, order_call({}, key, order::ReadUsage{since}), settings().connect_timeout);
  // A daemon that is listed under two names counts once.
  std::set<DaemonId> daemons;
  std::erase_if(replies, [&](const NodeReply& reply) {
    return reply.dialed.error.empty() && !daemons.insert(reply.dialed.welcome.daemon()).second;
  });

  Gathered gathered;
  while (!replies.empty()) {
    std::vector<Call> calls;
    for (auto& [address, dialed] : replies) {
      const std::string node = to_string(address);
      UsagePage& page = dialed.receipt.usage;
      if (!dialed.error.empty()) page = {.problems = {dialed.error}};
      gathered.is_complete = gathered.is_complete && dialed.error.empty();
      for (const std::string& problem : page.problems) {
        gathered.problems.push_back(fmt::format("node {}: {}", node, problem));
      }
      for (const SessionRecord& session : page.sessions) sums.add(node, session);
      if (page.next != 0)
        calls.push_back(order_call(address, key, order::ReadUsage{since, page.next}));
    }
    replies.clear();
    for (Dialed& dialed : dial(calls, settings().connect_timeout)) {
      replies.push_back({calls[replies.size()].ticket.address, std::move(dialed)});
    }
  }
  return gathered;
}

/// The members of a row in JSON, which are also the columns in CSV.
Fields fields_of(const UsageRow& row, Grouping grouping) {
  const SessionRecord& session = row.session;
  Fields fields;
  if (grouping == Grouping::key) fields = {{"key", session.key}};
  if (grouping == Grouping::user) fields = {{"user", session.user}, {"key", session.key}};
  if (grouping == Grouping::device) {
    fields = {{"node", row.node}, {"device", row.device.index}, {"name", row.device.name}};
  }
  if (grouping == Grouping::session) {
    fields = {
        {"node", row.node},         {"client", session.client},       {"key", session.key},
        {"user", session.user},     {"host", session.host},           {"program", session.program},
        {"pid", session.pid},       {"start", in_utc(session.start)}, {"end", in_utc(session.end)},
        {"ending", session.ending}, {"detail", session.detail}};
  } else {
    fields["sessions"] = row.sum.sessions;
  }
  fields["device_seconds"] = std::round(row.sum.device_seconds * 1e6) / 1e6;
  fields["kernels"] = std::llround(row.sum.kernels);
  fields["peak_memory"] = row.sum.peak_memory;
  if (grouping != Grouping::device) {
    fields["bytes_received"] = std::llround(row.sum.bytes_received);
    fields["bytes_sent"] = std::llround(row.sum.bytes_sent);
  }
  return fields;
}

std::vector<std::string> column_names(Grouping grouping) {
  std::vector<std::string> names;
  const Fields fields = fields_of({}, grouping);
  for (const auto& field : fields.items()) names.push_back(field.key());
  return names;
}

std::string usage_csv(const std::vector<UsageRow>& rows, Grouping grouping) {
  const auto cell = [](const Fields& value) {
    if (value.is_number_float()) return fmt::format("{:.6f}", value.get<double>());
    return value.is_string() ? text::csv_field(text::printable(value.get<std::string>()))
                             : value.dump();
  };
  std::string lines = text::join(column_names(grouping), ",") + '\n';
  for (const UsageRow& row : rows) lines += text::join(fields_of(row, grouping), ",", cell) + '\n';
  return lines;
}

std::string usage_table(const std::vector<UsageRow>& rows, Grouping grouping) {
  std::vector<std::string> columns = column_names(grouping);
  std::erase_if(columns,
                [](auto& name) { return name == "host" || name == "pid" || name == "detail"; });
  Table table(1);
  for (const std::string& name : columns) table.front().push_back(text::upper(name));
  for (const UsageRow& row : rows) {
    const Fields fields = fields_of(row, grouping);
    const auto cell = [&](const std::string& name) {
      const Fields& value = fields[name];
      if (name == "start") return in_local_time(row.session.start);
      if (name == "end") return in_local_time(row.session.end);
      if (name == "peak_memory" || name.starts_with("bytes_")) return size_in_words(value);
      if (value.is_number_float()) return fmt::format("{:.2f}", value.get<double>());
      return value.is_string() ? value.get<std::string>() : value.dump();
    };
    std::ranges::transform(columns, std::back_inserter(table.emplace_back()), cell);
  }
  return rows.empty() ? "no sessions\n" : lay_out(table);
}

}  // namespace

int show_usage(const std::vector<std::string>& nodes, const UsageRequest& request) {
  const codec::Choice<Grouping> groupings{{"key", Grouping::key},
                                          {"user", Grouping::user},
                                          {"device", Grouping::device},
                                          {"session", Grouping::session}};
  const Grouping grouping = groupings.read(request.by);
  UsageSums sums(grouping, request.since);
  const Gathered gathered = gather_usage(chosen_nodes(nodes, settings()), request.since, sums);
  const std::vector<UsageRow> rows = std::move(sums).rows();

  for (const std::string& problem : gathered.problems) log::line(problem);
  if (request.json) {
    Fields whole{{"version", 1},
                 {"by", groupings.show(grouping)},
                 {"since", request.since == 0 ? Fields() : Fields(in_utc(request.since))},
                 {"problems", gathered.problems},
                 {"rows", Fields::array()}};
    for (const UsageRow& row : rows) whole["rows"].push_back(fields_of(row, grouping));
    write_out(whole.dump(2, ' ', true, Fields::error_handler_t::replace) + '\n');
  } else {
    write_out(request.csv ? usage_csv(rows, grouping) : usage_table(rows, grouping));
  }
  return gathered.is_complete ? 0 : 1;
}

}  // namespace vcl::cli
