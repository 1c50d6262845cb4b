#include "vcl-daemon/driver/discovery.hpp"

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "common/text.hpp"
#include "vcl-daemon/driver/device_facts.hpp"
#include "vcl-daemon/driver/job_gpus.hpp"
#include "vcl-daemon/policy/device_choice.hpp"
#include "vcl-wire/auth/derived_keys.hpp"
#include "vcl-wire/config/icd_files.hpp"

namespace vcl::daemon {
namespace {

Driver& add_driver(PlatformFacts platform) {
  static std::deque<Driver> drivers;
  return drivers.emplace_back(std::move(platform));
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  return query_list<cl_device_id>(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL);
}

/// Asks a driver as the loader does. Nothing if it is no driver.
std::optional<bool> offers_a_device(void* library) {
  using Lookup = void* (*)(const char*);
  const auto lookup = reinterpret_cast<Lookup>(::dlsym(library, "clGetExtensionFunctionAddress"));
  void* list = lookup != nullptr ? lookup("clIcdGetPlatformIDsKHR") : nullptr;
  if (list == nullptr) return std::nullopt;
  return std::ranges::any_of(
      query_list<cl_platform_id>(reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(list)),
      [](cl_platform_id platform) { return !devices_of(platform).empty(); });
}

/// `duplicates` counts the devices before it that the driver describes alike.
DeviceIdentity identify(const DeviceFacts& facts, cl_device_id device, unsigned duplicates) {
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}\n{}", facts.platform.name, facts.text(CL_DEVICE_NAME),
                  query_bytes(clGetDeviceInfo, device, CL_DEVICE_UUID_KHR).value_or(""),
                  bus_address(device), duplicates);
  DeviceIdentity identity{};
  std::memcpy(&identity, derive_key({}, text).bytes.data(), sizeof identity);
  return identity;
}

}  // namespace

Discovery::Discovery() {
  load_libraries();
  for (cl_platform_id platform : query_list<cl_platform_id>(clGetPlatformIDs))
    add_platform(platform);
  choose_devices();
}

// The ICD loader silently skips a driver that fails to load. Loading it here gives the cause.
void Discovery::load_libraries() {
  // The first to load decides the C++ runtime for all, and the system's may be too old for others.
  std::vector<Registration> drivers;
  std::vector<Registration> of_the_system;
  for (Registration& driver : registered_drivers(process::our_environment())) {
    if (driver.is_vcl()) continue;
    const std::string& path = driver.library;
    const bool apart =
        path.starts_with('/') && !path.starts_with("/usr/lib") && !path.starts_with("/lib");
    (apart ? drivers : of_the_system).push_back(std::move(driver));
  }
  std::ranges::move(of_the_system, std::back_inserter(drivers));

  std::vector<std::pair<std::string, void*>> loaded;
  for (const auto& [place, library] : drivers) {
    if (library.empty()) {
      report_.broken.push_back(fmt::format("{} is empty, or cannot be read by workers", place));
    } else if (void* handle = ::dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
      loaded.emplace_back(place, handle);
    } else {
      report_.broken.push_back(
          fmt::format("the driver of {} cannot be loaded: {}", place, ::dlerror()));
    }
  }

  for (const auto& [place, handle] : loaded) {
    const std::optional<bool> offers = offers_a_device(handle);
    if (!offers) report_.broken.push_back(fmt::format("{} names no OpenCL driver", place));
    if (offers == false) report_.idle.push_back(place);
  }
}

void Discovery::add_platform(cl_platform_id platform) {
  std::vector<cl_device_id> ids = devices_of(platform);
  keep_job_gpus(ids);
  const auto text = [&](cl_platform_info name) {
    return query<std::string>(clGetPlatformInfo, platform, name);
  };
  Driver& driver =
      add_driver({text(CL_PLATFORM_NAME), text(CL_PLATFORM_VENDOR), text(CL_PLATFORM_VERSION)});

  for (cl_device_id id : ids) {
    auto device = std::make_shared<Device>(driver, Native<cl_device_id>(id, [](auto*) {}));
    DeviceFacts facts = describe_device(*device);
    unsigned duplicates = 0;
    do {
      facts.identity = identify(facts, id, duplicates++);
    } while (!devices_.try_emplace(facts.identity, device).second);
    found_.push_back(std::move(facts));
  }
}

void Discovery::choose_devices() {
  const Settings& chosen = settings();
  for (std::size_t i = 0; i < found_.size(); ++i) {
    if ((chosen.serve_devices.empty() || any_names_device(chosen.serve_devices, found_[i], i)) &&
        !any_names_device(chosen.withhold_devices, found_[i], i)) {
      report_.devices.push_back(found_[i]);
    } else {
      devices_.erase(found_[i].identity);
    }
  }
  for (const auto* list : {&chosen.serve_devices, &chosen.withhold_devices}) {
    for (const std::string& item : *list) {
      const auto is_named = [&](const DeviceFacts& device) {
        return names_device(item, device, &device - found_.data());
      };
      if (std::ranges::any_of(found_, is_named)) continue;
      report_.broken.push_back(fmt::format("{} names no device to {}; see vcld --list-devices",
                                           text::quote(item),
                                           list == &chosen.serve_devices ? "serve" : "withhold"));
    }
  }
}

std::string Discovery::listing() const {
  std::string lines;
  for (std::size_t i = 0; const DeviceFacts& device : found_) {
    const std::string address = pci_address(device);
    lines +=
        fmt::format("{:<2}  {:<8}  {:<11}  {:<12}  {}\n", i++,
                    devices_.contains(device.identity) ? "served" : "withheld", type_name(device),
                    address.empty() ? "-" : address, text::printable(device.text(CL_DEVICE_NAME)));
  }
  return lines;
}

DriverReport Discovery::report(std::span<const DeviceIdentity> described) const {
  DriverReport whole = report_;
  for (DeviceFacts& facts : whole.devices) {
    if (std::ranges::count(described, facts.identity) > 0) continue;
    facts.image_formats = image_formats_of(*devices_.at(facts.identity));
  }
  return whole;
}

std::shared_ptr<Device> Discovery::take(DeviceIdentity identity) {
  if (auto found = devices_.extract(identity)) return std::move(found.mapped());
  return std::make_shared<Device>(add_driver({}), nullptr);
}

}  // namespace vcl::daemon
