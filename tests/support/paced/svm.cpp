// A discrete GPU's shared virtual memory, which is coarse-grained and lies where the driver likes.
#include <cstring>
#include <map>
#include <mutex>
#include <span>

#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

struct Block {
  std::size_t size;
  std::size_t device;
};

struct KernelPointers {
  std::map<cl_uint, const void*> arguments;
  std::vector<const void*> listed;
};

struct Svm {
  std::mutex mutex;
  std::map<const std::byte*, Block> blocks;
  std::map<cl_kernel, KernelPointers> kernels;
};

Svm& svm() {
  static auto* const all = new Svm;
  return *all;
}

/// The start of the block that it points into, or null.
const std::byte* block_of(const void* pointer) {
  const auto above = svm().blocks.upper_bound(static_cast<const std::byte*>(pointer));
  if (above == svm().blocks.begin()) return nullptr;
  const auto& [start, block] = *std::prev(above);
  return pointer < start + block.size ? start : nullptr;
}

void* svm_alloc(cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  const std::size_t device = Driver::get().index_of(
      query<cl_device_id>(pocl().clGetContextInfo, context, CL_CONTEXT_DEVICES));
  if (!reserve(device, static_cast<std::int64_t>(size))) return nullptr;
  void* memory = pocl().clSVMAlloc(context, flags, size, alignment);
  if (memory == nullptr) return reserve(device, -static_cast<std::int64_t>(size)), nullptr;
  std::memset(memory, settings().has(Quirk::dirty_memory) ? 0xA5 : 0, size);
  const std::lock_guard lock(svm().mutex);
  svm().blocks[static_cast<std::byte*>(memory)] = {size, device};
  return memory;
}

void svm_free(cl_context context, void* memory) {
  std::unique_lock lock(svm().mutex);
  const Block freed = svm().blocks.extract(static_cast<std::byte*>(memory)).mapped();
  lock.unlock();
  reserve(freed.device, -static_cast<std::int64_t>(freed.size));
  pocl().clSVMFree(context, memory);
}

cl_int fill(cl_command_queue queue, void* memory, const void* pattern, std::size_t pattern_size,
            std::size_t size, cl_uint waits, const cl_event* wait_list, cl_event* made) {
  return submit({queue, "other", {}, waits, wait_list, made}, [&](cl_event* event) {
    return pocl().clEnqueueSVMMemFill(queue, memory, pattern, pattern_size, size, waits, wait_list,
                                      event);
  });
}

cl_int set_pointer(cl_kernel kernel, cl_uint index, const void* pointer) {
  const std::lock_guard lock(svm().mutex);
  if (block_of(pointer) == nullptr) return CL_INVALID_ARG_VALUE;
  svm().kernels[kernel].arguments[index] = pointer;
  return pocl().clSetKernelArgSVMPointer(kernel, index, pointer);
}

cl_int set_exec_info(cl_kernel kernel, cl_kernel_exec_info name, std::size_t size,
                     const void* value) {
  if (name != CL_KERNEL_EXEC_INFO_SVM_PTRS || size == 0) return CL_INVALID_VALUE;
  const std::span pointers(static_cast<const void* const*>(value), size / sizeof(void*));
  const std::lock_guard lock(svm().mutex);
  svm().kernels[kernel].listed.assign(pointers.begin(), pointers.end());
  return CL_SUCCESS;
}

}  // namespace

std::optional<std::size_t> offset_in_svm(const void* address) {
  const std::lock_guard lock(svm().mutex);
  const std::byte* start = block_of(address);
  if (start == nullptr) return std::nullopt;
  return static_cast<const std::byte*>(address) - start;
}

void forget_pointer(cl_kernel kernel, cl_uint index) {
  const std::lock_guard lock(svm().mutex);
  if (const auto found = svm().kernels.find(kernel); found != svm().kernels.end())
    found->second.arguments.erase(index);
}

void forget_pointers(cl_kernel kernel) {
  const std::lock_guard lock(svm().mutex);
  svm().kernels.erase(kernel);
}

bool would_fault(cl_kernel kernel) {
  const std::lock_guard lock(svm().mutex);
  const auto found = svm().kernels.find(kernel);
  if (found == svm().kernels.end() || !settings().has(Quirk::resident_pointers)) return false;
  std::set<const std::byte*> resident;
  for (const auto& [index, pointer] : found->second.arguments) resident.insert(block_of(pointer));
  for (const void* pointer : found->second.listed) resident.insert(block_of(pointer));
  if (resident.contains(nullptr)) return true;
  for (const std::byte* start : resident) {
    const std::size_t words = svm().blocks.at(start).size / sizeof(void*);
    for (const void* word : std::span(reinterpret_cast<const void* const*>(start), words)) {
      if (block_of(word) != nullptr && !resident.contains(block_of(word))) return true;
    }
  }
  return false;
}

void keep_svm(cl_icd_dispatch& table) {
  table.clSVMAlloc = svm_alloc;
  table.clSVMFree = svm_free;
  table.clEnqueueSVMMemFill = fill;
  table.clSetKernelArgSVMPointer = set_pointer;
  table.clSetKernelExecInfo = set_exec_info;
}

}  // namespace vcl::paced
