#include "mgl/executors/opencl/driver/commands.hpp"

#include <cstring>
#include <numeric>

namespace MGL::detail {
namespace {

/// A box as OpenCL's calls for rectangles take it.
struct Rect {
  explicit Rect(const Box& box)
      : row_pitch(box.rows > 1 ? box.row_pitch : box.width),
        slice_pitch(box.slices > 1 ? box.slice_pitch : 0),
        origin{box.offset % row_pitch, box.offset / row_pitch, 0},
        region{box.width, box.rows, box.slices} {}

  std::size_t row_pitch;
  std::size_t slice_pitch;
  Triple origin;
  Triple region;
};

/// OpenCL wants slices a whole number of rows apart.
bool is_one_rect(const Box& box) {
  return box.slices == 1 || (box.rows > 1 && box.slice_pitch % box.row_pitch == 0);
}

/// Calls `enqueue(a, b)` for two boxes of one shape, or for each of their slices, and returns the
/// last event.
cl::Event for_each_rect(Box a, Box b, const auto& enqueue) {
  if (is_one_rect(a) && is_one_rect(b)) return enqueue(a, b);
  cl::Event last;
  const std::uint64_t slices = std::exchange(a.slices, 1);
  b.slices = 1;
  for (std::uint64_t slice = 0; slice < slices; ++slice) {
    last = enqueue(a.moved(slice * a.slice_pitch), b.moved(slice * b.slice_pitch));
  }
  return last;
}

// Reads or writes the host's copy, by whichever pair of calls is given.
cl::Event transfer_with_host(const Transfer& transfer, const Target& target, cl_mem memory,
                             auto enqueue_run, auto enqueue_rectangle) {
  const bool to_host = transfer.to.on_host();
  const dataflow::Endpoint& host = to_host ? transfer.to : transfer.from;

  const std::string_view name = to_host ? "reading a buffer" : "writing a buffer";
  return for_each_rect(
      (to_host ? transfer.from : transfer.to).box, host.box,
      [&](const Box& box, const Box& on_host) {
        std::byte* const data = host.buffer->host_memory() + on_host.offset;
        if (box.size() == box.width)
          return submit(target, name, enqueue_run, memory, CL_FALSE, box.offset, box.width, data);
        const Rect there(box);
        const Rect here(on_host);
        return submit(target, name, enqueue_rectangle, memory, CL_FALSE, there.origin.data(),
                      Triple{}.data(), there.region.data(), there.row_pitch, there.slice_pitch,
                      here.row_pitch, here.slice_pitch, data);
      });
}

}  // namespace

cl_mem Commands::memory(AllocationId allocation) const {
  return allocation == AllocationId::host ? nullptr : memory_.get(allocation);
}

std::size_t Commands::size_of(AllocationId allocation) const {
  return vcl::query<std::size_t>(clGetMemObjectInfo, memory(allocation), CL_MEM_SIZE);
}

cl::Event Commands::clear(const Clear& clear, const Target& target) const {
  // Drivers fill faster with a wide pattern, whose size must divide the buffer's.
  static constexpr std::array<std::byte, 16> zeros{};
  const std::size_t size = clear.target.box.size();
  memory_.begin_command();
  return submit(target, "clearing a buffer", clEnqueueFillBuffer, memory(clear.target.allocation),
                zeros.data(), std::gcd(size, zeros.size()), 0U, size);
}

cl::Event Commands::transfer(const Transfer& transfer, const Target& target) const {
  memory_.begin_command();
  cl_mem from = memory(transfer.from.allocation);
  cl_mem to = memory(transfer.to.allocation);
  if (from == nullptr) {
    return transfer_with_host(transfer, target, to, clEnqueueWriteBuffer, clEnqueueWriteBufferRect);
  }
  if (to == nullptr) {
    return transfer_with_host(transfer, target, from, clEnqueueReadBuffer, clEnqueueReadBufferRect);
  }
  return copy(transfer.from.allocation, transfer.from.box, transfer.to.allocation, transfer.to.box,
              target);
}

cl::Event Commands::copy(AllocationId from, const Box& source, AllocationId to, const Box& place,
                         const Target& target) const {
  return for_each_rect(source, place, [&](const Box& a, const Box& b) {
    if (a.contiguous() && b.contiguous()) {
      return submit(target, "copying a buffer", clEnqueueCopyBuffer, memory(from), memory(to),
                    a.offset, b.offset, a.size());
    }
    const Rect here(a);
    const Rect there(b);
    return submit(target, "copying a buffer", clEnqueueCopyBufferRect, memory(from), memory(to),
                  here.origin.data(), there.origin.data(), here.region.data(), here.row_pitch,
                  here.slice_pitch, there.row_pitch, there.slice_pitch);
  });
}

void Commands::copy_on_host(const Transfer& transfer) {
  const std::byte* const from = transfer.from.buffer->host_memory();
  std::byte* const to = transfer.to.buffer->host_memory();
  const Box& box = transfer.to.box;
  box.for_each_row([&](std::size_t at) { std::memcpy(to + at, from + at, box.width); });
}

cl::Event Commands::marker(const Target& target) try {
  return submit(target, "enqueueing a marker", clEnqueueMarkerWithWaitList);
} catch (const Error&) {
  return nullptr;
}

}  // namespace MGL::detail
