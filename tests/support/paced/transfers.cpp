// A discrete GPU's reads, writes, copies and fills.
#include <array>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

using Size = std::size_t;
using Sizes = const std::size_t*;

/// The last three parameters of an enqueue call.
struct Waits {
  cl_uint count;
  const cl_event* list;
  cl_event* made;
};

cl_int on_device(cl_command_queue queue, std::vector<Use> uses, Waits waits, auto call,
                 auto... arguments) {
  return submit(
      {queue, "other", std::move(uses), waits.count, waits.list, waits.made},
      [&](cl_event* event) { return call(queue, arguments..., waits.count, waits.list, event); });
}

/// Pageable memory goes at half the speed.
template <class Pointer>
cl_int with_host(cl_command_queue queue, cl_mem object, cl_bool blocking, Size bytes, Pointer host,
                 Waits waits, auto call, auto... arguments) {
  constexpr bool writes = std::is_same_v<Pointer, const void*>;
  const double time = settings().copy_ns_per_call + settings().copy_ns_per_byte *
                                                        static_cast<double>(bytes) *
                                                        (is_pinned(host) ? 1 : 2);
  return submit({queue,
                 writes ? "write" : "read",
                 {{object, writes}},
                 waits.count,
                 waits.list,
                 waits.made,
                 blocking != CL_FALSE,
                 time},
                [&](cl_event* event) {
                  return call(queue, arguments..., host, waits.count, waits.list, event);
                });
}

Size volume(Sizes region) { return region != nullptr ? region[0] * region[1] * region[2] : 0; }

/// A rectangle's place in the root of its buffer, since PoCL crashes on those of sub-buffers.
struct Rooted {
  Rooted(cl_mem buffer, Sizes at) : root(buffer), origin{at[0], at[1], at[2]} {
    if (const auto placed = placement_of(buffer)) {
      root = placed->root;
      origin[0] += placed->offset;
    }
  }
  cl_mem root;
  std::array<Size, 3> origin;
};

template <auto Call, class Pointer>
cl_int transfer_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, Size offset,
                       Size size, Pointer host, cl_uint count, const cl_event* list,
                       cl_event* made) {
  return with_host(queue, buffer, blocking, size, host, {count, list, made}, pocl().*Call, buffer,
                   CL_FALSE, offset, size);
}

template <auto Call, class Pointer>
cl_int transfer_rectangle(cl_command_queue queue, cl_mem buffer, cl_bool blocking, Sizes origin,
                          Sizes host_origin, Sizes region, Size row, Size slice, Size host_row,
                          Size host_slice, Pointer host, cl_uint count, const cl_event* list,
                          cl_event* made) {
  const Rooted at(buffer, origin);
  return with_host(queue, buffer, blocking, volume(region), host, {count, list, made}, pocl().*Call,
                   at.root, CL_FALSE, at.origin.data(), host_origin, region, row, slice, host_row,
                   host_slice);
}

template <auto Call, class Pointer>
cl_int transfer_image(cl_command_queue queue, cl_mem image, cl_bool blocking, Sizes origin,
                      Sizes region, Size row, Size slice, Pointer host, cl_uint count,
                      const cl_event* list, cl_event* made) {
  const auto pixel = query<Size>(pocl().clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
  return with_host(queue, image, blocking, pixel * volume(region), host, {count, list, made},
                   pocl().*Call, image, CL_FALSE, origin, region, row, slice);
}

cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, Sizes from_origin,
                      Sizes to_origin, Sizes region, Size from_row, Size from_slice, Size to_row,
                      Size to_slice, cl_uint count, const cl_event* list, cl_event* made) {
  const Rooted source(from, from_origin);
  const Rooted target(to, to_origin);
  const auto enqueue = [&](cl_command_queue on, cl_uint waits, const cl_event* events,
                           cl_event* event) {
    const auto copy = [&](cl_mem a, Sizes at_a, Size row_a, Size slice_a, cl_mem b, Sizes at_b,
                          Size row_b, Size slice_b, cl_event* done) {
      return pocl().clEnqueueCopyBufferRect(on, a, b, at_a, at_b, region, row_a, slice_a, row_b,
                                            slice_b, waits, events, done);
    };
    if (from == to || source.root != target.root) {
      return copy(source.root, source.origin.data(), from_row, from_slice, target.root,
                  target.origin.data(), to_row, to_slice, event);
    }
    // Two sub-buffers of one buffer may have different pitches, which PoCL would refuse in it.
    auto* context = query<cl_context>(pocl().clGetCommandQueueInfo, on, CL_QUEUE_CONTEXT);
    cl_mem between = pocl().clCreateBuffer(context, 0, volume(region), nullptr, nullptr);
    constexpr std::array<Size, 3> start{};
    copy(source.root, source.origin.data(), from_row, from_slice, between, start.data(), 0, 0,
         nullptr);
    const cl_int error = copy(between, start.data(), 0, 0, target.root, target.origin.data(),
                              to_row, to_slice, event);
    pocl().clReleaseMemObject(between);
    return error;
  };
  return on_device(queue, {{from, false}, {to, true}}, {count, list, made}, enqueue);
}

template <auto Call, class A, class B, class C>
cl_int copy(cl_command_queue queue, cl_mem from, cl_mem to, A a, B b, C c, cl_uint count,
            const cl_event* list, cl_event* made) {
  return on_device(queue, {{from, false}, {to, true}}, {count, list, made}, pocl().*Call, from, to,
                   a, b, c);
}

cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void* pattern, Size width,
                   Size offset, Size size, cl_uint count, const cl_event* list, cl_event* made) {
  return on_device(queue, {{buffer, true}}, {count, list, made}, pocl().clEnqueueFillBuffer, buffer,
                   pattern, width, offset, size);
}

cl_int fill_image(cl_command_queue queue, cl_mem image, const void* colour, Sizes origin,
                  Sizes region, cl_uint count, const cl_event* list, cl_event* made) {
  return on_device(queue, {{image, true}}, {count, list, made}, pocl().clEnqueueFillImage, image,
                   colour, origin, region);
}

}  // namespace

void run_transfers(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  table.clEnqueueReadBuffer = transfer_buffer<&Table::clEnqueueReadBuffer>;
  table.clEnqueueWriteBuffer = transfer_buffer<&Table::clEnqueueWriteBuffer>;
  table.clEnqueueReadBufferRect = transfer_rectangle<&Table::clEnqueueReadBufferRect>;
  table.clEnqueueWriteBufferRect = transfer_rectangle<&Table::clEnqueueWriteBufferRect>;
  table.clEnqueueReadImage = transfer_image<&Table::clEnqueueReadImage>;
  table.clEnqueueWriteImage = transfer_image<&Table::clEnqueueWriteImage>;
  table.clEnqueueCopyBuffer = copy<&Table::clEnqueueCopyBuffer>;
  table.clEnqueueCopyBufferRect = copy_rectangle;
  table.clEnqueueCopyImage = copy<&Table::clEnqueueCopyImage>;
  table.clEnqueueCopyImageToBuffer = copy<&Table::clEnqueueCopyImageToBuffer>;
  table.clEnqueueCopyBufferToImage = copy<&Table::clEnqueueCopyBufferToImage>;
  table.clEnqueueFillBuffer = fill_buffer;
  table.clEnqueueFillImage = fill_image;
}

}  // namespace vcl::paced
