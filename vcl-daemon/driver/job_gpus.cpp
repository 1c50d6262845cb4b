#include "vcl-daemon/driver/job_gpus.hpp"

#include <algorithm>
#include <cstdlib>

#include "common/text.hpp"
#include "vcl-daemon/driver/device_facts.hpp"

namespace vcl::daemon {

void keep_job_gpus(std::vector<cl_device_id>& devices) {
  const char* list = std::getenv(job_gpus_variable);
  if (list == nullptr) return;
  const auto given = text::split(list, ",");

  // Slurm counts cards, and a card may show a device for each of its tiles.
  std::vector<std::string> cards;
  std::vector<std::pair<cl_device_id, std::size_t>> gpus;  // each with its card's number
  for (cl_device_id device : devices) {
    const auto type = query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE);
    if ((type & CL_DEVICE_TYPE_GPU) == 0) continue;
    const std::string address = bus_address(device);
    const auto known = address.empty() ? cards.end() : std::ranges::find(cards, address);
    gpus.emplace_back(device, known - cards.begin());
    if (known == cards.end()) cards.push_back(address);
  }
  // A control group, or a variable such as CUDA_VISIBLE_DEVICES, has hidden the others already, and
  // the numbers no longer apply.
  if (cards.size() <= given.size()) return;
  for (const auto& [gpu, card] : gpus) {
    if (std::ranges::count(given, std::to_string(card)) == 0) std::erase(devices, gpu);
  }
}

}  // namespace vcl::daemon
