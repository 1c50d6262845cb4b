// What a paced device says that it is.
#include <algorithm>
#include <array>
#include <sstream>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  const Driver& driver = Driver::get();
  std::vector<cl_device_id> found;
  for (std::size_t i = 0; i < driver.devices.size(); ++i) {
    const cl_device_type own = driver.settings.devices[i].type;
    if (!driver.absent.contains(i) && (type & (i == 0 ? own | CL_DEVICE_TYPE_DEFAULT : own)) != 0) {
      found.push_back(driver.devices[i]);
    }
  }
  return found;
}

cl_int get_device_ids(cl_platform_id /*platform*/, cl_device_type type, cl_uint room,
                      cl_device_id* out, cl_uint* count) {
  if (out != nullptr ? room == 0 : count == nullptr) return CL_INVALID_VALUE;
  const std::vector<cl_device_id> found = devices_of_type(type);
  if (out != nullptr) std::copy_n(found.begin(), std::min<std::size_t>(room, found.size()), out);
  if (count != nullptr) *count = found.size();
  return found.empty() ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

cl_context create_context_from_type(const cl_context_properties* properties, cl_device_type type,
                                    void (*notify)(const char*, const void*, std::size_t, void*),
                                    void* user_data, cl_int* error) {
  const std::vector<cl_device_id> found = devices_of_type(type);
  if (found.empty()) {
    if (error != nullptr) *error = CL_DEVICE_NOT_FOUND;
    return nullptr;
  }
  return Driver::get().pocl.clCreateContext(properties, found.size(), found.data(), notify,
                                            user_data, error);
}

// Devices of different speeds are different models, to whoever tells them apart by name.
std::string name_of(const DeviceSettings& device) {
  std::ostringstream name;
  name << "paced " << (device.type == CL_DEVICE_TYPE_GPU ? "GPU" : "CPU") << " ("
       << device.ns_per_item << " ns)";
  return name.str();
}

std::string with_end(const std::string& text) { return text + '\0'; }

template <class T>
std::string as_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string pocl_text(auto get, auto handle, cl_uint name) {
  std::array<char, 4096> text{};
  get(handle, name, text.size() - 1, text.data(), nullptr);
  return text.data();
}

struct Vendor {
  std::string platform;
  std::string name;
};

Vendor vendor() {
  if (settings().vendor == "nvidia") return {"NVIDIA CUDA", "NVIDIA Corporation"};
  if (settings().vendor == "intel") return {"Intel(R) OpenCL Graphics", "Intel(R) Corporation"};
  return {"AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc."};
}

/// What a discrete GPU answers otherwise than PoCL. Empty for a query that it does not know.
std::optional<std::string> gpu_property(cl_device_id id, cl_device_info name) {
  const std::size_t index = Driver::get().index_of(id);
  const auto card = static_cast<cl_uint>(settings().has(Quirk::tiles) ? index / 2 : index);
  switch (name) {
    case CL_DEVICE_VENDOR:
      return with_end(vendor().name);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
      return as_bytes(cl_bool{CL_FALSE});
    case CL_DEVICE_SVM_CAPABILITIES:
      return as_bytes(cl_device_svm_capabilities{CL_DEVICE_SVM_COARSE_GRAIN_BUFFER});
    case CL_DEVICE_PCI_BUS_INFO_KHR:
      return as_bytes(cl_device_pci_bus_info_khr{0, card + 1, 0, 0});
    case CL_DEVICE_UUID_KHR:
      return as_bytes(std::array<std::uint64_t, 2>{0x9ACED, index});
    default:
      break;
  }
  if (!settings().has(Quirk::version_2)) return std::nullopt;
  constexpr cl_device_info preferred_group_size_amd = 0x4030;
  switch (name) {
    case CL_DEVICE_VERSION:
      return with_end("OpenCL 2.0 paced");
    case CL_DEVICE_OPENCL_C_VERSION:
      return with_end("OpenCL C 2.0 paced");
    case CL_DEVICE_EXTENSIONS:
      return with_end(pocl_text(pocl().clGetDeviceInfo, id, name) +
                      " cl_khr_subgroups cl_amd_device_attribute_query");
    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
    case CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT:
    case CL_DEVICE_NUMERIC_VERSION:
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
    case CL_DEVICE_ILS_WITH_VERSION:
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
    case CL_DEVICE_OPENCL_C_FEATURES:
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
    case CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT:
    case CL_DEVICE_PIPE_SUPPORT:
      return "";
    case preferred_group_size_amd:
      return as_bytes(std::size_t{256});
    case CL_DEVICE_GLOBAL_FREE_MEMORY_AMD:  // in KiB: all of it, and the largest block
      return as_bytes(
          std::array<std::size_t, 2>{free_memory(index) >> 10, free_memory(index) >> 10});
    default:
      return std::nullopt;
  }
}

cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, std::size_t room,
                         void* out, std::size_t* size) {
  if (!settings().is_discrete() || (name != CL_PLATFORM_NAME && name != CL_PLATFORM_VENDOR)) {
    return pocl().clGetPlatformInfo(platform, name, room, out, size);
  }
  const std::string text = name == CL_PLATFORM_NAME ? vendor().platform : vendor().name;
  return answer(text.c_str(), text.size() + 1, room, out, size);
}

cl_int get_device_info(cl_device_id id, cl_device_info name, std::size_t room, void* out,
                       std::size_t* size) {
  const Driver& driver = Driver::get();
  const DeviceSettings& device = driver.settings.devices[driver.index_of(id)];
  const std::optional<cl_ulong>& memory = driver.settings.memory;
  if (const auto own = settings().is_discrete() ? gpu_property(id, name) : std::nullopt) {
    return own->empty() ? CL_INVALID_VALUE : answer(own->data(), own->size(), room, out, size);
  }
  if (name == CL_DEVICE_TYPE) return answer(&device.type, sizeof device.type, room, out, size);
  if (name == CL_DEVICE_NAME) {
    const std::string text = name_of(device);
    return answer(text.c_str(), text.size() + 1, room, out, size);
  }
  if (memory && (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
    return answer(&*memory, sizeof(cl_ulong), room, out, size);
  }
  return driver.pocl.clGetDeviceInfo(id, name, room, out, size);
}

}  // namespace

void describe_devices(cl_icd_dispatch& table) {
  table.clGetPlatformInfo = get_platform_info;
  table.clGetDeviceIDs = get_device_ids;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetDeviceInfo = get_device_info;
}

}  // namespace vcl::paced
