// Each of these checks the arguments that an OpenCL call has between its queue and its wait list.
// Enqueueing, command buffers and sequences all use them.
#pragma once

#include "vcl-icd/api/enqueue.hpp"

namespace vcl::icd {

/// As `buffer_range`, for the calls that OpenCL lets take a size of 0. That gives an empty box.
Portion buffer_range_or_empty(const Queue& queue, cl_mem handle, size_t offset, size_t size);

// These three take portions that have been checked.
CopyRequest request_copy(Portion from, Portion to);
DriverRequest request_fill(const Portion& to, const void* pattern, size_t pattern_size);
MigrateRequest request_migration(std::vector<Portion> portions, cl_mem_migration_flags flags);

LaunchRequest request_launch(const Queue& queue, cl_kernel handle, cl_uint dimensions,
                             const size_t* offset, const size_t* global, const size_t* local);

CopyRequest request_copy_buffer(const Queue& queue, cl_mem source, cl_mem target,
                                size_t source_offset, size_t target_offset, size_t size);

CopyRequest request_copy_buffer_rect(const Queue& queue, cl_mem source, cl_mem target,
                                     const size_t* source_origin, const size_t* target_origin,
                                     const size_t* region, size_t source_row_pitch,
                                     size_t source_slice_pitch, size_t target_row_pitch,
                                     size_t target_slice_pitch);

CopyRequest request_copy_image(const Queue& queue, cl_mem source, cl_mem target,
                               const size_t* source_origin, const size_t* target_origin,
                               const size_t* region);

CopyRequest request_copy_image_to_buffer(const Queue& queue, cl_mem image, cl_mem buffer,
                                         const size_t* origin, const size_t* region, size_t offset);

CopyRequest request_copy_buffer_to_image(const Queue& queue, cl_mem buffer, cl_mem image,
                                         size_t offset, const size_t* origin, const size_t* region);

DriverRequest request_fill_buffer(const Queue& queue, cl_mem buffer, const void* pattern,
                                  size_t pattern_size, size_t offset, size_t size);

DriverRequest request_fill_image(const Queue& queue, cl_mem image, const void* color,
                                 const size_t* origin, const size_t* region);

template <auto Check, cl_command_type Type, class Signature = decltype(Check)>
struct Enqueuer;

template <auto Check, cl_command_type Type, class Checked, class... Arguments>
struct Enqueuer<Check, Type, Checked (*)(const Queue&, Arguments...)> {
  static void call(cl_command_queue handle, Arguments... arguments, cl_uint count,
                   const cl_event* wait_list, cl_event* event) {
    Queue& queue = Queue::from(handle);
    enqueue(queue, Type, {count, wait_list, event}, Check(queue, arguments...));
  }
};

/// The clEnqueue entry point for one of the functions above.
template <auto Check, cl_command_type Type>
inline constexpr auto enqueue_entry = entry<&Enqueuer<Check, Type>::call>;

}  // namespace vcl::icd
