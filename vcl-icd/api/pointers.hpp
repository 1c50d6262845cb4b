// What shared virtual memory, unified shared memory and other calls that take pointers have in
// common. All throw CL_INVALID_VALUE for bytes that are partly in an allocation, or in a freed one.
#pragma once

#include "vcl-icd/api/requests.hpp"

namespace vcl::icd {

/// Where the bytes are that a pointer names.
struct Pointee {
  /// Of an allocation. Its memory is null for memory of the program's own.
  Portion portion;
  /// Whether they are at the pointer, or come there unasked: they are the program's own, coherent,
  /// or mapped for writing.
  bool is_on_host;

  /// For a request that uses them there.
  [[nodiscard]] std::shared_ptr<const void> host_owner() const {
    return portion.memory ? portion.memory->store().block() : nullptr;
  }
};

/// `box` counts from `pointer`.
Pointee pointee_of(Context& context, const void* pointer, const Box& box);
/// The same, for bytes that must be in an allocation. `size` may be 0.
Portion allocated_range(const Queue& queue, const void* pointer, std::size_t size);

/// For memory that an object is made from. Throws CL_INVALID_HOST_PTR if this process cannot read
/// it.
inline void require_on_host(const void* pointer, std::uint64_t size) {
  const auto start = reinterpret_cast<std::uintptr_t>(pointer);
  require(pointer == nullptr || !Arena::forbids({start, start + size}), CL_INVALID_HOST_PTR);
}

/// Throws CL_INVALID_OPERATION if its device has no pointers.
void require_pointers(const Queue& queue);

/// Checks the size and the alignment.
void* allocate(Context& context, VirtualMemory::Allocation wanted, std::size_t size,
               cl_uint alignment);

void set_pointer_argument(cl_kernel handle, cl_uint index, const void* pointer);

DriverRequest request_pointer_fill(const Queue& queue, void* pointer, const void* pattern,
                                   std::size_t pattern_size, std::size_t size);

/// Either side may be the program's own memory.
void enqueue_memcpy(Queue& queue, cl_command_type type, cl_bool blocking, void* to,
                    const void* from, std::size_t size, const Events& events);
/// Checks the two pointers of such a copy.
void check_memcpy(const void* to, const void* from, std::size_t size);

template <cl_command_type Type>
void memcpy_call(cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                 std::size_t size, cl_uint count, const cl_event* wait_list, cl_event* event) {
  enqueue_memcpy(Queue::from(queue), Type, blocking, to, from, size, {count, wait_list, event});
}

}  // namespace vcl::icd
