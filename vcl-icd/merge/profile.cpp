#include "vcl-icd/merge/profile.hpp"

#include "common/text.hpp"
#include "vcl-icd/merge/helper_kernels.hpp"
#include "vcl-icd/trace/summary.hpp"

namespace vcl::merge {
namespace {

std::string describe_windows(const Member& member, const LaunchRequest& request,
                             const Windows& windows) {
  const std::uint32_t parameter = parameters_of_objects(request)[*windows.misfit];
  const std::string& name =
      request.executable->built.kernels[request.launch.kernel].parameters[parameter].name;
  const std::uint64_t size = windows.held[*windows.misfit].size();
  const icd::PhysicalDevice& device = *member.physical;
  const std::string limit =
      size > device.largest_allocation
          ? "allows " + trace::size_text(device.largest_allocation) + " in one piece"
          : fmt::format("has {} for the {} of all its arguments", trace::size_text(device.capacity),
                        trace::size_text(windows.total));
  return fmt::format("needs {} of argument {} '{}', and node {} {}", trace::size_text(size),
                     parameter, name, member.device->node().name, limit);
}

}  // namespace

std::string describe_split(const Division& division, const analysis::KernelSummary& kernel) {
  constexpr std::size_t most_shown = 8;
  const auto all = static_cast<double>(division.shares.back().units.end);
  const auto percent = [&](const Share& share) {
    return fmt::format("{:.0f}%", 100 * static_cast<double>(share.units.size()) / all);
  };
  const auto [least, most] = std::ranges::minmax(
      division.shares, {}, [](const Share& share) { return share.units.size(); });
  std::string text = fmt::format(
      "split along dimension {} into {} parts ({})", division.dimension, division.shares.size(),
      division.shares.size() <= most_shown ? text::join(division.shares, ", ", percent)
                                           : percent(least) + " to " + percent(most));
  for (const analysis::Contention& contention : division.split.contentions) {
    const std::string& name = kernel.parameters[contention.parameter].name;
    text +=
        contention.effect == analysis::Effect::write
            ? fmt::format(", writes to '{}' merged", name)
            : fmt::format(", atomic {} on '{}' combined", operation_name(contention.effect), name);
  }
  return text;
}

void profile_launch(const std::string& kernel, std::string how,
                    const std::vector<icd::Crossing>& crossings) {
  trace::Sharing launch{kernel, std::move(how)};
  for (const auto& [sender, receiver, bytes] : crossings) {
    if (receiver->site == SiteId::client) continue;
    (sender->site == SiteId::client ? launch.from_client : launch.between_nodes) += bytes;
  }
  trace::record(launch);
}

std::string describe_misfit(const MergedContext& merged, const LaunchRequest& request,
                            const Parts& parts) {
  const std::size_t part = parts.misfit().value();
  const std::vector<Share>& shares = parts.division().shares;
  return (shares.size() > 1 ? fmt::format("one of its {} parts ", shares.size()) : "it ") +
         describe_windows(merged.members[shares[part].member], request, parts.windows(part));
}

void throw_misfit(const std::string& kernel, const std::string& misfit,
                  std::string_view why_whole) {
  std::string text = fmt::format("kernel {} does not fit the merged device: {}", kernel, misfit);
  if (!why_whole.empty()) text += fmt::format(". It cannot be split, as {}", why_whole);
  log::error("{}", text);
  throw ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE, text);
}

void require_fit(const MergedContext& merged, const LaunchRequest& request,
                 std::string_view why_whole) {
  std::vector<Range> spans;
  std::ranges::transform(request.footprint.objects, std::back_inserter(spans),
                         &Footprint::Object::bytes);
  const Member& home = merged.members.front();
  const Windows windows =
      choose_windows(request.footprint, *home.physical, spans, std::vector(spans.size(), 1U));
  if (!windows.misfit) return;
  throw_misfit(request.executable->built.kernels[request.launch.kernel].name,
               "it " + describe_windows(home, request, windows), why_whole);
}

}  // namespace vcl::merge
