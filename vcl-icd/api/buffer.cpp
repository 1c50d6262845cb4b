// Creating buffers, and what all memory objects share.
#include <bit>

#include "vcl-icd/api/pointers.hpp"

namespace vcl::icd {
namespace {

constexpr cl_mem_flags access_bits = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags host_access_bits =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags host_pointer_bits =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

cl_mem create_buffer_with_properties(cl_context handle, const cl_mem_properties* properties,
                                     cl_mem_flags flags, std::size_t size, void* host_pointer) {
  Context& context = Context::from(handle);
  auto given = read_memory_properties(properties);
  flags = checked_flags(flags, host_pointer, nullptr);
  const auto can_hold = [&](const Device& device) {
    return size <= device.fact<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  };
  if (size == 0 || !context.any_device(can_hold)) context.refuse_size(size);
  Memory::Description description{flags, std::move(given), size};
  const auto* allocation = context.pointers.find(host_pointer);
  if (allocation == nullptr || (flags & CL_MEM_USE_HOST_PTR) == 0) {
    require_on_host(host_pointer, size);
    return Memory::create(context, std::move(description), host_pointer).handle();
  }
  Memory& whole = *allocation->memory;
  require(size <= whole.size() - whole.offset_of(host_pointer), CL_INVALID_BUFFER_SIZE);
  return Memory::create(whole, std::move(description), whole.offset_of(host_pointer)).handle();
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host_pointer) {
  return create_buffer_with_properties(context, nullptr, flags, size, host_pointer);
}

cl_mem create_sub_buffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* info) {
  Memory& parent = Memory::from(handle);
  require(!parent.image() && parent.associated() == nullptr, CL_INVALID_MEM_OBJECT);
  flags = checked_flags(flags, nullptr, &parent);
  require(type == CL_BUFFER_CREATE_TYPE_REGION && info != nullptr, CL_INVALID_VALUE);
  const auto& region = *static_cast<const cl_buffer_region*>(info);
  require(region.size > 0, CL_INVALID_BUFFER_SIZE);
  require(Box::linear(region.origin, region.size).fits(parent.size()), CL_INVALID_VALUE);
  require(parent.context().any_device([&](const Device& device) {
    return region.origin % device.limits().sub_buffer_alignment == 0;
  }),
          CL_MISALIGNED_SUB_BUFFER_OFFSET);
  return Memory::create(parent, Memory::Description{flags, {}, region.size}, region.origin)
      .handle();
}

Info get_memory_info(cl_mem handle, cl_mem_info name) {
  Memory& memory = Memory::from(handle);
  const Memory* associated = memory.associated();
  switch (name) {
    case CL_MEM_TYPE:
      return memory.image() ? memory.image()->type : cl_uint{CL_MEM_OBJECT_BUFFER};
    case CL_MEM_FLAGS:
      return memory.flags();
    case CL_MEM_SIZE:
      return memory.size();
    case CL_MEM_HOST_PTR:
      return memory.host_pointer();
    case CL_MEM_MAP_COUNT:
      return static_cast<cl_uint>(memory.mappings().size());
    case CL_MEM_REFERENCE_COUNT:
      return memory.references();
    case CL_MEM_CONTEXT:
      return memory.context().handle();
    case CL_MEM_ASSOCIATED_MEMOBJECT:
      return associated != nullptr ? associated->handle() : nullptr;
    case CL_MEM_OFFSET:
      return associated != nullptr ? memory.offset() - associated->offset() : 0;
    case CL_MEM_USES_SVM_POINTER:
      return static_cast<cl_bool>(memory.store().block() != nullptr);
    case CL_MEM_PROPERTIES:
      return memory.properties();
    default:
      throw ClError(CL_INVALID_VALUE);
  }
}

}  // namespace

cl_mem_flags kernel_access(cl_mem_flags flags) {
  return (flags & access_bits) != 0 ? flags & access_bits : CL_MEM_READ_WRITE;
}

cl_mem_flags checked_flags(cl_mem_flags flags, const void* host_pointer, const Memory* parent) {
  const auto at_most_one = [&](cl_mem_flags bits) { return std::popcount(flags & bits) <= 1; };
  require((flags & ~(access_bits | host_access_bits | host_pointer_bits)) == 0 &&
              at_most_one(access_bits) && at_most_one(host_access_bits) &&
              at_most_one(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR) &&
              at_most_one(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR),
          CL_INVALID_VALUE);
  require(parent == nullptr || (flags & host_pointer_bits) == 0, CL_INVALID_VALUE);
  require(
      (host_pointer != nullptr) == ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0),
      CL_INVALID_HOST_PTR);
  if (parent == nullptr) return flags != 0 ? flags : CL_MEM_READ_WRITE;

  // It may have fewer rights than its parent, but no more.
  const cl_mem_flags above = parent->flags();
  if ((flags & access_bits) == 0) flags |= above & access_bits;
  if ((flags & host_access_bits) == 0) flags |= above & host_access_bits;
  require(kernel_access(above) == CL_MEM_READ_WRITE || kernel_access(above) == kernel_access(flags),
          CL_INVALID_VALUE);
  require((above & host_access_bits) == 0 ||
              (flags & host_access_bits & (above | CL_MEM_HOST_NO_ACCESS)) != 0,
          CL_INVALID_VALUE);
  return flags | (above & host_pointer_bits);
}

std::vector<cl_mem_properties> read_memory_properties(const cl_mem_properties* list) {
  return read_properties(list, CL_INVALID_PROPERTY,
                         [](auto, auto) { throw ClError(CL_INVALID_PROPERTY); });
}

void add_buffer_calls(cl_icd_dispatch& table) {
  table.clCreateBuffer = entry<create_buffer>;
  table.clCreateBufferWithProperties = entry<create_buffer_with_properties>;
  table.clCreateSubBuffer = entry<create_sub_buffer>;
  table.clRetainMemObject = entry<retain<Memory>>;
  table.clReleaseMemObject = entry<release<Memory>>;
  table.clGetMemObjectInfo = entry<get_memory_info>;
  table.clSetMemObjectDestructorCallback = entry<&set_destructor<Memory>>;
}

}  // namespace vcl::icd
