// A discrete GPU's contexts, which cost something and can be refused.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <thread>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

constexpr std::int64_t context_bytes = std::int64_t{8} << 20;
constexpr std::chrono::milliseconds context_time{20};

/// What a context holds of one device.
class Tenure {
 public:
  explicit Tenure(std::size_t device) : device_(device) {}
  Tenure(const Tenure&) = delete;
  Tenure& operator=(const Tenure&) = delete;
  ~Tenure() {
    if (lock_ >= 0) close(lock_);
    reserve(device_, -bytes_);
  }

  cl_int begin() {
    const std::string number = std::to_string(device_);
    if (settings().is_told("refuse-" + number)) return CL_DEVICE_NOT_AVAILABLE;
    if (settings().has(Quirk::exclusive) && !settings().control_folder.empty()) {
      lock_ = open((settings().control_folder + "/context-" + number).c_str(),
                   O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
      if (flock(lock_, LOCK_EX | LOCK_NB) != 0) return CL_DEVICE_NOT_AVAILABLE;
    }
    if (!settings().has(Quirk::costly_context)) return CL_SUCCESS;
    std::this_thread::sleep_for(context_time);
    if (!reserve(device_, context_bytes)) return CL_OUT_OF_RESOURCES;
    bytes_ = context_bytes;
    return CL_SUCCESS;
  }

 private:
  std::size_t device_;
  int lock_ = -1;
  std::int64_t bytes_ = 0;
};

struct Contexts {
  struct Held {
    unsigned references;
    std::vector<std::unique_ptr<Tenure>> tenures;
  };
  std::mutex mutex;
  std::map<cl_context, Held> held;
};

Contexts& contexts() {
  static auto* const all = new Contexts;
  return *all;
}

cl_context create_context(const cl_context_properties* properties, cl_uint count,
                          const cl_device_id* devices,
                          void (*notify)(const char*, const void*, std::size_t, void*),
                          void* user_data, cl_int* error) {
  Contexts::Held held{1};
  for (cl_device_id device : std::span(devices, devices != nullptr ? count : 0)) {
    if (query<cl_device_id>(pocl().clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE) != nullptr)
      continue;
    held.tenures.push_back(std::make_unique<Tenure>(Driver::get().index_of(device)));
    const cl_int status = held.tenures.back()->begin();
    if (status == CL_SUCCESS) continue;
    if (error != nullptr) *error = status;
    return nullptr;
  }
  cl_context context = pocl().clCreateContext(properties, count, devices, notify, user_data, error);
  const std::lock_guard lock(contexts().mutex);
  if (context != nullptr) contexts().held[context] = std::move(held);
  return context;
}

template <int Change>
cl_int count_context(cl_context context) {
  {
    const std::lock_guard lock(contexts().mutex);
    const auto found = contexts().held.find(context);
    if (found != contexts().held.end()) {
      found->second.references += Change;
      if (found->second.references == 0) contexts().held.erase(found);
    }
  }
  return Change > 0 ? pocl().clRetainContext(context) : pocl().clReleaseContext(context);
}

cl_int get_formats(cl_context context, cl_mem_flags flags, cl_mem_object_type type, cl_uint room,
                   cl_image_format* out, cl_uint* count) {
  cl_uint own = 0;
  const cl_int error = pocl().clGetSupportedImageFormats(context, flags, type, 0, nullptr, &own);
  if (error != CL_SUCCESS) return error;
  std::vector<cl_image_format> formats(own);
  if (own > 0)
    pocl().clGetSupportedImageFormats(context, flags, type, own, formats.data(), nullptr);
  if (settings().has(Quirk::video_formats) && type == CL_MEM_OBJECT_IMAGE2D) {
    formats.insert(formats.end(), {{CL_NV12_INTEL, CL_UNORM_INT8},
                                   {CL_YUYV_INTEL, CL_UNORM_INT8},
                                   {CL_DEPTH_STENCIL, CL_UNORM_INT24}});
  }
  if (out != nullptr)
    std::copy_n(formats.begin(), std::min<std::size_t>(room, formats.size()), out);
  if (count != nullptr) *count = formats.size();
  return CL_SUCCESS;
}

}  // namespace

void keep_contexts(cl_icd_dispatch& table) {
  table.clCreateContext = create_context;
  table.clRetainContext = count_context<1>;
  table.clReleaseContext = count_context<-1>;
  table.clGetSupportedImageFormats = get_formats;
}

}  // namespace vcl::paced
