// Copies and fills, of buffers and of images.
#include <bit>

#include "vcl-icd/api/requests.hpp"

namespace vcl::icd {
namespace {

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

/// The bytes of a buffer that hold an image's pixels, packed.
Portion pixels_in_buffer(const Queue& queue, cl_mem buffer, size_t offset, const Portion& image) {
  Portion portion = buffer_range(queue, buffer, offset, image.box.size());
  require(portion.memory.get() != image.memory->parent(), CL_INVALID_MEM_OBJECT);
  portion.box = image.box.packed(portion.box.offset);
  return portion;
}

}  // namespace

CopyRequest request_copy(Portion from, Portion to) {
  require(&from.memory->store() != &to.memory->store() || !overlap(from.box, to.box),
          CL_MEM_COPY_OVERLAP);
  return {std::move(from), std::move(to)};
}

DriverRequest request_fill(const Portion& to, const void* pattern, size_t pattern_size) {
  require(pattern != nullptr && std::has_single_bit(pattern_size) && pattern_size <= 128 &&
              to.box.offset % pattern_size == 0 && to.box.size() % pattern_size == 0,
          CL_INVALID_VALUE);
  const Fill fill{{.box = to.box}, {static_cast<const char*>(pattern), pattern_size}};
  return {"fill", fill, Footprint::writing(to)};
}

Portion buffer_range_or_empty(const Queue& queue, cl_mem handle, size_t offset, size_t size) {
  if (size > 0) return buffer_range(queue, handle, offset, size);
  auto buffer = buffer_for(queue, handle);
  require(offset <= buffer->size(), CL_INVALID_VALUE);
  return {std::move(buffer), Box{}};
}

CopyRequest request_copy_buffer(const Queue& queue, cl_mem source, cl_mem target,
                                size_t source_offset, size_t target_offset, size_t size) {
  return request_copy(buffer_range_or_empty(queue, source, source_offset, size),
                      buffer_range_or_empty(queue, target, target_offset, size));
}

CopyRequest request_copy_buffer_rect(const Queue& queue, cl_mem source, cl_mem target,
                                     const size_t* source_origin, const size_t* target_origin,
                                     const size_t* region, size_t source_row_pitch,
                                     size_t source_slice_pitch, size_t target_row_pitch,
                                     size_t target_slice_pitch) {
  const Portion from =
      buffer_rectangle(queue, source, source_origin, region, source_row_pitch, source_slice_pitch);
  const Portion to =
      buffer_rectangle(queue, target, target_origin, region, target_row_pitch, target_slice_pitch);
  require(source != target || from.box.row_pitch == to.box.row_pitch ||
              from.box.slice_pitch == to.box.slice_pitch,
          CL_INVALID_VALUE);
  return request_copy(from, to);
}

CopyRequest request_copy_image(const Queue& queue, cl_mem source, cl_mem target,
                               const size_t* source_origin, const size_t* target_origin,
                               const size_t* region) {
  require(image_for(queue, source)->image()->format == image_for(queue, target)->image()->format,
          CL_IMAGE_FORMAT_MISMATCH);
  return request_copy(image_region(queue, source, source_origin, region),
                      image_region(queue, target, target_origin, region));
}

CopyRequest request_copy_image_to_buffer(const Queue& queue, cl_mem image, cl_mem buffer,
                                         const size_t* origin, const size_t* region,
                                         size_t offset) {
  const Portion from = image_region(queue, image, origin, region);
  return request_copy(from, pixels_in_buffer(queue, buffer, offset, from));
}

CopyRequest request_copy_buffer_to_image(const Queue& queue, cl_mem buffer, cl_mem image,
                                         size_t offset, const size_t* origin,
                                         const size_t* region) {
  const Portion to = image_region(queue, image, origin, region);
  return request_copy(pixels_in_buffer(queue, buffer, offset, to), to);
}

DriverRequest request_fill_buffer(const Queue& queue, cl_mem buffer, const void* pattern,
                                  size_t pattern_size, size_t offset, size_t size) {
  DriverRequest fill =
      request_fill(buffer_range_or_empty(queue, buffer, offset, size), pattern, pattern_size);
  require(offset % pattern_size == 0, CL_INVALID_VALUE);
  return fill;
}

DriverRequest request_fill_image(const Queue& queue, cl_mem image, const void* color,
                                 const size_t* origin, const size_t* region) {
  const Portion to = image_region(queue, image, origin, region);
  require(color != nullptr, CL_INVALID_VALUE);
  FillImage fill{{}, {origin[0], origin[1], origin[2]}, {region[0], region[1], region[2]}};
  const bool depth = to.memory->image()->format.order == CL_DEPTH;
  std::memcpy(fill.color.data(), color, depth ? sizeof(cl_float) : sizeof fill.color);
  return {"fill", fill, Footprint::writing(to)};
}

void add_copy_calls(cl_icd_dispatch& table) {
  table.clEnqueueCopyBuffer = enqueue_entry<request_copy_buffer, CL_COMMAND_COPY_BUFFER>;
  table.clEnqueueCopyBufferRect =
      enqueue_entry<request_copy_buffer_rect, CL_COMMAND_COPY_BUFFER_RECT>;
  table.clEnqueueCopyImage = enqueue_entry<request_copy_image, CL_COMMAND_COPY_IMAGE>;
  table.clEnqueueCopyImageToBuffer =
      enqueue_entry<request_copy_image_to_buffer, CL_COMMAND_COPY_IMAGE_TO_BUFFER>;
  table.clEnqueueCopyBufferToImage =
      enqueue_entry<request_copy_buffer_to_image, CL_COMMAND_COPY_BUFFER_TO_IMAGE>;
  table.clEnqueueFillBuffer = enqueue_entry<request_fill_buffer, CL_COMMAND_FILL_BUFFER>;
  table.clEnqueueFillImage = enqueue_entry<request_fill_image, CL_COMMAND_FILL_IMAGE>;
}

}  // namespace vcl::icd
