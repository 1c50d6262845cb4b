#include "vcl-daemon/node/inventory.hpp"

#include <algorithm>
#include <iterator>

#include "common/descriptor.hpp"
#include "vcl-wire/config/log.hpp"

namespace vcl::daemon {
namespace {

bool is_present(const DeviceFacts& device) { return device.identity != DeviceIdentity::none; }

bool is_described(const DeviceFacts& device) {
  return !device.image_formats.empty() ||
         device.value<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE;
}

}  // namespace

void limit_memory(DeviceFacts& device, std::uint64_t limit) {
  if (limit == 0) return;
  for (auto& [name, bytes] : device.properties) {
    if (name != CL_DEVICE_GLOBAL_MEM_SIZE && name != CL_DEVICE_MAX_MEM_ALLOC_SIZE) continue;
    bytes = bytes_of(std::min<cl_ulong>(device.value<cl_ulong>(name), limit));
  }
}

bool Inventory::take(DriverReport report) {
  bool changed = false;
  for (DeviceFacts& known : devices_) {
    if (!is_present(known) ||
        std::ranges::count(report.devices, known.identity, &DeviceFacts::identity) > 0) {
      continue;
    }
    log::warn("device {} ({}) has gone", &known - devices_.data(), known.text(CL_DEVICE_NAME));
    known.identity = DeviceIdentity::none;
    changed = true;
  }
  for (DeviceFacts& found : report.devices) changed = take(std::move(found)) || changed;

  // A driver for hardware that the node lacks is usual, and matters only if nothing else works.
  std::vector<std::string> problems = std::move(report.broken);
  for (const std::string& file : report.idle) {
    if (report.devices.empty()) problems.push_back("the driver of " + file + " finds no device");
  }
  for (const std::string& problem : problems) {
    if (std::ranges::count(problems_, problem) == 0) log::warn("{}", problem);
  }
  problems_ = std::move(problems);
  is_first_ = false;
  return changed;
}

/// Returns whether the device is new, or back.
bool Inventory::take(DeviceFacts facts) {
  limit_memory(facts, memory_limit_);
  const auto id = static_cast<std::size_t>(std::ranges::find(identities_, facts.identity) -
                                           identities_.begin());
  if (id == identities_.size()) {
    identities_.push_back(facts.identity);
    devices_.emplace_back();
  }
  DeviceFacts& known = devices_[id];
  const bool has_come = !is_present(known);
  if (has_come && !is_first_) {
    log::line(fmt::format("device {} ({}) has come", id, facts.text(CL_DEVICE_NAME)));
  }
  if (facts.image_formats.empty()) facts.image_formats = std::move(known.image_formats);
  known = std::move(facts);
  return has_come;
}

std::vector<DeviceFacts> Inventory::present() const {
  std::vector<DeviceFacts> found;
  std::ranges::copy_if(devices_, std::back_inserter(found), is_present);
  return found;
}

std::vector<DeviceIdentity> Inventory::numbering() const {
  std::vector<DeviceIdentity> numbered(devices_.size());
  std::ranges::transform(devices_, numbered.begin(), &DeviceFacts::identity);
  return numbered;
}

std::vector<DeviceIdentity> Inventory::described() const {
  std::vector<DeviceIdentity> found;
  for (const DeviceFacts& device : devices_) {
    if (is_present(device) && is_described(device)) found.push_back(device.identity);
  }
  return found;
}

bool Inventory::is_complete() const {
  const auto count = std::ranges::count_if(devices_, is_present);
  return count > 0 && count == std::ssize(described());
}

}  // namespace vcl::daemon
