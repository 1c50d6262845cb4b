// Reads and writes, of buffers and of images. Each comes down to boxes.
#include "vcl-icd/api/requests.hpp"

namespace vcl::icd {
namespace {

void read_portion(Queue& queue, cl_command_type type, const Portion& from, void* pointer,
                  const Box& host_box, cl_bool blocking, const Events& events) {
  require(pointer != nullptr, CL_INVALID_VALUE);
  check_host_access(*from.memory, true, false);
  enqueue(queue, type, events, ReadRequest{from, pointer, host_box}, blocking_if(blocking));
}

void write_portion(Queue& queue, cl_command_type type, const Portion& to, const void* pointer,
                   const Box& host_box, cl_bool blocking, const Events& events) {
  require(pointer != nullptr, CL_INVALID_VALUE);
  check_host_access(*to.memory, false, true);
  enqueue(queue, type, events, WriteRequest{to, pointer, host_box},
          blocking_if(blocking, to.box.size() != 0 ? Blocking::until_taken : Blocking::yes));
}

// ---- Buffers ----

void read_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                 size_t size, void* pointer, cl_uint count, const cl_event* wait_list,
                 cl_event* event) {
  Queue& queue = Queue::from(handle);
  read_portion(queue, CL_COMMAND_READ_BUFFER, buffer_range_or_empty(queue, buffer, offset, size),
               pointer, Box::linear(0, size), blocking, {count, wait_list, event});
}

void write_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                  size_t size, const void* pointer, cl_uint count, const cl_event* wait_list,
                  cl_event* event) {
  Queue& queue = Queue::from(handle);
  write_portion(queue, CL_COMMAND_WRITE_BUFFER, buffer_range_or_empty(queue, buffer, offset, size),
                pointer, Box::linear(0, size), blocking, {count, wait_list, event});
}

// ---- Rectangles ----

void read_buffer_rect(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                      const size_t* origin, const size_t* host_origin, const size_t* region,
                      size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                      size_t host_slice_pitch, void* pointer, cl_uint count,
                      const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion from = buffer_rectangle(queue, buffer, origin, region, row_pitch, slice_pitch);
  read_portion(queue, CL_COMMAND_READ_BUFFER_RECT, from, pointer,
               rectangle(host_origin, region, host_row_pitch, host_slice_pitch), blocking,
               {count, wait_list, event});
}

void write_buffer_rect(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                       const size_t* origin, const size_t* host_origin, const size_t* region,
                       size_t row_pitch, size_t slice_pitch, size_t host_row_pitch,
                       size_t host_slice_pitch, const void* pointer, cl_uint count,
                       const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion to = buffer_rectangle(queue, buffer, origin, region, row_pitch, slice_pitch);
  write_portion(queue, CL_COMMAND_WRITE_BUFFER_RECT, to, pointer,
                rectangle(host_origin, region, host_row_pitch, host_slice_pitch), blocking,
                {count, wait_list, event});
}

// ---- Images ----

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

void read_image(cl_command_queue handle, cl_mem image, cl_bool blocking, const size_t* origin,
                const size_t* region, size_t row_pitch, size_t slice_pitch, void* pointer,
                cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion from = image_region(queue, image, origin, region);
  read_portion(queue, CL_COMMAND_READ_IMAGE, from, pointer,
               host_pixels(from, row_pitch, slice_pitch), blocking, {count, wait_list, event});
}

void write_image(cl_command_queue handle, cl_mem image, cl_bool blocking, const size_t* origin,
                 const size_t* region, size_t row_pitch, size_t slice_pitch, const void* pointer,
                 cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion to = image_region(queue, image, origin, region);
  write_portion(queue, CL_COMMAND_WRITE_IMAGE, to, pointer, host_pixels(to, row_pitch, slice_pitch),
                blocking, {count, wait_list, event});
}

}  // namespace

void add_transfer_calls(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<read_buffer>;
  table.clEnqueueWriteBuffer = entry<write_buffer>;
  table.clEnqueueReadBufferRect = entry<read_buffer_rect>;
  table.clEnqueueWriteBufferRect = entry<write_buffer_rect>;
  table.clEnqueueReadImage = entry<read_image>;
  table.clEnqueueWriteImage = entry<write_image>;
}

}  // namespace vcl::icd
