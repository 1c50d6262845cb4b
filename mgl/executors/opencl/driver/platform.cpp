#include "mgl/executors/opencl/driver/platform.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

namespace MGL::detail {
namespace {

// Drivers keep some of a device's memory for themselves.
constexpr std::uint64_t reserved_share = 16;

DeviceType device_type_of(cl_device_type type) {
  if ((type & CL_DEVICE_TYPE_CPU) != 0) return DEVICE_CPU;
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? DEVICE_GPU : DEVICE_ACCELERATOR;
}

void add_devices(Platform& platform, const Options& options) {
  for (cl_device_id device : platform.usable_devices()) {
    platform.devices.push_back(device);
    platform.infos.push_back(platform.info_of(device, options));
    if (platform.devices.size() == options.max_devices) break;
  }
}

int preference(const Platform& platform) {
  if (platform.has_nodes()) return 2;
  return std::ranges::count(platform.infos, DEVICE_GPU, &DeviceInfo::type) != 0 ? 1 : 0;
}

}  // namespace

Platform Platform::choose(const Options& options) {
  std::vector<Platform> usable;
  std::string passed_over;
  for (cl_platform_id id : vcl::query_list<cl_platform_id>(clGetPlatformIDs)) {
    Platform platform{id, vcl::query<std::string>(clGetPlatformInfo, id, CL_PLATFORM_NAME)};
    // VCL appends the names of its nodes' platforms to its own.
    if (platform.has_nodes() && platform.name.starts_with("VCL (")) platform.name = "VCL";
    if (!boost::icontains(platform.name, options.platform)) {
      passed_over +=
          fmt::format("; platform '{}' does not match '{}'", platform.name, options.platform);
      continue;
    }
    platform.has_states = platform.has_extension("cl_vcl_node_state");
    add_devices(platform, options);
    if (platform.devices.empty()) {
      passed_over += fmt::format("; platform '{}' has none", platform.name);
    } else {
      usable.push_back(std::move(platform));
    }
  }
  if (usable.empty()) {
    throw Error(ERROR_NO_DEVICE,
                "there is no OpenCL device" +
                    (passed_over.empty() ? "; no OpenCL platform was found" : passed_over));
  }
  return std::move(*std::ranges::max_element(usable, {}, preference));
}

bool Platform::has_extension(std::string_view extension) const {
  return vcl::query<std::string>(clGetPlatformInfo, id, CL_PLATFORM_EXTENSIONS).find(extension) !=
         std::string::npos;
}

cl_node_flags_vcl Platform::flags_of(cl_device_id device) const {
  if (!is_available(device)) return CL_NODE_LOST_VCL;
  if (!has_states) return 0;
  return vcl::query<cl_node_state_vcl>(clGetDeviceInfo, device, CL_DEVICE_NODE_STATE_VCL).flags;
}

double Platform::round_trip_to(cl_device_id device) const {
  if (!has_states) return 0;
  return 1e-9 * static_cast<double>(
                    vcl::query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_NODE_ROUND_TRIP_VCL));
}

std::vector<cl_device_id> Platform::usable_devices() const {
  auto found = vcl::query_list<cl_device_id>(clGetDeviceIDs, id, CL_DEVICE_TYPE_ALL);
  std::erase_if(found, [this](cl_device_id device) {
    return (flags_of(device) & CL_NODE_LOST_VCL) != 0 ||
           vcl::query<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE;
  });
  // If all are closed they stay, so that the refusal of a context tells the user why.
  const auto is_closed = [this](cl_device_id device) {
    return (flags_of(device) & CL_NODE_CLOSED_VCL) != 0;
  };
  if (!std::ranges::all_of(found, is_closed)) std::erase_if(found, is_closed);
  return found;
}

DeviceInfo Platform::info_of(cl_device_id device, const Options& options) const {
  const auto get = [&]<class T>(cl_device_info fact, const T& /*type*/) {
    return vcl::query<T>(clGetDeviceInfo, device, fact);
  };
  std::uint64_t memory = get(CL_DEVICE_GLOBAL_MEM_SIZE, cl_ulong{});
  memory -= memory / reserved_share;
  if (options.device_memory != 0) memory = std::min(memory, options.device_memory);
  return {
      .name = get(CL_DEVICE_NAME, std::string{}),
      .vendor = get(CL_DEVICE_VENDOR, std::string{}),
      .node = has_nodes() ? get(CL_DEVICE_NODE_NAME_VCL, std::string{}) : "",
      .type = device_type_of(get(CL_DEVICE_TYPE, cl_device_type{})),
      .double_precision = get(CL_DEVICE_DOUBLE_FP_CONFIG, cl_device_fp_config{}) != 0,
      .compute_units = get(CL_DEVICE_MAX_COMPUTE_UNITS, cl_uint{}),
      .memory = memory,
      .max_allocation =
          std::min<std::uint64_t>(get(CL_DEVICE_MAX_MEM_ALLOC_SIZE, cl_ulong{}), memory),
      .local_memory = get(CL_DEVICE_LOCAL_MEM_SIZE, cl_ulong{}),
      .max_work_group_size = get(CL_DEVICE_MAX_WORK_GROUP_SIZE, std::size_t{}),
      .clock_mhz = get(CL_DEVICE_MAX_CLOCK_FREQUENCY, cl_uint{}),
      .driver = get(CL_DRIVER_VERSION, std::string{}),
      .extensions = get(CL_DEVICE_EXTENSIONS, std::string{}),
  };
}

bool is_same_model(const DeviceInfo& a, const DeviceInfo& b) {
  return a.name == b.name && a.vendor == b.vendor && a.double_precision == b.double_precision;
}

bool is_available(cl_device_id device) {
  return vcl::query<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_AVAILABLE) != CL_FALSE;
}

Error on_device(const Error& error, const DeviceInfo& device) {
  if (error.GetCode() != ERROR_DEVICE) return error;
  return {ERROR_DEVICE, fmt::format("{} on {}", error.what(), describe(device))};
}

std::string describe(const DeviceInfo& device) {
  return device.node.empty() ? device.name : fmt::format("{} at {}", device.name, device.node);
}

}  // namespace MGL::detail
