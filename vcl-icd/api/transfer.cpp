// Reads, writes, copies and fills, of buffers and of images. Each comes down to boxes.
#include <bit>

#include "vcl-icd/api/enqueue.hpp"
#include "vcl-icd/core/planner.hpp"

namespace vcl::icd {
namespace {

using std::size_t;

/// A box of a memory object's store.
struct Portion {
  std::shared_ptr<Memory> memory;
  Box box;
};

// ---- The three shared paths ----

void read_portion(Queue& queue, cl_command_type type, const Portion& from, void* pointer,
                  const Box& host_box, cl_bool blocking, const Events& events) {
  require(pointer != nullptr, CL_INVALID_VALUE);
  check_host_access(*from.memory, true, false);
  enqueue(
      queue, type, events,
      [=](Planner& planner) { planner.read(from.memory->store(), from.box, pointer, host_box); },
      blocking_if(blocking));
}

void write_portion(Queue& queue, cl_command_type type, const Portion& to, const void* pointer,
                   const Box& host_box, cl_bool blocking, const Events& events) {
  require(pointer != nullptr, CL_INVALID_VALUE);
  check_host_access(*to.memory, false, true);
  enqueue(
      queue, type, events,
      [=](Planner& planner) { planner.write(to.memory->store(), to.box, pointer, host_box); },
      blocking_if(blocking, Blocking::until_taken));
}

bool overlap(const Box& a, const Box& b) {
  if (a.end() <= b.offset || b.end() <= a.offset) return false;
  // The rows of each ascend, so one walk over both finds any two that meet.
  for (std::uint64_t in_a = 0, in_b = 0; in_a < a.size() && in_b < b.size();) {
    const std::uint64_t row_a = a.piece(in_a, a.width).offset;
    const std::uint64_t row_b = b.piece(in_b, b.width).offset;
    if (row_a < row_b + b.width && row_b < row_a + a.width) return true;
    row_a < row_b ? in_a += a.width : in_b += b.width;
  }
  return false;
}

void copy_portion(Queue& queue, cl_command_type type, const Portion& from, const Portion& to,
                  const Events& events) {
  require(&from.memory->store() != &to.memory->store() || !overlap(from.box, to.box),
          CL_MEM_COPY_OVERLAP);
  enqueue(queue, type, events, [=](Planner& planner) {
    planner.copy(from.memory->store(), from.box, to.memory->store(), to.box);
  });
}

// ---- Buffers ----

Portion buffer_range(const Queue& queue, cl_mem handle, size_t offset, size_t size) {
  auto buffer = buffer_for(queue, handle);
  const Box box = buffer_box(*buffer, offset, size);
  return {std::move(buffer), box};
}

void read_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                 size_t size, void* pointer, cl_uint count, const cl_event* wait_list,
                 cl_event* event) {
  Queue& queue = Queue::from(handle);
  read_portion(queue, CL_COMMAND_READ_BUFFER, buffer_range(queue, buffer, offset, size), pointer,
               Box::linear(0, size), blocking, {count, wait_list, event});
}

void write_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking, size_t offset,
                  size_t size, const void* pointer, cl_uint count, const cl_event* wait_list,
                  cl_event* event) {
  Queue& queue = Queue::from(handle);
  write_portion(queue, CL_COMMAND_WRITE_BUFFER, buffer_range(queue, buffer, offset, size), pointer,
                Box::linear(0, size), blocking, {count, wait_list, event});
}

void copy_buffer(cl_command_queue handle, cl_mem source, cl_mem target, size_t source_offset,
                 size_t target_offset, size_t size, cl_uint count, const cl_event* wait_list,
                 cl_event* event) {
  Queue& queue = Queue::from(handle);
  copy_portion(queue, CL_COMMAND_COPY_BUFFER, buffer_range(queue, source, source_offset, size),
               buffer_range(queue, target, target_offset, size), {count, wait_list, event});
}

void fill_buffer(cl_command_queue handle, cl_mem buffer, const void* pattern, size_t pattern_size,
                 size_t offset, size_t size, cl_uint count, const cl_event* wait_list,
                 cl_event* event) {
  Queue& queue = Queue::from(handle);
  const auto memory = buffer_for(queue, buffer);
  require(pattern != nullptr && std::has_single_bit(pattern_size) && pattern_size <= 128 &&
              offset % pattern_size == 0 && size % pattern_size == 0 && offset <= memory->size(),
          CL_INVALID_VALUE);
  Command::Plan plan;
  if (size > 0) {
    plan = [memory, box = buffer_box(*memory, offset, size),
            bytes = std::string(static_cast<const char*>(pattern), pattern_size)](
               Planner& planner) { planner.fill(memory->store(), box, bytes); };
  }
  enqueue(queue, CL_COMMAND_FILL_BUFFER, {count, wait_list, event}, std::move(plan));
}

// ---- Rectangles ----

Box rectangle(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch,
              std::uint64_t limit = CL_LONG_MAX) {
  require(origin != nullptr && region != nullptr && region[0] > 0, CL_INVALID_VALUE);
  Box box{origin[0], region[0], region[1], region[2], row_pitch != 0 ? row_pitch : region[0]};
  const auto add_product = [](std::uint64_t& sum, std::uint64_t a, std::uint64_t b) {
    require(!__builtin_mul_overflow(a, b, &a) && !__builtin_add_overflow(sum, a, &sum),
            CL_INVALID_VALUE);
  };
  add_product(box.slice_pitch, box.row_pitch, box.rows);
  require(box.row_pitch >= box.width && (slice_pitch == 0 || (slice_pitch >= box.slice_pitch &&
                                                              slice_pitch % box.row_pitch == 0)),
          CL_INVALID_VALUE);
  if (slice_pitch != 0) box.slice_pitch = slice_pitch;
  add_product(box.offset, origin[1], box.row_pitch);
  add_product(box.offset, origin[2], box.slice_pitch);
  require(box.fits(limit), CL_INVALID_VALUE);
  return box;
}

Portion buffer_rectangle(const Queue& queue, cl_mem handle, const size_t* origin,
                         const size_t* region, size_t row_pitch, size_t slice_pitch) {
  auto buffer = buffer_for(queue, handle);
  const Box box =
      rectangle(origin, region, row_pitch, slice_pitch, buffer->size()).moved(buffer->offset());
  return {std::move(buffer), box};
}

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

void copy_buffer_rect(cl_command_queue handle, cl_mem source, cl_mem target,
                      const size_t* source_origin, const size_t* target_origin,
                      const size_t* region, size_t source_row_pitch, size_t source_slice_pitch,
                      size_t target_row_pitch, size_t target_slice_pitch, cl_uint count,
                      const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion from =
      buffer_rectangle(queue, source, source_origin, region, source_row_pitch, source_slice_pitch);
  const Portion to =
      buffer_rectangle(queue, target, target_origin, region, target_row_pitch, target_slice_pitch);
  require(source != target || from.box.row_pitch == to.box.row_pitch ||
              from.box.slice_pitch == to.box.slice_pitch,
          CL_INVALID_VALUE);
  copy_portion(queue, CL_COMMAND_COPY_BUFFER_RECT, from, to, {count, wait_list, event});
}

// ---- Images ----

Portion image_region(const Queue& queue, cl_mem handle, const size_t* origin,
                     const size_t* region) {
  auto image = image_for(queue, handle);
  const Box box = image_box(*image, origin, region);
  return {std::move(image), box};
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

void copy_image(cl_command_queue handle, cl_mem source, cl_mem target, const size_t* source_origin,
                const size_t* target_origin, const size_t* region, cl_uint count,
                const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  require(image_for(queue, source)->image()->format == image_for(queue, target)->image()->format,
          CL_IMAGE_FORMAT_MISMATCH);
  copy_portion(queue, CL_COMMAND_COPY_IMAGE, image_region(queue, source, source_origin, region),
               image_region(queue, target, target_origin, region), {count, wait_list, event});
}

/// The bytes of a buffer that hold an image's pixels, packed.
Portion pixels_in_buffer(const Queue& queue, cl_mem buffer, size_t offset, const Portion& image) {
  Portion portion = buffer_range(queue, buffer, offset, image.box.size());
  require(portion.memory.get() != image.memory->parent(), CL_INVALID_MEM_OBJECT);
  portion.box = image.box.packed(portion.box.offset);
  return portion;
}

void copy_image_to_buffer(cl_command_queue handle, cl_mem image, cl_mem buffer,
                          const size_t* origin, const size_t* region, size_t offset, cl_uint count,
                          const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion from = image_region(queue, image, origin, region);
  copy_portion(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, from,
               pixels_in_buffer(queue, buffer, offset, from), {count, wait_list, event});
}

void copy_buffer_to_image(cl_command_queue handle, cl_mem buffer, cl_mem image, size_t offset,
                          const size_t* origin, const size_t* region, cl_uint count,
                          const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion to = image_region(queue, image, origin, region);
  copy_portion(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, pixels_in_buffer(queue, buffer, offset, to),
               to, {count, wait_list, event});
}

void fill_image(cl_command_queue handle, cl_mem image, const void* color, const size_t* origin,
                const size_t* region, cl_uint count, const cl_event* wait_list, cl_event* event) {
  Queue& queue = Queue::from(handle);
  const Portion to = image_region(queue, image, origin, region);
  require(color != nullptr, CL_INVALID_VALUE);
  FillImage fill{{}, {origin[0], origin[1], origin[2]}, {region[0], region[1], region[2]}};
  const bool depth = to.memory->image()->format.order == CL_DEPTH;
  std::memcpy(fill.color.data(), color, depth ? sizeof(cl_float) : sizeof fill.color);
  enqueue(queue, CL_COMMAND_FILL_IMAGE, {count, wait_list, event},
          [=](Planner& planner) { planner.fill_image(*to.memory, to.box, fill); });
}

}  // namespace

void add_transfer_calls(cl_icd_dispatch& table) {
  table.clEnqueueReadBuffer = entry<read_buffer>;
  table.clEnqueueWriteBuffer = entry<write_buffer>;
  table.clEnqueueCopyBuffer = entry<copy_buffer>;
  table.clEnqueueFillBuffer = entry<fill_buffer>;
  table.clEnqueueReadBufferRect = entry<read_buffer_rect>;
  table.clEnqueueWriteBufferRect = entry<write_buffer_rect>;
  table.clEnqueueCopyBufferRect = entry<copy_buffer_rect>;
  table.clEnqueueReadImage = entry<read_image>;
  table.clEnqueueWriteImage = entry<write_image>;
  table.clEnqueueCopyImage = entry<copy_image>;
  table.clEnqueueCopyImageToBuffer = entry<copy_image_to_buffer>;
  table.clEnqueueCopyBufferToImage = entry<copy_buffer_to_image>;
  table.clEnqueueFillImage = entry<fill_image>;
}

}  // namespace vcl::icd
