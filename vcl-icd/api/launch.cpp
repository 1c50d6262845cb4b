// A launch waits for no answer, so every error that the spec lists for it is found here.
#include "vcl-icd/api/enqueue.hpp"
#include "vcl-icd/core/planner.hpp"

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
  require(items > 0 && items <= facts.work_group_size, CL_INVALID_WORK_GROUP_SIZE);
  for (cl_uint axis = 0; axis < sizes.dimensions; ++axis) {
    require(kernel.allows_uneven_groups || launch.global[axis] % launch.local[axis] == 0,
            CL_INVALID_WORK_GROUP_SIZE);
  }
}

void enqueue_launch(cl_command_queue queue_handle, cl_kernel kernel_handle, cl_command_type type,
                    const Sizes& sizes, const Events& events) {
  Queue& queue = Queue::from(queue_handle);
  const Kernel& kernel = Kernel::from(kernel_handle);
  require(&kernel.program().context() == &queue.context(), CL_INVALID_CONTEXT);
  const Device& device = queue.device();
  const Kernel::Instance* instance = kernel.instance(device);
  require(instance != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);

  LaunchRequest request = kernel.request(*instance);
  set_global_sizes(request.launch, device.limits(), sizes);
  if (std::ranges::count(request.launch.global, 0U) > 0)
    return enqueue(queue, type, events, nullptr);
  set_local_sizes(request.launch, *instance, sizes);
  require(kernel.local_memory(*instance) <= device.limits().local_memory, CL_OUT_OF_RESOURCES);
  for (const LaunchArgument& argument : request.arguments) {
    if (argument.memory && argument.memory->image()) {
      check_image_support(device, *argument.memory->image());
    }
  }
  enqueue(queue, type, events,
          [request = std::move(request)](Planner& planner) { planner.launch(request); });
}

void enqueue_nd_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const std::size_t* offset, const std::size_t* global,
                      const std::size_t* local, cl_uint count, const cl_event* wait_list,
                      cl_event* event) {
  enqueue_launch(queue, kernel, CL_COMMAND_NDRANGE_KERNEL, {dimensions, offset, global, local},
                 {count, wait_list, event});
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                  const cl_event* wait_list, cl_event* event) {
  constexpr std::size_t one = 1;
  enqueue_launch(queue, kernel, CL_COMMAND_TASK, {1, nullptr, &one, &one},
                 {count, wait_list, event});
}

}  // namespace

void add_launch_calls(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = entry<enqueue_nd_range>;
  table.clEnqueueTask = entry<enqueue_task>;
}

}  // namespace vcl::icd
