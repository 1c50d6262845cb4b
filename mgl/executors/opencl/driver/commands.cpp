#include "mgl/executors/opencl/driver/commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "mgl/core/loop.hpp"
#include "mgl/executors/input_check.hpp"
#include "mgl/executors/opencl/driver/programs.hpp"

namespace MGL::detail {
namespace {

Triple origin_of(const Box& box) {
  return {box.offset % box.row_pitch, box.offset / box.row_pitch, 0};
}

Triple to_sizes(const std::array<std::int64_t, 3>& numbers) {
  return {static_cast<std::size_t>(numbers[0]), static_cast<std::size_t>(numbers[1]),
          static_cast<std::size_t>(numbers[2])};
}

// Reads or writes the host's copy, by whichever pair of calls is given.
cl::Event transfer_with_host(const Transfer& transfer, const Target& target, cl_mem memory,
                             auto enqueue_run, auto enqueue_rectangle) {
  const bool to_host = transfer.to.on_host();
  const dataflow::Endpoint& host = to_host ? transfer.to : transfer.from;
  const Box& box = to_host ? transfer.from.box : transfer.to.box;
  const std::string_view name = to_host ? "reading a buffer" : "writing a buffer";
  std::byte* const data = host.buffer->host_memory() + host.box.offset;
  if (box.rows == 1) {
    return submit(target, name, enqueue_run, memory, CL_FALSE, box.offset, box.width, data);
  }
  const Triple region{box.width, box.rows, 1};
  return submit(target, name, enqueue_rectangle, memory, CL_FALSE, origin_of(box).data(),
                Triple{}.data(), region.data(), box.row_pitch, 0U, host.box.row_pitch, 0U, data);
}

}  // namespace

Commands::Commands(DeviceMemory& memory, Mutex& mutex, const Platform& platform)
    : memory_(memory), mutex_(mutex) {
  if (platform.has_extension("cl_vcl_arg_access"))
    platform.find("clSetKernelArgAccessVCL", set_access_);
}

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
  const Box& source = transfer.from.box;
  const Box& place = transfer.to.box;
  if (source.rows == 1) {
    return submit(target, "copying a buffer", clEnqueueCopyBuffer, from, to, source.offset,
                  place.offset, source.width);
  }
  const Triple region{source.width, source.rows, 1};
  return submit(target, "copying a buffer", clEnqueueCopyBufferRect, from, to,
                origin_of(source).data(), origin_of(place).data(), region.data(), source.row_pitch,
                0U, place.row_pitch, 0U);
}

void Commands::copy_on_host(const Transfer& transfer) {
  const std::byte* const from = transfer.from.buffer->host_memory();
  std::byte* const to = transfer.to.buffer->host_memory();
  const Box& box = transfer.to.box;
  box.for_each_row([&](std::size_t at) { std::memcpy(to + at, from + at, box.width); });
}

cl_int Commands::set_buffer(cl_kernel kernel, cl_uint index, const Use& use, std::size_t part,
                            AllocationId allocation) const {
  cl_mem buffer = memory(allocation);
  const cl_int status = clSetKernelArg(kernel, index, sizeof(cl_mem), &buffer);
  if (status != CL_SUCCESS || set_access_ == nullptr || buffer == nullptr || use.writes()) {
    return status;
  }
  // Otherwise VCL assumes a write, and delays copies from it until the kernel is done.
  const cl_access_range_vcl all{
      CL_ACCESS_READ_VCL, 0,
      use.partition ? use.partition->share(part).layout.size : use.bytes.size()};
  return set_access_(kernel, index, 1, &all);
}

std::optional<KernelCall> Commands::prepare(const Launch& launch, const Stage& stage,
                                            DeviceIndex device, std::uint64_t iteration) const {
  const Grid grid = stage.grid_of(launch.part);
  const auto dimensions = static_cast<cl_uint>(grid.dimensions);
  if (std::ranges::count(std::span(grid.global).first(dimensions), 0) != 0) return std::nullopt;

  memory_.begin_command();
  cl_kernel kernel = stage.built->devices[device].kernel;
  auto allocation = launch.allocations.begin();
  for (cl_uint index = 0; index < stage.operands.size(); ++index) {
    const Operand& operand = stage.operands[index];
    cl_int status = CL_SUCCESS;
    if (const auto* value = std::get_if<ValueArgument>(&operand)) {
      const std::string stepped = value->stepped ? value_in_iteration(*value, iteration) : "";
      const std::string_view bytes = value->stepped ? stepped : value_for(*value, launch.part);
      status = clSetKernelArg(kernel, index, bytes.size(), bytes.data());
    } else if (const auto* local = std::get_if<LocalArgument>(&operand)) {
      status = clSetKernelArg(kernel, index, std::max<std::size_t>(local->bytes, 1), nullptr);
    } else {
      status = set_buffer(kernel, index, std::get<Use>(operand), launch.part, *allocation++);
    }
    if (status != CL_SUCCESS) cl::check(status, fmt::format("setting argument {}", index));
  }
  return KernelCall{kernel, dimensions, to_sizes(grid.global), to_sizes(grid.offset),
                    grid.local_dimensions != 0 ? to_sizes(grid.local) : Triple{}};
}

cl::Event Commands::launch(const Launch& launch, const Stage& stage, const Target& target,
                           std::uint64_t iteration) const {
  const auto call = prepare(launch, stage, target.device, iteration);
  if (!call) return marker(target);
  return submit(target, "launching the kernel", clEnqueueNDRangeKernel, call->kernel,
                call->dimensions, call->offset(), call->global.data(), call->local());
}

cl::Event Commands::launch_checked(const Launch& launch, const Stage& stage, const Target& target,
                                   std::uint64_t iteration) const {
  memory_.begin_command();
  boost::container::small_vector<cl_mem, 8> buffers;
  for (auto allocation = launch.allocations.begin(); const Operand& operand : stage.operands) {
    buffers.push_back(std::holds_alternative<Use>(operand) ? memory(*allocation++) : nullptr);
  }
  cl::Event event;
  const auto run = [&] {
    event = this->launch(launch, stage, target, iteration);
    cl::check(cl::wait(event.get(), mutex_), "running the kernel");
  };
  const auto copy = [&](auto enqueue, std::size_t index, auto& bytes) {
    const auto name = "copying an input to check it";
    const cl::Event copied =
        submit(target, name, enqueue, buffers[index], CL_FALSE, 0U, bytes.size(), bytes.data());
    cl::check(cl::wait(copied.get(), mutex_), name);
  };
  const auto read = [&](std::size_t index) {
    if (buffers[index] == nullptr) return Bytes();
    Bytes bytes(vcl::query<std::size_t>(clGetMemObjectInfo, buffers[index], CL_MEM_SIZE));
    copy(clEnqueueReadBuffer, index, bytes);
    return bytes;
  };
  run_checked(stage, run, read, std::bind_front(copy, clEnqueueWriteBuffer));
  return event;
}

cl::Event Commands::marker(const Target& target) try {
  return submit(target, "enqueueing a marker", clEnqueueMarkerWithWaitList);
} catch (const Error&) {
  return nullptr;
}

}  // namespace MGL::detail
