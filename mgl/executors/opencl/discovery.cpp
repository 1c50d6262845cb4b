#include "mgl/backend/opencl/scout.hpp"

#include <algorithm>

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration time_between_looks = 1s;
constexpr Clock::duration rest_on_refusal = 30s;  // the platform logs each one
constexpr Clock::duration longest_wind_down = 30s;

}  // namespace

Scout::Scout(BackendHub& hub, Listener& listener, Roster& roster, Programs& programs,
             const Options& options)
    : hub_(hub),
      listener_(listener),
      roster_(roster),
      programs_(programs),
      options_(options),
      commands_(options) {
  if (!roster.platform().has_states) return;
  roster.platform().find("clFindNodesVCL", find_nodes_);
  roster.platform().find("clAddContextDevicesVCL", add_devices_);
  thread_ = std::thread([this] { keep_looking(); });
}

void Scout::stop() {
  if (stopping_.exchange(true) || !thread_.joinable()) return;
  bell_.ring();
  thread_.join();
}

void Scout::keep_looking() {
  for (Bell::Ticket ticket = 0; bell_.sleep(ticket, time_between_looks), !stopping_;) {
    ticket = bell_.ticket();
    if (stopping_) break;
    look();
    tend_commands();
  }
  if (!commands_.has_started()) return;
  commands_.wind_down();
  look();
  const Clock::time_point deadline = Clock::now() + longest_wind_down;
  for (tend_commands(); commands_.has_work_left() && Clock::now() < deadline; tend_commands()) {
    std::this_thread::sleep_for(10ms);
  }
}

void Scout::look() {
  find_nodes_(roster_.platform().id, nullptr);
  std::vector<cl_device_id> handles = roster_.platform().usable_devices();
  std::erase_if(refusals_,
                [](const auto& at) { return Clock::now() - at.second > rest_on_refusal; });
  std::erase_if(handles, [&](cl_device_id handle) { return refusals_.contains(handle); });
  std::vector<Member> members = choose(handles);
  // One node that refuses must not keep out the others.
  handles.clear();
  for (const Member& member : members) {
    if (add_devices_(roster_.context(), 1, &member.handle) == CL_SUCCESS) {
      handles.push_back(member.handle);
    } else {
      refusals_[member.handle] = Clock::now();
    }
  }
  if (handles.size() != members.size()) members = choose(handles);
  if (members.empty()) return;

  programs_.add(members);
  const std::scoped_lock lock(hub_.mutex);
  for (const Member& member : members) {
    listener_.joining(member);
    roster_.seat(member);
  }
  hub_.devices_changed();
}

// Only this thread fills seats, so they stay free until it does.
std::vector<Member> Scout::choose(const std::vector<cl_device_id>& handles) const {
  const std::scoped_lock lock(hub_.mutex);
  roster_.refresh();
  std::vector<Member> members;
  DeviceList taken;
  const std::size_t alive = roster_.at_least(DEVICE_DRAINED).size();
  for (cl_device_id handle : handles) {
    if (options_.max_devices != 0 && alive + members.size() >= options_.max_devices) break;
    if (roster_.knows(handle)) continue;
    DeviceInfo info = roster_.platform().info_of(handle, options_);
    if (roster_.is_clearing(info.node)) continue;
    taken.push_back(roster_.seat_for(info, taken));
    members.push_back({taken.back(), handle, std::move(info)});
  }
  return members;
}

void Scout::tend_commands() {
  if (options_.start_command.empty()) return;
  Lock lock(hub_.mutex);
  NodeCommands::Nodes nodes;
  const bool has_refuge = !roster_.at_least(DEVICE_BUSY).empty();
  for (DeviceIndex device = 0; device < roster_.devices().size(); ++device) {
    const DeviceInfo& info = roster_.devices()[device];
    NodeCommands::Node& node = nodes[info.node];
    node.usable |= info.state <= DEVICE_BUSY;
    node.active |= listener_.take_activity(device);
    node.empty &= info.state == DEVICE_LOST || listener_.is_empty(device);
    node.stranded = !has_refuge;
  }
  const double backlog = hub_.backlog_seconds();
  lock.unlock();
  const auto retirements = commands_.tend(nodes, backlog);
  lock.lock();
  for (const auto& [node, retired] : retirements) roster_.set_retired(node, retired);
}

}  // namespace MGL::detail
