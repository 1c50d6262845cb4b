#include "tests/support/paced/driver.hpp"

#include <dlfcn.h>
#include <sys/prctl.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>

namespace vcl::paced {

Driver& Driver::get() {
  static auto* const driver = new Driver;
  return *driver;
}

Driver::Driver() : devices(settings.devices.size()) {
  std::string kinds;
  for (std::size_t i = 0; i < devices.size(); ++i) kinds += i == 0 ? "pthread" : " pthread";
  setenv("POCL_DEVICES", kinds.c_str(), 1);

  void* library = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error("cannot load PoCL (libpocl.so.2)");
  const auto lookup = reinterpret_cast<cl_api_clGetExtensionFunctionAddress>(
      dlsym(library, "clGetExtensionFunctionAddress"));
  reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(lookup("clIcdGetPlatformIDsKHR"))(1, &platform,
                                                                                nullptr);
  cl_icd_dispatch& table = **reinterpret_cast<cl_icd_dispatch**>(platform);
  pocl = table;
  cl_uint found = 0;
  pocl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), &found);
  if (found != devices.size()) throw std::runtime_error("PoCL was started before the paced device");

  describe_devices(table);
  pace_launches(table);
  if (!settings.is_discrete()) {
    if (settings.memory) limit_memory(table);
    return;
  }
  for (const auto replace :
       {keep_device_memory, keep_svm, keep_queues, keep_contexts, run_transfers, run_kernels}) {
    replace(table);
  }
  // As nvidia-modprobe, which is set-uid, makes the device files.
  if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0) std::ignore = settings.take("unprobed");
  for (std::size_t i = 0; i < devices.size(); ++i) {
    if (settings.is_told("unprobed") || settings.is_told("absent-" + std::to_string(i)))
      absent.insert(i);
  }
}

std::size_t Driver::index_of(cl_device_id device) const {
  for (cl_device_id parent = device; parent != nullptr;) {
    device = parent;
    pocl.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, nullptr);
  }
  return std::ranges::find(devices, device) - devices.begin();
}

cl_int answer(const void* value, std::size_t bytes, std::size_t room, void* out,
              std::size_t* size) {
  if (out != nullptr && room < bytes) return CL_INVALID_VALUE;
  if (out != nullptr) std::memcpy(out, value, bytes);
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

}  // namespace vcl::paced

// The loader finds all else through this.
extern "C" [[gnu::visibility("default")]] void* clGetExtensionFunctionAddress(
    const char* func_name) {
  try {
    return vcl::paced::Driver::get().pocl.clGetExtensionFunctionAddress(func_name);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "paced device: %s\n", error.what());
    return nullptr;
  }
}
