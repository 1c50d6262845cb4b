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

void check_objects(const LaunchRequest& request, const Queue& queue) {
  for (const Footprint::Object& object : request.footprint.objects) {
    if (object.memory->image()) check_image_support(queue.device(), *object.memory->image());
    require_addressable(queue, *object.memory);
  }
}

/// For a launch that is enqueued, and not recorded.
LaunchRequest request_launch_now(const Queue& queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t* offset, const size_t* global, const size_t* local) {
  LaunchRequest request = request_launch(queue, kernel, dimensions, offset, global, local);
  add_allocations(request.footprint, request.reached_kinds, queue.context().pointers,
                  queue.physical());
  return request;
}

LaunchRequest request_task(const Queue& queue, cl_kernel kernel) {
  constexpr std::size_t one = 1;
  return request_launch_now(queue, kernel, 1, nullptr, &one, &one);
}

void get_suggested_local_size(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, size_t* local) {
  const auto queue = Queue::from(handle).share();
  require(queue->device().facts().has_extension("cl_khr_suggested_local_work_size"),
          CL_INVALID_OPERATION);
  const LaunchRequest request = request_launch(*queue, kernel, dimensions, offset, global, nullptr);
  require(!request.empty(), CL_INVALID_GLOBAL_WORK_SIZE);
  require(local != nullptr, CL_INVALID_VALUE);

  SuggestLocalSize question{request.launch};
  auto object = request.footprint.objects.begin();
  for (std::uint32_t index = 0; ArgumentValue value : request.arguments) {
    if (std::holds_alternative<View>(value)) {
      const auto& image = object++->memory->image();
      image ? question.images.push_back(*image) : void(value = std::string(sizeof(cl_mem), '\0'));
    }
    question.launch.changed.push_back({index++, std::move(value)});
  }
  const auto answer = queue->binding().ask([&](const PhysicalDevice& home) {
    SuggestLocalSize there = question;
    request.executable->on(home)->address(there.launch);
    return there;
  });
  std::get<std::string>(answer).copy(reinterpret_cast<char*>(local), dimensions * sizeof(size_t));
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
  check_objects(request, queue);
  if (VirtualMemory& pointers = queue.context().pointers;
      kernel.reach || !pointers.allocations().empty()) {
    add_reach(request, kernel.reach, pointers, queue.physical());
  }
  return request;
}

void add_suggestion_calls(Extensions& calls) {
  calls.add<clGetKernelSuggestedLocalWorkSizeKHR_fn>("clGetKernelSuggestedLocalWorkSizeKHR",
                                                     entry<get_suggested_local_size>);
}

void add_launch_calls(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = enqueue_entry<request_launch_now, CL_COMMAND_NDRANGE_KERNEL>;
  table.clEnqueueTask = enqueue_entry<request_task, CL_COMMAND_TASK>;
}

}  // namespace vcl::icd
