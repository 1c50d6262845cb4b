#include "mgl/executors/opencl/driver/device_memory.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace MGL::detail {

DeviceMemory::DeviceMemory(const DeviceRegistry& registry, std::function<void()> finish)
    : registry_(registry), on_nodes_(registry.platform().has_nodes()), finish_(std::move(finish)) {}

void DeviceMemory::allocate(const Allocate& allocate) {
  begin_command();
  Block block{index_of(allocate.memory.device), allocate.memory.box.size(), command_};
  place(block);
  blocks_.emplace(allocate.memory.allocation, std::move(block));
}

cl_mem DeviceMemory::get(AllocationId allocation) {
  const auto found = blocks_.find(allocation);
  if (found == blocks_.end()) throw Error(ERROR_DEVICE, "memory for a buffer could not be had");
  Block& block = found->second;
  block.last_command = command_;
  if (!block.buffer) place(block);
  return block.buffer.get();
}

// Some drivers report a failure only in the event.
cl_int DeviceMemory::copy_now(DeviceIndex device, auto enqueue, cl_mem buffer, auto& bytes) {
  cl::Queue& queue = queues_[device];
  cl_int status = CL_SUCCESS;
  if (!queue)
    queue.reset(clCreateCommandQueue(registry_.context(), registry_.handle(device), 0, &status));
  if (status != CL_SUCCESS) return status;
  cl_event made = nullptr;
  status = enqueue(queue.get(), buffer, CL_FALSE, 0, bytes.size(), bytes.data(), 0, nullptr, &made);
  if (const cl::Event event{made}; status == CL_SUCCESS) {
    clWaitForEvents(1, &made);
    status = vcl::status_of(made);
  }
  if (status != CL_SUCCESS) queue = nullptr;  // it may fail every later command
  return status;
}

cl_int DeviceMemory::try_to_place(Block& block) {
  cl_int status = CL_SUCCESS;
  cl::Memory buffer(
      clCreateBuffer(registry_.context(), CL_MEM_READ_WRITE, block.size, nullptr, &status));
  if (status != CL_SUCCESS) return status;
  if (!block.paged_out.empty()) {
    status = copy_now(block.device, clEnqueueWriteBuffer, buffer.get(), block.paged_out);
  } else if (!on_nodes_ && registry_.devices()[block.device].type != DEVICE_CPU) {
    // A GPU's driver allocates at first use, so touch the buffer now.
    static constexpr std::array<std::byte, 1> zero{};
    status = copy_now(block.device, clEnqueueWriteBuffer, buffer.get(), zero);
  }
  if (status != CL_SUCCESS) return status;
  block.buffer = std::move(buffer);
  block.paged_out = std::vector<std::byte>();
  return CL_SUCCESS;
}

void DeviceMemory::place(Block& block) {
  const auto is_refusal = [](cl_int status) {
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES;
  };
  cl_int status = try_to_place(block);
  if (is_refusal(status) && !on_nodes_) {
    finish_();
    do {
      status = try_to_place(block);
    } while (is_refusal(status) && page_out_oldest(block.device));
  }
  if (status != CL_SUCCESS) cl::check(status, fmt::format("allocating {} bytes", block.size));
}

bool DeviceMemory::page_out_oldest(DeviceIndex device) {
  Block* oldest = nullptr;
  for (auto& [id, block] : blocks_) {
    if (block.device != device || !block.buffer || block.last_command == command_) continue;
    if (oldest == nullptr || block.last_command < oldest->last_command) oldest = &block;
  }
  if (oldest == nullptr) return false;
  std::vector<std::byte> bytes(oldest->size);
  cl::check(copy_now(device, clEnqueueReadBuffer, oldest->buffer.get(), bytes),
            "moving a buffer to the host");
  oldest->paged_out = std::move(bytes);
  oldest->buffer = nullptr;
  return true;
}

}  // namespace MGL::detail
