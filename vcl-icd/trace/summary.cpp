#include "vcl-icd/trace/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace vcl::trace {
namespace {

constexpr std::size_t calls_shown = 5;
constexpr std::size_t ways_shown = 8;  // of each kernel

std::string time_text(std::uint64_t nanoseconds) {
  const auto time = static_cast<double>(nanoseconds);
  return time >= 1e9 ? fmt::format("{:.2f} s", time / 1e9) : fmt::format("{:.2f} ms", time / 1e6);
}

std::string_view site_text(const std::string& node) {
  return node.empty() ? std::string_view("client") : node;
}

}  // namespace

std::string size_text(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  if (bytes < 1024) return fmt::format("{} B", bytes);
  for (const char* unit : {"KiB", "MiB"}) {
    size /= 1024;
    if (size < 1024) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} GiB", size / 1024);
}

void Summary::add_call(const char* name, std::uint64_t waited) {
  if (waited == 0) return;
  Waits& waits = calls_[name];
  waits = {waits.count + 1, waits.total + waited, std::max(waits.longest, waited)};
}

void Summary::add(const Span& span) {
  if (span.kind == Span::Kind::migration) {
    migrations_.push_back(fmt::format("  {:>10}  {}", time_text(span.end - span.start), span.name));
    return;
  }
  if (span.kind == Span::Kind::transfer) {
    links_[{span.track, span.node}] += span.failed ? 0 : span.bytes;
    return;
  }
  // Spans come nearly in the order of their starts, so this counts the time of several queues once.
  Use& use = devices_[{span.node, span.track}];
  const std::uint64_t start = std::max(span.start, use.until);
  use.until = std::max(use.until, span.end);
  use.busy += use.until - std::min(start, use.until);
  ++use.commands;
}

void Summary::add(const Sharing& launch) {
  auto& ways = kernels_[launch.kernel];
  const bool has_room = ways.size() < ways_shown || ways.contains(launch.how);
  Launches& all = ways[has_room ? launch.how : "in yet other ways"];
  all = {all.count + 1, all.from_client + launch.from_client,
         all.between_nodes + launch.between_nodes};
}

void Summary::add_kernel_lines(std::vector<std::string>& lines) const {
  if (!kernels_.empty()) lines.emplace_back("kernels of the merged device:");
  for (const auto& [name, ways] : kernels_) {
    for (const auto& [how, launches] : ways) {
      lines.push_back(
          fmt::format("  {}: {} launch{} {}; moved {} from the client, {} between nodes", name,
                      launches.count, launches.count == 1 ? "" : "es", how,
                      size_text(launches.from_client), size_text(launches.between_nodes)));
    }
  }
}

std::vector<std::string> Summary::lines(std::uint64_t duration) const {
  std::vector<std::string> lines{"profile of " + time_text(duration), "devices, busy:"};
  for (const auto& [device, use] : devices_) {
    lines.push_back(fmt::format("  {:5.1f}%  {:>10}  {:>8} commands  {}, {}",
                                100 * static_cast<double>(use.busy) / static_cast<double>(duration),
                                time_text(use.busy), use.commands, device.first, device.second));
  }
  if (devices_.empty()) lines.emplace_back("  none was used");

  lines.emplace_back("links, bytes of buffers:");
  for (const auto& [ends, bytes] : links_) {
    lines.push_back(fmt::format("  {:>10}  {} -> {}", size_text(bytes), site_text(ends.first),
                                site_text(ends.second)));
  }
  if (links_.empty()) lines.emplace_back("  none");

  if (!round_trips_.empty()) lines.emplace_back("round trips that the program waited for:");
  for (const auto& [node, count] : round_trips_)
    lines.push_back(fmt::format("  {:>10}  {}", count, node));

  add_kernel_lines(lines);
  if (!migrations_.empty()) lines.emplace_back("moves and recoveries:");
  lines.insert(lines.end(), migrations_.begin(), migrations_.end());
  lines.emplace_back("calls that waited longest:");
  std::vector<std::pair<const char*, Waits>> calls(calls_.begin(), calls_.end());
  std::ranges::sort(calls, std::greater(), [](const auto& call) { return call.second.total; });
  calls.resize(std::min(calls.size(), calls_shown));
  for (const auto& [name, waits] : calls) {
    lines.push_back(fmt::format("  {:>10}  {}, {} times, at most {}", time_text(waits.total), name,
                                waits.count, time_text(waits.longest)));
  }
  if (calls.empty()) lines.emplace_back("  none");
  return lines;
}

}  // namespace vcl::trace
