// cl_intel_unified_shared_memory, version 1.0.0.
#include "vcl-icd/api/pointers.hpp"

namespace vcl::icd {
namespace {

using Kind = VirtualMemory::Kind;

cl_mem_alloc_flags_intel read_hints(Kind kind, const cl_mem_properties_intel* properties) {
  constexpr cl_mem_alloc_flags_intel placements =
      CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
  const auto known = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (kind == Kind::shared ? placements : 0);
  cl_mem_alloc_flags_intel hints = 0;
  read_properties(properties, CL_INVALID_PROPERTY, [&](auto name, auto value) {
    require(name == CL_MEM_ALLOC_FLAGS_INTEL && (value & ~known) == 0 &&
                (value & placements) != placements,
            CL_INVALID_PROPERTY);
    hints = value;
  });
  return hints;
}

template <Kind Wanted>
void* usm_alloc(cl_context handle, cl_device_id device, const cl_mem_properties_intel* properties,
                std::size_t size, cl_uint alignment) {
  Context& context = Context::from(handle);
  const bool has_device = device != nullptr || Wanted == Kind::device;
  return allocate(context,
                  {.kind = Wanted,
                   .device = has_device ? &context.device(device) : nullptr,
                   .hints = read_hints(Wanted, properties)},
                  size, alignment);
}

void* host_alloc(cl_context context, const cl_mem_properties_intel* properties, std::size_t size,
                 cl_uint alignment) {
  return usm_alloc<Kind::host>(context, nullptr, properties, size, alignment);
}

template <Blocking How>
void usm_free(cl_context handle, void* pointer) {
  const auto context = Context::from(handle).share();
  if (pointer == nullptr) return;
  VirtualMemory::Allocation* allocation = context->pointers.find_freeable(pointer);
  require(allocation != nullptr, CL_INVALID_VALUE);
  allocation->is_being_freed = true;
  if (How == Blocking::yes) context->pointers.await_users(*allocation);
  context->pointers.free(pointer);
}

cl_unified_shared_memory_type_intel usm_type(Kind kind) {
  switch (kind) {
    case Kind::host:
      return CL_MEM_TYPE_HOST_INTEL;
    case Kind::device:
      return CL_MEM_TYPE_DEVICE_INTEL;
    case Kind::shared:
      return CL_MEM_TYPE_SHARED_INTEL;
    default:
      return CL_MEM_TYPE_UNKNOWN_INTEL;
  }
}

Info get_allocation_info(cl_context context, const void* pointer, cl_mem_info_intel name) {
  const VirtualMemory::Allocation unknown{Kind::coarse_grained};
  const auto* found = Context::from(context).pointers.find(pointer);
  const bool is_known = found != nullptr && usm_type(found->kind) != CL_MEM_TYPE_UNKNOWN_INTEL &&
                        found->memory->offset_of(pointer) < found->memory->size();
  const VirtualMemory::Allocation& allocation = is_known ? *found : unknown;
  switch (name) {
    case CL_MEM_ALLOC_TYPE_INTEL:
      return usm_type(allocation.kind);
    case CL_MEM_ALLOC_BASE_PTR_INTEL:
      return is_known ? allocation.memory->store().block()->pointer() : nullptr;
    case CL_MEM_ALLOC_SIZE_INTEL:
      return is_known ? allocation.memory->size() : 0;
    case CL_MEM_ALLOC_DEVICE_INTEL:
      return allocation.device != nullptr ? allocation.device->handle() : nullptr;
    case CL_MEM_ALLOC_FLAGS_INTEL:
      return allocation.hints;
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

MigrateRequest request_usm_migration(const Queue& queue, const void* pointer, std::size_t size,
                                     cl_mem_migration_flags flags) {
  std::vector<Portion> portions{allocated_range(queue, pointer, size)};
  if (size == 0) portions.clear();
  return request_migration(std::move(portions), flags);
}

/// The extension defines no advice.
std::monostate request_advice(const Queue& queue, const void* pointer, std::size_t size,
                              cl_mem_advice_intel advice) {
  allocated_range(queue, pointer, size);
  require(advice == 0, CL_INVALID_VALUE);
  return {};
}

}  // namespace

void add_usm_calls(Extensions& calls) {
  calls.add<clHostMemAllocINTEL_fn>("clHostMemAllocINTEL", entry<host_alloc>);
  calls.add<clDeviceMemAllocINTEL_fn>("clDeviceMemAllocINTEL", entry<&usm_alloc<Kind::device>>);
  calls.add<clSharedMemAllocINTEL_fn>("clSharedMemAllocINTEL", entry<&usm_alloc<Kind::shared>>);
  calls.add<clMemFreeINTEL_fn>("clMemFreeINTEL", entry<&usm_free<Blocking::no>>);
  calls.add<clMemBlockingFreeINTEL_fn>("clMemBlockingFreeINTEL", entry<&usm_free<Blocking::yes>>);
  calls.add<clGetMemAllocInfoINTEL_fn>("clGetMemAllocInfoINTEL", entry<get_allocation_info>);
  calls.add<clSetKernelArgMemPointerINTEL_fn>("clSetKernelArgMemPointerINTEL",
                                              entry<set_pointer_argument>);
  calls.add<clEnqueueMemFillINTEL_fn>(
      "clEnqueueMemFillINTEL", enqueue_entry<request_pointer_fill, CL_COMMAND_MEMFILL_INTEL>);
  calls.add<clEnqueueMemcpyINTEL_fn>("clEnqueueMemcpyINTEL",
                                     entry<&memcpy_call<CL_COMMAND_MEMCPY_INTEL>>);
  calls.add<clEnqueueMigrateMemINTEL_fn>(
      "clEnqueueMigrateMemINTEL",
      enqueue_entry<request_usm_migration, CL_COMMAND_MIGRATEMEM_INTEL>);
  calls.add<clEnqueueMemAdviseINTEL_fn>("clEnqueueMemAdviseINTEL",
                                        enqueue_entry<request_advice, CL_COMMAND_MEMADVISE_INTEL>);
}

}  // namespace vcl::icd
