#include "vcl-icd/api/pointers.hpp"

#include <bit>

#include "vcl-icd/objects/kernel.hpp"

namespace vcl::icd {

Pointee pointee_of(Context& context, const void* pointer, const Box& box) {
  const auto* allocation = context.pointers.find(pointer);
  if (allocation == nullptr) {
    require(!Arena::forbids(box.moved(reinterpret_cast<std::uintptr_t>(pointer)).hull()),
            CL_INVALID_VALUE);
    return {{}, true};
  }
  const std::shared_ptr<Memory>& memory = allocation->memory;
  const std::uint64_t offset = memory->offset_of(pointer);
  require(box.fits(memory->size() - offset), CL_INVALID_VALUE);
  const Box within = box.moved(offset);
  const bool is_mapped = allocation->kind == VirtualMemory::Kind::coarse_grained &&
                         memory->is_mapped_for_writing(within);
  return {{memory, within}, allocation->is_coherent() || is_mapped};
}

Portion allocated_range(const Queue& queue, const void* pointer, std::size_t size) {
  require_pointers(queue);
  const auto* allocation = queue.context().pointers.find(pointer);
  require(allocation != nullptr, CL_INVALID_VALUE);
  if (size == 0) return {allocation->memory, Box{}};
  return pointee_of(queue.context(), pointer, Box::linear(0, size)).portion;
}

void require_pointers(const Queue& queue) {
  require(queue.device().has_pointers(), CL_INVALID_OPERATION);
}

void* allocate(Context& context, VirtualMemory::Allocation wanted, std::size_t size,
               cl_uint alignment) {
  // The specification stops at that of long16, but Intel's drivers go on to this.
  constexpr cl_uint greatest_alignment = 64 << 10;
  const auto is_user = [&](const Device& device) {
    return device.has_pointers() && (wanted.device == nullptr || wanted.device == &device);
  };
  const auto is_too_small = [&](const Device& device) {
    return is_user(device) && size > device.fact<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  };
  require(context.any_device(is_user), CL_INVALID_OPERATION);
  require(std::popcount(alignment) <= 1 && alignment <= greatest_alignment, CL_INVALID_VALUE);
  if (size == 0 || context.any_device(is_too_small)) context.refuse_size(size);
  return context.pointers.allocate(std::move(wanted), size, alignment);
}

void set_pointer_argument(cl_kernel handle, cl_uint index, const void* pointer) {
  Kernel& kernel = Kernel::from(handle);
  require(kernel.program().context().any_device(std::mem_fn(&Device::has_pointers)),
          CL_INVALID_OPERATION);
  kernel.set_pointer(index, pointer);
}

DriverRequest request_pointer_fill(const Queue& queue, void* pointer, const void* pattern,
                                   std::size_t pattern_size, std::size_t size) {
  const Portion to = allocated_range(queue, pointer, size);
  require_addressable(queue, *to.memory);
  return request_fill(to, pattern, pattern_size);
}

void check_memcpy(const void* to, const void* from, std::size_t size) {
  const auto target = reinterpret_cast<std::uintptr_t>(to);
  const auto source = reinterpret_cast<std::uintptr_t>(from);
  require(target != 0 && source != 0 && size <= UINTPTR_MAX - std::max(target, source),
          CL_INVALID_VALUE);
  require(std::max(target, source) - std::min(target, source) >= size, CL_MEM_COPY_OVERLAP);
}

// Memory that is on the host is used where it is, so that a staging area costs no memory on a
// device.
void enqueue_memcpy(Queue& queue, cl_command_type type, cl_bool blocking, void* to,
                    const void* from, std::size_t size, const Events& events) {
  require_pointers(queue);
  Context& context = queue.context();
  check_memcpy(to, from, size);
  const auto submit = [&](Request request, Blocking how = Blocking::yes) {
    enqueue(queue, type, events, std::move(request), blocking_if(blocking, how));
  };
  if (size == 0) return submit({});
  const Box all = Box::linear(0, size);
  const Pointee source = pointee_of(context, from, all);
  const Pointee target = pointee_of(context, to, all);
  const auto write_to = [&](const Portion& portion, bool stays_on_host) {
    return WriteRequest{portion, from, all, source.host_owner(), stays_on_host};
  };
  const auto read_from = [&](const Portion& portion) {
    return ReadRequest{portion, to, all, target.host_owner()};
  };

  if (source.is_on_host && target.is_on_host) {
    const auto between = make_scratch(context, size);
    enqueue_in_two(queue, type, write_to({between, all}, true), read_from({between, all}), blocking,
                   events);
    return;
  }
  if (source.is_on_host) return submit(write_to(target.portion, false), Blocking::until_taken);
  if (target.is_on_host) return submit(read_from(source.portion));
  const auto is_here = [&](const Pointee& side) {
    return side.portion.memory->store().can_be_on(queue.physical());
  };
  if (is_here(source) && is_here(target))
    return submit(CopyRequest{source.portion, target.portion});
  const auto between = std::make_shared<std::vector<std::byte>>(size);
  enqueue_in_two(queue, type, ReadRequest{source.portion, between->data(), all, between},
                 WriteRequest{target.portion, between->data(), all, between}, blocking, events);
}

}  // namespace vcl::icd
