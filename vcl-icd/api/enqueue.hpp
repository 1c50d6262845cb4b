// The one path of every enqueue, and the checks that several share.
#pragma once

#include "vcl-icd/api/entry.hpp"
#include "vcl-icd/objects/event.hpp"
#include "vcl-icd/objects/request.hpp"

namespace vcl::icd {

/// The last three parameters of an enqueue call.
struct Events {
  cl_uint count;
  const cl_event* wait_list;
  cl_event* made;
  std::span<const CommandRef> own;  ///< More to wait for, of which the program has no events.
};

enum class Blocking : std::uint8_t {
  no,
  yes,
  until_taken,  ///< a write: if nothing runs before it, it returns once its bytes are on their way
};

inline Blocking blocking_if(cl_bool blocking, Blocking how = Blocking::yes) {
  return blocking != CL_FALSE ? how : Blocking::no;
}

CommandRef enqueue(Queue& queue, cl_command_type type, const Events& events, Request&& request,
                   Blocking blocking = Blocking::no, Queue::Ordering ordering = {});

/// For a copy that the planner has no single command for. Returns the second.
CommandRef enqueue_in_two(Queue& queue, cl_command_type type, Request first, Request second,
                          cl_bool blocking, const Events& events);

/// One of several commands that are enqueued together.
struct Enqueuing {
  Queue& queue;
  Events events;
  Request request;
};

/// Enqueues all of them, or none if a wait list is bad. The lock is not released between two.
void enqueue_together(cl_command_type type, std::vector<Enqueuing> entries);

/// These check that it is of the queue's context, and that the queue's device can use it.
std::shared_ptr<Memory> buffer_for(const Queue& queue, cl_mem handle);
std::shared_ptr<Memory> image_for(const Queue& queue, cl_mem handle);
std::shared_ptr<Memory> memory_for(const Queue& queue, cl_mem handle);

/// Throws CL_INVALID_OPERATION, and tells why, if it is a pointer's memory that the queue's device
/// has no addresses for.
void require_addressable(const Queue& queue, const Memory& memory);

void check_host_access(const Memory& memory, bool reads, bool writes);

// These give boxes of the object's store, and throw CL_INVALID_VALUE for one that does not fit.
Box buffer_box(const Memory& buffer, std::size_t offset, std::size_t size);
Box image_box(const Memory& image, const std::size_t* origin, const std::size_t* region);

/// The box of a rectangular call, which must lie below `limit`.
Box rectangle(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch,
              std::uint64_t limit = CL_LONG_MAX);

// These check both the object and the box.
Portion buffer_range(const Queue& queue, cl_mem handle, size_t offset, size_t size);
Portion buffer_rectangle(const Queue& queue, cl_mem handle, const size_t* origin,
                         const size_t* region, size_t row_pitch, size_t slice_pitch);
Portion image_region(const Queue& queue, cl_mem handle, const size_t* origin, const size_t* region);

/// Returns where the program finds the bytes.
void* enqueue_map(Queue& queue, cl_command_type type, const Portion& portion, cl_map_flags flags,
                  cl_bool blocking, const Events& events);
void enqueue_unmap(Queue& queue, cl_command_type type, const std::shared_ptr<Memory>& memory,
                   const void* pointer, const Events& events);

/// Checks a memory object's flags, and returns them with what they inherit from `parent`.
cl_mem_flags checked_flags(cl_mem_flags flags, const void* host_pointer, const Memory* parent);
std::vector<cl_mem_properties> read_memory_properties(const cl_mem_properties* list);

/// The kernels' access alone, with its default filled in.
cl_mem_flags kernel_access(cl_mem_flags flags);

/// As OpenCL counts it: 0 for an image that has no slices and is no array.
std::uint64_t slice_pitch_of(const ImageLayout& image);

/// Throws CL_INVALID_IMAGE_SIZE or CL_IMAGE_FORMAT_NOT_SUPPORTED.
void check_image_support(const Device& device, const ImageLayout& image);

}  // namespace vcl::icd
