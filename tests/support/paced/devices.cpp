// What a paced device says that it is.
#include <algorithm>
#include <sstream>

#include "tests/support/paced/driver.hpp"

namespace vcl::paced {
namespace {

std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  const Driver& driver = Driver::get();
  std::vector<cl_device_id> found;
  for (std::size_t i = 0; i < driver.devices.size(); ++i) {
    const cl_device_type own = driver.settings.devices[i].type;
    if ((type & (i == 0 ? own | CL_DEVICE_TYPE_DEFAULT : own)) != 0) {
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

cl_int get_device_info(cl_device_id id, cl_device_info name, std::size_t room, void* out,
                       std::size_t* size) {
  const Driver& driver = Driver::get();
  const DeviceSettings& device = driver.settings.devices[driver.index_of(id)];
  const std::optional<cl_ulong>& memory = driver.settings.memory;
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
  table.clGetDeviceIDs = get_device_ids;
  table.clCreateContextFromType = create_context_from_type;
  table.clGetDeviceInfo = get_device_info;
}

}  // namespace vcl::paced
