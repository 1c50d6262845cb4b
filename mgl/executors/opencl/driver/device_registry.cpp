#include "mgl/executors/opencl/driver/device_registry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace MGL::detail {
namespace {

// Nodes report their loads at different moments. Wait for all reports before data moves.
constexpr auto loads_settle_in = std::chrono::seconds(2);

constexpr cl_node_flags_vcl leaving_flags =
    CL_NODE_DRAINED_VCL | CL_NODE_OVERHEATED_VCL | CL_NODE_STOPPING_VCL;

// Static, because a running callback may outlive the registry.
std::atomic<std::uint64_t> node_events = 0;

void CL_CALLBACK on_node_event(cl_context /*context*/, void* hub) {
  ++node_events;
  static_cast<ExecutorHub*>(hub)->background.notify();
}

// Retries with the remaining devices, since a node may have died after it was listed.
cl::Context open_context(Platform& platform, const Options& options) {
  while (true) {
    cl_int status = CL_SUCCESS;
    const cl_context_properties pinned = platform.has_states ? CL_CONTEXT_PINNED_VCL : 0;
    if (cl::Context context{vcl::create_context(platform.devices, &status, pinned)}) return context;
    Platform rest = platform.usable_devices().empty() ? platform : Platform::choose(options);
    if (rest.devices == platform.devices) {
      cl::check(status, fmt::format("making a context on platform '{}'", platform.name));
    }
    platform = std::move(rest);
  }
}

}  // namespace

DeviceRegistry::DeviceRegistry(ExecutorHub& hub, const Options& options)
    : hub_(hub),
      platform_(Platform::choose(options)),
      context_(open_context(platform_, options)),
      devices_(platform_.infos),
      members_(devices_.size()) {
  if (platform_.has_states) {
    clSetNodeCallbackVCL_fn set_callback = nullptr;
    platform_.find("clSetNodeCallbackVCL", set_callback);
    set_callback(context_.get(), on_node_event, &hub_);
  }
  slots_.reserve(devices_.size());
  for (cl_device_id handle : platform_.devices)
    slots_.push_back({handle, platform_.flags_of(handle)});
  refresh();
  publish();
}

void DeviceRegistry::publish() {
  snapshot_ = std::make_shared<const Snapshot>(Snapshot{devices_, ++version_, members_});
  hub_.background.notify();
}

DeviceList DeviceRegistry::at_least(DeviceState state) const {
  DeviceList found;
  for (DeviceIndex device = 0; device < devices_.size(); ++device) {
    if (devices_[device].state <= state) found.push_back(device);
  }
  return found;
}

std::string_view DeviceRegistry::why_drained(DeviceIndex device) const {
  const cl_node_flags_vcl flags = slots_[device].flags;
  if (slots_[device].retired) return "";
  if ((flags & CL_NODE_DRAINED_VCL) != 0) return "is drained";
  return (flags & CL_NODE_OVERHEATED_VCL) != 0 ? "is too hot" : "is about to stop";
}

bool DeviceRegistry::should_leave(DeviceIndex device) const {
  if ((slots_[device].flags & CL_NODE_CLOSED_VCL) == 0) return false;
  const DeviceInfo& info = devices_[device];
  const DeviceList others = at_least(DEVICE_BUSY);
  const auto is_alike = [&](DeviceIndex other) { return devices_[other].type == info.type; };
  const auto can_spare_it = [&](const DeviceList& eligible) {
    return std::ranges::count(eligible, device) == 0 ||
           std::ranges::find_first_of(eligible, others) != eligible.end();
  };
  return std::ranges::any_of(others, is_alike) &&
         std::ranges::all_of(restrictions_.get(), can_spare_it);
}

void DeviceRegistry::refresh() {
  const Clock::time_point now = Clock::now();
  for (DeviceIndex device = 0; device < slots_.size(); ++device) {
    if (devices_[device].state == DEVICE_LOST) continue;
    Slot& slot = slots_[device];
    const cl_node_flags_vcl before = std::exchange(slot.flags, platform_.flags_of(slot.handle));
    if (((before ^ slot.flags) & CL_NODE_OVERLOADED_VCL) != 0) loads_changed_ = now;
  }

  bool changed = false;
  for (DeviceIndex device = 0; device < slots_.size(); ++device) {
    Slot& slot = slots_[device];
    if (now - loads_changed_ >= loads_settle_in) {
      slot.avoided = (slot.flags & CL_NODE_OVERLOADED_VCL) != 0;
    }
    DeviceState state = DEVICE_READY;
    if (slot.avoided || (slot.flags & CL_NODE_DEVICE_LEASED_VCL) != 0) state = DEVICE_BUSY;
    if (slot.retired || (slot.flags & leaving_flags) != 0) state = DEVICE_DRAINED;
    if ((slot.flags & CL_NODE_LOST_VCL) != 0) state = DEVICE_LOST;
    if (std::exchange(devices_[device].state, state) == state) continue;
    if (state == DEVICE_LOST) new_losses_.push_back(device);
    changed = true;
  }
  if (changed) publish();
}

void DeviceRegistry::refresh_if_notified() {
  const std::uint64_t news = node_events;
  if (std::exchange(events_seen_, news) != news) refresh();
}

void DeviceRegistry::release_lost_slots() {
  new_losses_.clear();
  publish();
}

void DeviceRegistry::set_retired(const std::string& node, bool retired) {
  for (DeviceIndex device = 0; device < slots_.size(); ++device) {
    if (devices_[device].node == node) slots_[device].retired = retired;
  }
  refresh();
}

bool DeviceRegistry::knows(cl_device_id handle) const {
  return std::ranges::count(slots_, handle, &Slot::handle) != 0;
}

bool DeviceRegistry::has_new_loss(const std::string& node) const {
  return std::ranges::any_of(new_losses_,
                             [&](DeviceIndex device) { return devices_[device].node == node; });
}

DeviceIndex DeviceRegistry::slot_for(const DeviceInfo& info, const DeviceList& taken) const {
  for (DeviceIndex device = 0;; ++device) {
    if (std::ranges::count(taken, device) != 0) continue;
    if (device >= devices_.size()) return device;
    const DeviceInfo& old = devices_[device];
    if (old.state == DEVICE_LOST && old.node == info.node && is_same_model(old, info) &&
        old.memory == info.memory && old.max_allocation == info.max_allocation) {
      return device;
    }
  }
}

void DeviceRegistry::add(const Member& member) {
  if (member.index == devices_.size()) {
    devices_.emplace_back();
    slots_.emplace_back();
  }
  devices_[member.index] = member.info;
  const cl_node_flags_vcl flags = platform_.flags_of(member.handle);
  slots_[member.index] = {member.handle, flags, (flags & CL_NODE_OVERLOADED_VCL) != 0};
  ++members_;
  refresh();
  publish();
}

}  // namespace MGL::detail
