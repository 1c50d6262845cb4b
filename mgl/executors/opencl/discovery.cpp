#include "mgl/executors/opencl/discovery.hpp"

namespace MGL::detail {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration scan_interval = 1s;
constexpr Clock::duration retry_after_refusal = 30s;  // the platform logs each one
constexpr Clock::duration longest_shutdown = 30s;

}  // namespace

Discovery::Discovery(ExecutorHub& hub, DeviceRegistry& registry, Programs& programs,
                     Planner& planner, Lanes& lanes, const Options& options)
    : hub_(hub),
      registry_(registry),
      programs_(programs),
      planner_(planner),
      lanes_(lanes),
      options_(options),
      commands_(options) {
  if (!registry.platform().has_states) return;
  registry.platform().find("clFindNodesVCL", find_nodes_);
  registry.platform().find("clAddContextDevicesVCL", add_devices_);
  registry.platform().find("clLeaveNodeVCL", leave_node_);
  thread_ = std::thread([this] { run(); });
}

void Discovery::stop() {
  if (stopping_.exchange(true) || !thread_.joinable()) return;
  wakeup_.notify();
  thread_.join();
}

void Discovery::run() {
  for (EventCount::Ticket ticket = 0; wakeup_.sleep(ticket, scan_interval), !stopping_;) {
    ticket = wakeup_.ticket();
    if (stopping_) break;
    leave_closed_nodes();
    scan();
    update_commands();
  }
  if (!commands_.has_started()) return;
  commands_.shut_down();
  scan();
  const Clock::time_point deadline = Clock::now() + longest_shutdown;
  for (update_commands(); commands_.has_work_left() && Clock::now() < deadline; update_commands()) {
    std::this_thread::sleep_for(10ms);
  }
}

void Discovery::scan() {
  find_nodes_(registry_.platform().id, nullptr);
  std::vector<cl_device_id> handles = registry_.platform().usable_devices();
  std::erase_if(refusals_,
                [](const auto& at) { return Clock::now() - at.second > retry_after_refusal; });
  std::erase_if(handles, [&](cl_device_id handle) { return refusals_.contains(handle); });
  std::vector<Member> members = choose(handles);
  // One node that refuses must not keep out the others.
  handles.clear();
  for (const Member& member : members) {
    if (add_devices_(registry_.context(), 1, &member.handle) == CL_SUCCESS) {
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
    if (member.index == registry_.devices().size()) planner_.add_device(member.info);
    lanes_.renew(member.index);
    registry_.add(member);
  }
  hub_.devices_changed();
}

// Only this thread fills slots, so the chosen ones stay free.
std::vector<Member> Discovery::choose(const std::vector<cl_device_id>& handles) const {
  const std::scoped_lock lock(hub_.mutex);
  registry_.refresh();
  std::vector<Member> members;
  DeviceList taken;
  const std::size_t alive = registry_.at_least(DEVICE_DRAINED).size();
  for (cl_device_id handle : handles) {
    if (options_.max_devices != 0 && alive + members.size() >= options_.max_devices) break;
    if (registry_.knows(handle)) continue;
    DeviceInfo info = registry_.platform().info_of(handle, options_);
    if (registry_.has_new_loss(info.node)) continue;
    taken.push_back(registry_.slot_for(info, taken));
    members.push_back({taken.back(), handle, std::move(info)});
  }
  return members;
}

// The mutex is kept, so that no task goes to a node between its check and its end.
void Discovery::leave_closed_nodes() {
  const std::scoped_lock lock(hub_.mutex);
  std::map<std::string, DeviceList> nodes;
  for (const DeviceIndex device : registry_.at_least(DEVICE_DRAINED)) {
    nodes[registry_.devices()[device].node].push_back(device);
  }
  const auto can_go = [this](DeviceIndex device) {
    return registry_.should_leave(device) && lanes_.is_vacant(device);
  };
  for (const auto& [name, devices] : nodes) {
    if (!std::ranges::all_of(devices, can_go)) continue;
    // It fails while another context is there, and the next round tries again.
    leave_node_(registry_.context(), registry_.handle(devices.front()));
    registry_.refresh();
  }
}

void Discovery::update_commands() {
  if (options_.start_command.empty()) return;
  Lock lock(hub_.mutex);
  NodeCommands::Nodes nodes;
  const bool has_destination = !registry_.at_least(DEVICE_BUSY).empty();
  for (DeviceIndex device = 0; device < registry_.devices().size(); ++device) {
    const DeviceInfo& info = registry_.devices()[device];
    NodeCommands::Node& node = nodes[info.node];
    node.usable |= info.state <= DEVICE_BUSY;
    node.active |= lanes_.take_activity(device);
    node.empty &= info.state == DEVICE_LOST || lanes_.is_vacant(device);
    node.stranded = !has_destination;
  }
  const double backlog = hub_.backlog_seconds();
  lock.unlock();
  const auto retirements = commands_.update(nodes, backlog);
  lock.lock();
  for (const auto& [node, retired] : retirements) registry_.set_retired(node, retired);
}

}  // namespace MGL::detail
