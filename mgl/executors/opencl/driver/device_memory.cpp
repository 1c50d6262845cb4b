#include "mgl/executors/opencl/driver/device_memory.hpp"

#include <fmt/core.h>

#include <utility>

namespace MGL::detail {

void DeviceMemory::allocate(const Allocate& allocate) {
  begin_command();
  Block block{index_of(allocate.memory.device), allocate.memory.box.size(), allocate.origin,
              command_};
  place(allocate.memory.allocation, block);
  blocks_.emplace(allocate.memory.allocation, std::move(block));
}

void DeviceMemory::free(AllocationId allocation) {
  blocks_.erase(allocation);
  paged_out_.erase(allocation);
}

cl_mem DeviceMemory::get(AllocationId allocation) {
  const auto found = blocks_.find(allocation);
  if (found == blocks_.end()) throw Error(ERROR_DEVICE, "memory for a buffer could not be had");
  Block& block = found->second;
  block.last_command = command_;
  if (!block.buffer) place(allocation, block);
  return block.buffer.get();
}

cl_int DeviceMemory::copy_now(DeviceIndex device, auto enqueue, cl_mem buffer, auto& bytes) {
  cl::Queue& queue = queues_[device];
  cl_int status = CL_SUCCESS;
  if (!queue)
    queue.reset(clCreateCommandQueue(registry_.context(), registry_.handle(device), 0, &status));
  if (status != CL_SUCCESS) return status;
  cl_event made = nullptr;
  status = enqueue(queue.get(), buffer, CL_FALSE, 0, bytes.size(), bytes.data(), 0, nullptr, &made);
  if (const cl::Event event{made}; status == CL_SUCCESS) status = cl::wait(made, mutex_);
  if (status != CL_SUCCESS) queue = nullptr;  // it may fail every later command
  return status;
}

cl_int DeviceMemory::try_to_place(Block& block, std::span<const std::byte> bytes) {
  cl_int status = CL_SUCCESS;
  cl::Memory buffer(
      clCreateBuffer(registry_.context(), CL_MEM_READ_WRITE, block.size, nullptr, &status));
  if (status == CL_SUCCESS && pages(block.device)) {
    status = copy_now(block.device, clEnqueueWriteBuffer, buffer.get(), bytes);
  }
  if (status == CL_SUCCESS) block.buffer = std::move(buffer);
  return status;
}

void DeviceMemory::place(AllocationId allocation, Block& block) {
  const auto is_refusal = [](cl_int status) {
    return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES;
  };
  // A GPU's driver allocates at first use, so a new buffer gets one byte now.
  const std::vector<std::byte> zero(1);
  const auto& bytes = paged_out_.contains(allocation) ? paged_out_[allocation] : zero;
  cl_int status = try_to_place(block, bytes);
  if (is_refusal(status) && pages(block.device)) {
    finish_();
    do {
      status = try_to_place(block, bytes);
    } while (is_refusal(status) && page_out_oldest(block.device));
  }
  if (status != CL_SUCCESS) cl::check(status, fmt::format("allocating {} bytes", block.size));
  paged_out_.erase(allocation);
}

bool DeviceMemory::page_out_oldest(DeviceIndex device) {
  std::pair<const AllocationId, Block>* oldest = nullptr;
  for (auto& entry : blocks_) {
    const Block& block = entry.second;
    if (block.device != device || !block.buffer || block.last_command == command_) continue;
    if (oldest == nullptr || block.last_command < oldest->second.last_command) oldest = &entry;
  }
  if (oldest == nullptr) return false;
  auto& [allocation, block] = *oldest;
  std::vector<std::byte> bytes(block.size);
  cl::check(copy_now(device, clEnqueueReadBuffer, block.buffer.get(), bytes),
            "moving a buffer to the host");
  paged_out_[allocation] = std::move(bytes);
  block.buffer = nullptr;
  return true;
}

}  // namespace MGL::detail
