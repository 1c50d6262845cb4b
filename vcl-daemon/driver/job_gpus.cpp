#include "vcl-daemon/driver/job_gpus.hpp"

#include <algorithm>
#include <cstdlib>

#include "vcl-wire/config/text.hpp"

namespace vcl::daemon {

void keep_job_gpus(std::vector<cl_device_id>& devices) {
  const char* list = std::getenv(job_gpus_variable);
  if (list == nullptr) return;
  const auto given = text::split(list, ",");

  std::vector<cl_device_id> gpus;
  for (cl_device_id device : devices) {
    cl_device_type type = 0;
    clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, nullptr);
    if ((type & CL_DEVICE_TYPE_GPU) != 0) gpus.push_back(device);
  }
  // A control group, or a variable such as CUDA_VISIBLE_DEVICES, has hidden the others already, and
  // the numbers no longer apply.
  if (gpus.size() <= given.size()) return;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (std::ranges::count(given, std::to_string(i)) == 0) std::erase(devices, gpus[i]);
  }
}

}  // namespace vcl::daemon
