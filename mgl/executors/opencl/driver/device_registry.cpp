#include "mgl/backend/opencl/roster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace MGL::detail {
namespace {

// Nodes tell of their loads at different moments. Data must not move for the time in between.
constexpr auto loads_settle_in = std::chrono::seconds(2);

constexpr cl_node_flags_vcl leaving_flags =
    CL_NODE_DRAINED_VCL | CL_NODE_OVERHEATED_VCL | CL_NODE_STOPPING_VCL;

// It outlives every roster, as a callback that is under way may.
std::atomic<std::uint64_t> node_news = 0;

void CL_CALLBACK count_node_news(cl_context /*context*/, void* hub) {
  ++node_news;
  static_cast<BackendHub*>(hub)->background.ring();
}

cl::Context make_context(const Platform& platform) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform.id), 0};
  cl_int status = CL_SUCCESS;
  cl::Context context(clCreateContext(properties.data(),
                                      static_cast<cl_uint>(platform.devices.size()),
                                      platform.devices.data(), nullptr, nullptr, &status));
  cl::check(status, fmt::format("making a context on platform '{}'", platform.name));
  return context;
}

// A node may have died since the platform heard of it.
cl::Context open_context(Platform& platform, const Options& options) {
  while (true) {
    try {
      return make_context(platform);
    } catch (const Error&) {
      if (platform.usable_devices().empty()) throw;
      Platform rest = Platform::choose(options);
      if (rest.devices == platform.devices) throw;
      platform = std::move(rest);
    }
  }
}

}  // namespace

Roster::Roster(BackendHub& hub, const Options& options)
    : hub_(hub),
      platform_(Platform::choose(options)),
      context_(open_context(platform_, options)),
      devices_(platform_.infos),
      members_(devices_.size()) {
  if (platform_.has_states) {
    clSetNodeCallbackVCL_fn set_callback = nullptr;
    platform_.find("clSetNodeCallbackVCL", set_callback);
    set_callback(context_.get(), count_node_news, &hub_);
  }
  seats_.reserve(devices_.size());
  for (cl_device_id handle : platform_.devices)
    seats_.push_back({handle, platform_.flags_of(handle)});
  refresh();
  publish();
}

std::shared_ptr<const Roster::Snapshot> Roster::snapshot() const {
  const std::scoped_lock lock(snapshot_mutex_);
  return snapshot_;
}

void Roster::publish() {
  auto now = std::make_shared<const Snapshot>(Snapshot{devices_, ++version_, members_});
  const std::scoped_lock lock(snapshot_mutex_);
  snapshot_ = std::move(now);
  hub_.background.ring();
}

DeviceList Roster::at_least(DeviceState state) const {
  DeviceList found;
  for (DeviceIndex device = 0; device < devices_.size(); ++device) {
    if (devices_[device].state <= state) found.push_back(device);
  }
  return found;
}

std::string_view Roster::why_drained(DeviceIndex device) const {
  const cl_node_flags_vcl flags = seats_[device].flags;
  if (seats_[device].retired) return "";
  if ((flags & CL_NODE_DRAINED_VCL) != 0) return "is drained";
  return (flags & CL_NODE_OVERHEATED_VCL) != 0 ? "is too hot" : "is about to stop";
}

void Roster::refresh() {
  const Clock::time_point now = Clock::now();
  for (DeviceIndex device = 0; device < seats_.size(); ++device) {
    if (devices_[device].state == DEVICE_LOST) continue;
    Seat& seat = seats_[device];
    const cl_node_flags_vcl before = std::exchange(seat.flags, platform_.flags_of(seat.handle));
    if (((before ^ seat.flags) & CL_NODE_OVERLOADED_VCL) != 0) loads_changed_ = now;
  }

  bool changed = false;
  for (DeviceIndex device = 0; device < seats_.size(); ++device) {
    Seat& seat = seats_[device];
    if (now - loads_changed_ >= loads_settle_in) {
      seat.avoided = (seat.flags & CL_NODE_OVERLOADED_VCL) != 0;
    }
    DeviceState state = DEVICE_READY;
    if (seat.avoided || (seat.flags & CL_NODE_DEVICE_LEASED_VCL) != 0) state = DEVICE_BUSY;
    if (seat.retired || (seat.flags & leaving_flags) != 0) state = DEVICE_DRAINED;
    if ((seat.flags & CL_NODE_LOST_VCL) != 0) state = DEVICE_LOST;
    if (std::exchange(devices_[device].state, state) == state) continue;
    if (state == DEVICE_LOST) fresh_losses_.push_back(device);
    changed = true;
  }
  if (changed) publish();
}

void Roster::refresh_on_news() {
  const std::uint64_t news = node_news;
  if (std::exchange(news_seen_, news) != news) refresh();
}

void Roster::vacate() {
  fresh_losses_.clear();
  publish();
}

void Roster::set_retired(const std::string& node, bool retired) {
  for (DeviceIndex device = 0; device < seats_.size(); ++device) {
    if (devices_[device].node == node) seats_[device].retired = retired;
  }
  refresh();
}

bool Roster::knows(cl_device_id handle) const {
  return std::ranges::count(seats_, handle, &Seat::handle) != 0;
}

bool Roster::is_clearing(const std::string& node) const {
  return std::ranges::any_of(fresh_losses_,
                             [&](DeviceIndex device) { return devices_[device].node == node; });
}

DeviceIndex Roster::seat_for(const DeviceInfo& info, const DeviceList& taken) const {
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

void Roster::seat(const Member& member) {
  if (member.index == devices_.size()) {
    devices_.emplace_back();
    seats_.emplace_back();
  }
  devices_[member.index] = member.info;
  const cl_node_flags_vcl flags = platform_.flags_of(member.handle);
  seats_[member.index] = {member.handle, flags, (flags & CL_NODE_OVERLOADED_VCL) != 0};
  ++members_;
  refresh();
  publish();
}

}  // namespace MGL::detail
