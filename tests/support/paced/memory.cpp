// Refuses buffers beyond PACED_MEMORY. A buffer belongs to a context, not to a device, so the
// devices of one process pool their memory.
#include <atomic>
#include <bit>

#include "tests/support/paced/driver.hpp"

namespace vcl::paced {
namespace {

std::atomic<cl_ulong> bytes_in_use;

void give_back(cl_mem /*buffer*/, void* bytes) {
  bytes_in_use -= std::bit_cast<std::size_t>(bytes);
}

cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                     cl_mem_flags flags, std::size_t bytes, void* host,
                                     cl_int* error) {
  const Driver& driver = Driver::get();
  const cl_ulong each = driver.settings.memory.value_or(0);
  cl_mem buffer = nullptr;
  const cl_ulong in_use = bytes_in_use += bytes;
  if (in_use <= each * driver.devices.size() && bytes <= each) {
    buffer =
        driver.pocl.clCreateBufferWithProperties(context, properties, flags, bytes, host, error);
  } else if (error != nullptr) {
    *error = bytes > each ? CL_INVALID_BUFFER_SIZE : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  if (buffer == nullptr) {
    bytes_in_use -= bytes;
  } else {
    driver.pocl.clSetMemObjectDestructorCallback(buffer, give_back, std::bit_cast<void*>(bytes));
  }
  return buffer;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                     cl_int* error) {
  return create_buffer_with_properties(context, nullptr, flags, bytes, host, error);
}

}  // namespace

void limit_memory(cl_icd_dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
}

}  // namespace vcl::paced
