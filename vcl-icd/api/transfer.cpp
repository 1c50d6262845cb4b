// Reads and writes, of buffers and of images. Each comes down to boxes.
#include "vcl-icd/api/pointers.hpp"

namespace vcl::icd {
namespace {

/// Here and below, `Pointer` is void* for a read and const void* for a write.
template <cl_command_type Type, class Pointer>
void transfer(Queue& queue, const Portion& portion, Pointer pointer, const Box& host_box,
              cl_bool blocking, const Events& events) {
  constexpr bool reads = std::is_same_v<Pointer, void*>;
  require(pointer != nullptr, CL_INVALID_VALUE);
  check_host_access(*portion.memory, reads, !reads);
  // SYCL copies between a buffer and a device allocation with these calls.
  const Pointee other =
      portion.box.size() > 0 ? pointee_of(queue.context(), pointer, host_box) : Pointee{{}, true};
  if (!other.is_on_host) {
    require_addressable(queue, *other.portion.memory);
    auto copy = reads ? request_copy(portion, other.portion) : request_copy(other.portion, portion);
    return void(enqueue(queue, Type, events, std::move(copy), blocking_if(blocking)));
  }
  enqueue(queue, Type, events,
          std::conditional_t<reads, ReadRequest, WriteRequest>{portion, pointer, host_box,
                                                               other.host_owner()},
          blocking_if(blocking,
                      reads || portion.box.size() == 0 ? Blocking::yes : Blocking::until_taken));
}

template <cl_command_type Type, class Pointer>
void transfer_range(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                    size_t size, Pointer pointer, cl_uint count, const cl_event* wait_list,
                    cl_event* event) {
  Queue& queue = Queue::from(handle);
  transfer<Type>(queue, buffer_range_or_empty(queue, buffer, offset, size), pointer,
                 Box::linear(0, size), blocking, {count, wait_list, event});
}

template <cl_command_type Type, class Pointer>
void transfer_rect(cl_command_queue handle, cl_mem buffer, cl_bool blocking, const size_t* origin,
                   const size_t* host_origin, const size_t* region, size_t row_pitch,
                   size_t slice_pitch, size_t host_row_pitch, size_t host_slice_pitch,
                   Pointer pointer, cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion portion = buffer_rectangle(queue, buffer, origin, region, row_pitch, slice_pitch);
  transfer<Type>(queue, portion, pointer,
                 rectangle(host_origin, region, host_row_pitch, host_slice_pitch), blocking,
                 {count, wait_list, event});
}

/// The program's side of an image's read or write. Its pitches need not be multiples of anything.
Box host_pixels(const Portion& image, size_t row_pitch, size_t slice_pitch) {
  const cl_mem_object_type type = image.memory->image()->type;
  const bool layered = type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  Box box = image.box.packed();
  if (row_pitch != 0) box.row_pitch = row_pitch;
  require(box.row_pitch >= box.width, CL_INVALID_VALUE);
  if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY && slice_pitch != 0) box.row_pitch = slice_pitch;
  box.slice_pitch = layered && slice_pitch != 0 ? slice_pitch : box.row_pitch * box.rows;
  require(box.fits(CL_LONG_MAX), CL_INVALID_VALUE);
  return box;
}

template <cl_command_type Type, class Pointer>
void transfer_image(cl_command_queue handle, cl_mem image, cl_bool blocking, const size_t* origin,
                    const size_t* region, size_t row_pitch, size_t slice_pitch, Pointer pointer,
                    cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion portion = image_region(queue, image, origin, region);
  transfer<Type>(queue, portion, pointer, host_pixels(portion, row_pitch, slice_pitch), blocking,
                 {count, wait_list, event});
}

}  // namespace

void add_transfer_calls(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<&transfer_range<CL_COMMAND_READ_BUFFER, void*>>;
  table.clEnqueueWriteBuffer = entry<&transfer_range<CL_COMMAND_WRITE_BUFFER, const void*>>;
  table.clEnqueueReadBufferRect = entry<&transfer_rect<CL_COMMAND_READ_BUFFER_RECT, void*>>;
  table.clEnqueueWriteBufferRect = entry<&transfer_rect<CL_COMMAND_WRITE_BUFFER_RECT, const void*>>;
  table.clEnqueueReadImage = entry<&transfer_image<CL_COMMAND_READ_IMAGE, void*>>;
  table.clEnqueueWriteImage = entry<&transfer_image<CL_COMMAND_WRITE_IMAGE, const void*>>;
}

}  // namespace vcl::icd
