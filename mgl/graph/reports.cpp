#include "mgl/graph/reports.hpp"

#include <fmt/core.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <ostream>
#include <set>
#include <string>

#include "common/text.hpp"

namespace MGL::detail {
namespace {

using vcl::text::csv_field;

constexpr int csv_format = 1;

std::string dot_text(std::string text) {
  boost::replace_all(text, "\\", "\\\\");
  boost::replace_all(text, "\"", "\\\"");
  boost::replace_all(text, "&", "&amp;");
  boost::replace_all(text, "\n", "\\n");
  std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

std::string summary_of(const TaskProfile& task, std::span<const DeviceInfo> devices) {
  if (!task.error.empty()) return "failed";
  std::set<int> places;
  double seconds = 0;
  for (const Execution& execution : task.executions) {
    places.insert(execution.device);
    seconds += execution.end - execution.start;
  }
  std::string where = fmt::format("{} devices", places.size());
  if (places.size() == 1 && *places.begin() == Execution::host) {
    where = "the host";
  } else if (places.size() == 1) {
    const std::string& node = devices[static_cast<std::size_t>(*places.begin())].node;
    where = fmt::format("device {}{}{}", *places.begin(), node.empty() ? "" : " at ", node);
  }
  return fmt::format("{:.3f} ms on {}", seconds * 1e3, where);
}

}  // namespace

void write_csv(std::ostream& stream, std::span<const TaskProfile> tasks,
               std::span<const DeviceInfo> devices) {
  stream << "format,task,name,part,device,device_name,node,start,end,error\n";
  for (const TaskProfile& task : tasks) {
    const auto line = [&](const std::string& execution) {
      stream << fmt::format("{},{},{},{},{}\n", csv_format, task.id, csv_field(task.name),
                            execution, csv_field(task.error));
    };
    if (task.executions.empty()) line(",,,,,");
    for (const auto& [device, part, start, end] : task.executions) {
      const DeviceInfo info = device == Execution::host ? DeviceInfo{.name = "host"}
                                                        : devices[static_cast<std::size_t>(device)];
      line(fmt::format("{},{},{},{},{:.9f},{:.9f}", part, device, csv_field(info.name),
                       csv_field(info.node), start, end));
    }
  }
}

void write_graphviz(std::ostream& stream, std::span<const TaskProfile> tasks,
                    std::span<const DeviceInfo> devices) {
  stream << "digraph tasks {\n  node [shape=box];\n";
  std::set<std::uint64_t> drawn;
  for (const TaskProfile& task : tasks) {
    stream << fmt::format("  t{} [label=\"{}\"{}];\n", task.id,
                          dot_text(task.name + '\n' + summary_of(task, devices)),
                          task.error.empty() ? "" : ", color=red");
    drawn.insert(task.id);
    for (const std::uint64_t earlier : task.dependencies) {
      if (drawn.contains(earlier)) stream << fmt::format("  t{} -> t{};\n", earlier, task.id);
    }
  }
  stream << "}\n";
}

}  // namespace MGL::detail
