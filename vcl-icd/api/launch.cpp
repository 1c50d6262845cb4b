// A launch waits for no answer, so every error that the spec lists for it is found here.
#include "vcl-icd/api/requests.hpp"
#include "vcl-icd/objects/kernel.hpp"

namespace vcl::icd {
namespace {

struct Sizes {
  cl_uint dimensions;
  const std::size_t* offset;
  const std::size_t* global;
  const std::size_t* local;
};

void set_global_sizes(Launch& launch, const Device::Limits& limits, const Sizes& sizes) {
  require(sizes.dimensions >= 1 && sizes.dimensions <= launch.global.size(),
          CL_INVALID_WORK_DIMENSION);
  launch.dimensions = static_cast<std::uint8_t>(sizes.dimensions);
  launch.global.fill(1);
  for (cl_uint axis = 0; axis < sizes.dimensions; ++axis) {
    const std::size_t global = launch.global[axis] =
        sizes.global != nullptr ? sizes.global[axis] : 0;
    require((global > 0 || limits.allows_empty_launch) && global <= limits.largest_size,
            CL_INVALID_GLOBAL_WORK_SIZE);
    launch.offset[axis] = sizes.offset != nullptr ? sizes.offset[axis] : 0;
    require(launch.offset[axis] <= limits.largest_size - global, CL_INVALID_GLOBAL_OFFSET);
  }
}

void set_local_sizes(Launch& launch, const Kernel::Instance& kernel, const Sizes& sizes) {
  const KernelFacts& facts = kernel.facts();
  const bool required = facts.required_size[0] != 0;
  if (sizes.local == nullptr && !required) return;

  launch.local.fill(1);
  std::copy_n(sizes.local != nullptr ? sizes.local : facts.required_size.data(), sizes.dimensions,
              launch.local.begin());
  require(!required || launch.local == facts.required_size, CL_INVALID_WORK_GROUP_SIZE);

  const std::vector<std::size_t>& most = kernel.device->limits().work_item_sizes;
  std::uint64_t items = 1;
  for (cl_uint axis = 0; axis < sizes.dimensions; ++axis) {
    require(axis >= most.size() || launch.local[axis] <= most[axis], CL_INVALID_WORK_ITEM_SIZE);
    items *= launch.local[axis];
  }
  require(items > 0 && items <= std::max(facts.work_group_size,
                                         kernel.device->limits().unreported_group_size),
          CL_INVALID_WORK_GROUP_SIZE);
  for (cl_uint axis = 0; axis < sizes.dimensions; ++axis) {
    require(kernel.allows_uneven_groups || launch.global[axis] % launch.local[axis] == 0,
            CL_INVALID_WORK_GROUP_SIZE);
  }
}

LaunchRequest request_task(const Queue& queue, cl_kernel kernel) {
  constexpr std::size_t one = 1;
  return request_launch(queue, kernel, 1, nullptr, &one, &one);
}

}  // namespace

LaunchRequest request_launch(const Queue& queue, cl_kernel handle, cl_uint dimensions,
                             const size_t* offset, const size_t* global, const size_t* local) {
  const Kernel& kernel = Kernel::from(handle);
  require(&kernel.program().context() == &queue.context(), CL_INVALID_CONTEXT);
  const Device& device = queue.device();
  const Kernel::Instance* instance = kernel.instance(device);
  require(instance != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);

  const Sizes sizes{dimensions, offset, global, local};
  LaunchRequest request = kernel.request(*instance);
  set_global_sizes(request.launch, device.limits(), sizes);
  if (request.empty()) return request;
  set_local_sizes(request.launch, *instance, sizes);
  require(kernel.local_memory(*instance) <= device.limits().local_memory, CL_OUT_OF_RESOURCES);
  for (const Footprint::Object& object : request.footprint.objects) {
    if (object.memory->image()) check_image_support(device, *object.memory->image());
  }
  return request;
}

void add_launch_calls(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = enqueue_entry<request_launch, CL_COMMAND_NDRANGE_KERNEL>;
  table.clEnqueueTask = enqueue_entry<request_task, CL_COMMAND_TASK>;
}

}  // namespace vcl::icd
