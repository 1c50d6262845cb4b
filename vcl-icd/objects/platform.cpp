#include "vcl-icd/objects/platform.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "common/files.hpp"
#include "common/text.hpp"
#include "vcl-wire/config/icd_files.hpp"

namespace vcl::icd {
namespace {

std::string with_native_names(const std::string& own, std::string PlatformFacts::* field) {
  std::set<std::string> names;
  for (const auto& device : Cluster::get().devices()) names.insert(device->facts().platform.*field);
  return names.empty() ? own : own + " (" + text::join(names, ", ") + ")";
}

/// Beside another driver, a program may well not want VCL at all.
bool is_only_driver() {
  std::vector<Registration> drivers = registered_drivers(process::our_environment());
  const std::string libraries = own_variable("OCL_ICD_FILENAMES");  // the Khronos loader's
  for (const std::string_view library : text::split(libraries, ":")) {
    drivers.push_back({.library = std::string(library)});
  }
  return std::ranges::all_of(drivers, &Registration::is_vcl);
}

}  // namespace

bool Platform::is_offered() {
  if (std::getenv("VCL_WORKER") != nullptr) return false;  // NOLINT(concurrency-mt-unsafe)
  static std::atomic<bool> has_looked = false;
  if (!settings().has_nodes() && !has_looked.exchange(true) && is_only_driver()) {
    log::error("{}", no_nodes_configured);
  }
  return settings().has_nodes();
}

Platform& Platform::showing(const std::optional<PlatformFacts>& native) {
  static auto* const made = new std::vector<Platform*>;  // never destroyed, like the runtime
  const auto found = std::ranges::find(*made, native, &Platform::native_);
  return found != made->end() ? **found : *made->emplace_back(&create(native));
}

Platform& Platform::of(const Device& device) {
  if (settings().platforms == PlatformView::one) return showing(std::nullopt);
  return showing(device.facts().platform);
}

std::vector<cl_platform_id> Platform::all() {
  if (settings().platforms == PlatformView::one || Cluster::get().devices().empty()) {
    return {showing(std::nullopt).handle()};
  }
  std::vector<cl_platform_id> handles;
  for (const auto& device : Cluster::get().devices()) {
    cl_platform_id handle = of(*device).handle();
    if (std::ranges::count(handles, handle) == 0) handles.push_back(handle);
  }
  return handles;
}

std::string Platform::name() const {
  return native_ ? native_->name : with_native_names("VCL", &PlatformFacts::name);
}

std::string Platform::vendor() const {
  return native_ ? native_->vendor : with_native_names("The VCL authors", &PlatformFacts::vendor);
}

std::string Platform::version() const {
  return native_ ? native_->version : "OpenCL 3.0 VCL " VCL_VERSION;
}

DeviceList Platform::devices(cl_device_type type) {
  constexpr cl_device_type kinds =
      CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR | CL_DEVICE_TYPE_CUSTOM;
  // OpenCV keeps the type in an int, and so asks for all devices with 64 bits set.
  require((type & CL_DEVICE_TYPE_ALL) == CL_DEVICE_TYPE_ALL ||
              (type != 0 && (type & ~(kinds | CL_DEVICE_TYPE_DEFAULT)) == 0),
          CL_INVALID_DEVICE_TYPE);
  DeviceList found = Cluster::get().devices();
  std::erase_if(found, [&](const auto& device) { return &of(*device) != this; });
  require(!found.empty(), CL_DEVICE_NOT_FOUND);

  if (std::ranges::count(found, default_) == 0) {
    DeviceList ranked = found;
    if (settings().device_order == DeviceOrder::stable) Cluster::spread(ranked);
    default_ = ranked.front();
  }
  std::erase_if(found, [&](const std::shared_ptr<Device>& device) {
    const cl_device_type own = (device->fact<cl_device_type>(CL_DEVICE_TYPE) & kinds) |
                               (device == default_ ? CL_DEVICE_TYPE_DEFAULT : 0);
    return (type & own) == 0;
  });
  require(!found.empty(), CL_DEVICE_NOT_FOUND);
  return found;
}

}  // namespace vcl::icd
