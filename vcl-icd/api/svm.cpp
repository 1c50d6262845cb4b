// Shared virtual memory.
#include <bit>

#include "vcl-icd/api/pointers.hpp"
#include "vcl-icd/objects/kernel.hpp"

namespace vcl::icd {
namespace {

using Kind = VirtualMemory::Kind;

void* svm_alloc(cl_context handle, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  Context& context = Context::from(handle);
  const cl_mem_flags access = kernel_access(flags);
  const bool is_fine = (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0;
  require(std::has_single_bit(access) && (flags & ~(access | CL_MEM_SVM_FINE_GRAIN_BUFFER)) == 0,
          CL_INVALID_VALUE);
  require(!is_fine || context.any_device([](const Device& device) {
    return (device.fact<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES) &
            CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0;
  }),
          CL_INVALID_VALUE);
  return allocate(context, {is_fine ? Kind::fine_grained : Kind::coarse_grained, access}, size,
                  alignment);
}

/// The call has no status to return.
void svm_free(cl_context handle, void* pointer) {
  const auto context = Context::from(handle).share();
  if (pointer == nullptr) return;
  if (context->pointers.find_freeable(pointer) != nullptr) return context->pointers.free(pointer);
  log::warn("clSVMFree ignores {}, which no allocation of the context starts at",
            fmt::ptr(pointer));
}

void free_at_end(Queue& queue, std::vector<void*> pointers, const Events& events) {
  const std::shared_ptr<Context> context = queue.context().share();
  std::erase(pointers, nullptr);
  std::ranges::sort(pointers);
  require(std::ranges::adjacent_find(pointers) == pointers.end(), CL_INVALID_VALUE);
  for (void* each : pointers) require(context->pointers.find_freeable(each), CL_INVALID_VALUE);

  const CommandRef command = enqueue(queue, CL_COMMAND_SVM_FREE, events, {});
  // The enqueue may have waited, and let another thread free one.
  std::erase_if(pointers, [&](void* each) {
    VirtualMemory::Allocation* allocation = context->pointers.find_freeable(each);
    return allocation == nullptr || std::exchange(allocation->is_being_freed, true);
  });
  after(command, [context, pointers = std::move(pointers)] {
    for (void* each : pointers) context->pointers.free(each);
  });
}

using FreeFunction = void(CL_CALLBACK*)(cl_command_queue, cl_uint, void**, void*);

void enqueue_svm_free(cl_command_queue handle, cl_uint pointer_count, void** list,
                      FreeFunction function, void* user_data, cl_uint count,
                      const cl_event* wait_list, cl_event* event) {
  const auto queue = Queue::from(handle).share();
  require_pointers(*queue);
  const auto given = optional_list(pointer_count, list);
  std::vector<void*> pointers(given.begin(), given.end());
  if (function == nullptr)
    return free_at_end(*queue, std::move(pointers), {count, wait_list, event});

  // The program's function is the command's work, so that ends only when the function has returned.
  const CommandRef ready = enqueue(*queue, CL_COMMAND_SVM_FREE, {count, wait_list}, {});
  const std::array ends{ready, std::make_shared<Command>()};
  after(ready, [=, returned = ends.back()] {
    call_back_with(queue, [=, pointers = pointers]() mutable {
      function(handle, pointer_count, pointers.data(), user_data);
      const Runtime::Lock lock;
      returned->set_user_status(CL_COMPLETE);
    });
  });
  enqueue(*queue, CL_COMMAND_SVM_FREE, {.made = event, .own = ends}, {});
}

/// The bytes must be ones that the program can see.
Portion mappable_range(const Queue& queue, const void* pointer, std::size_t size) {
  Portion portion = allocated_range(queue, pointer, size);
  require(queue.context().pointers.find(pointer)->kind != Kind::device, CL_INVALID_VALUE);
  return portion;
}

void svm_map(cl_command_queue handle, cl_bool blocking, cl_map_flags flags, void* pointer,
             std::size_t size, cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion portion = mappable_range(queue, pointer, size);
  require(size > 0, CL_INVALID_VALUE);
  enqueue_map(queue, CL_COMMAND_SVM_MAP, portion, flags, blocking, {count, wait_list, event});
}

void svm_unmap(cl_command_queue handle, void* pointer, cl_uint count, const cl_event* wait_list,
               cl_event* event) {
  Queue& queue = Queue::from(handle);
  enqueue_unmap(queue, CL_COMMAND_SVM_UNMAP, mappable_range(queue, pointer, 0).memory, pointer,
                {count, wait_list, event});
}

/// A size of 0 stands for the whole allocation.
MigrateRequest request_svm_migration(const Queue& queue, cl_uint count, const void** pointers,
                                     const std::size_t* sizes, cl_mem_migration_flags flags) {
  require_pointers(queue);
  std::vector<Portion> portions;
  for (const void* pointer : required_list(count, pointers)) {
    const std::size_t size = sizes != nullptr ? sizes[portions.size()] : 0;
    Portion& portion = portions.emplace_back(allocated_range(queue, pointer, size));
    if (size == 0) portion.box = portion.memory->whole();
  }
  return request_migration(std::move(portions), flags);
}

std::vector<const void*> read_pointers(VirtualMemory& known, std::size_t size, const void* value) {
  require(size % sizeof(void*) == 0 && (value != nullptr || size == 0), CL_INVALID_VALUE);
  std::vector<const void*> pointers(size / sizeof(void*));
  if (size > 0) std::memcpy(static_cast<void*>(pointers.data()), value, size);
  for (const void* each : pointers) require(each == nullptr || known.find(each), CL_INVALID_VALUE);
  return pointers;
}

void set_kernel_exec_info(cl_kernel handle, cl_kernel_exec_info name, std::size_t size,
                          const void* value) {
  Kernel& kernel = Kernel::from(handle);
  Context& context = kernel.program().context();
  require(context.any_device(std::mem_fn(&Device::has_pointers)), CL_INVALID_OPERATION);
  const auto flag = [&] {
    require(size == sizeof(cl_bool) && value != nullptr, CL_INVALID_VALUE);
    return *static_cast<const cl_bool*>(value) != CL_FALSE;
  };
  DeclaredReach reach = kernel.reach.value_or(DeclaredReach());
  switch (name) {
    case CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM:
      return require(!flag(), CL_INVALID_OPERATION);
    case CL_KERNEL_EXEC_INFO_SVM_PTRS:
      reach.svm_pointers = read_pointers(context.pointers, size, value);
      break;
    case CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL:
      reach.usm_pointers = read_pointers(context.pointers, size, value);
      break;
    case CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL:
      reach.kinds[raw(Kind::host)] = flag();
      break;
    case CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL:
      reach.kinds[raw(Kind::device)] = flag();
      break;
    case CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL:
      reach.kinds[raw(Kind::shared)] = flag();
      break;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
  kernel.reach = std::move(reach);
}

}  // namespace

void add_svm_calls(cl_icd_dispatch& table) {
  table.clSVMAlloc = [](auto... arguments) { return entry<svm_alloc>(arguments..., nullptr); };
  table.clSVMFree = [](auto... arguments) { entry<svm_free>(arguments...); };
  table.clEnqueueSVMFree = entry<enqueue_svm_free>;
  table.clEnqueueSVMMemcpy = entry<&memcpy_call<CL_COMMAND_SVM_MEMCPY>>;
  table.clEnqueueSVMMemFill = enqueue_entry<request_pointer_fill, CL_COMMAND_SVM_MEMFILL>;
  table.clEnqueueSVMMap = entry<svm_map>;
  table.clEnqueueSVMUnmap = entry<svm_unmap>;
  table.clEnqueueSVMMigrateMem = enqueue_entry<request_svm_migration, CL_COMMAND_SVM_MIGRATE_MEM>;
  table.clSetKernelArgSVMPointer = entry<set_pointer_argument>;
  table.clSetKernelExecInfo = entry<set_kernel_exec_info>;
}

}  // namespace vcl::icd
