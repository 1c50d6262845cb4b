// A device's memory. A plain paced device refuses buffers beyond PACED_MEMORY; since a buffer
// belongs to a context, the devices of one process pool theirs. A discrete GPU has its own.
#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "tests/support/paced/gpu.hpp"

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

// ---- A discrete GPU's ----

struct Object {
  cl_mem root = nullptr;
  std::size_t offset = 0;
  unsigned references = 1;  // the program's and those of objects over it
  cl_mem parent = nullptr;
  bool has_contents = false;
  bool is_on_host = false;
  std::byte* cached = nullptr;  // the memory of CL_MEM_USE_HOST_PTR, which the device cannot reach
  std::optional<std::size_t> device;
  std::map<void*, std::size_t> mapped;  // sizes; 0 for a cached part that is only read
};

struct DeviceMemory {
  std::recursive_mutex mutex;
  std::map<cl_mem, Object> objects;
  std::map<std::size_t, std::int64_t> used;
  std::map<const std::byte*, std::size_t> pinned;
};

DeviceMemory& memory() {
  static auto* const all = new DeviceMemory;
  return *all;
}

std::int64_t size_of(cl_mem object) {
  return query<std::int64_t>(pocl().clGetMemObjectInfo, object, CL_MEM_SIZE);
}

bool take_room(cl_mem handle, Object& object, std::size_t device) {
  if (!object.device && !object.is_on_host && !reserve(device, size_of(handle))) return false;
  if (!object.device && !object.is_on_host) object.device = device;
  return true;
}

cl_int release_object(cl_mem handle);

cl_mem adopt(cl_mem handle, Object object, cl_int* error) {
  if (handle == nullptr) return nullptr;
  const std::lock_guard lock(memory().mutex);
  if (object.parent != nullptr) {
    Object& parent = memory().objects.at(object.parent);
    ++parent.references;
    pocl().clRetainMemObject(object.parent);
    object.offset += parent.offset;
    if (parent.cached != nullptr) object.cached = parent.cached + object.offset;
  }
  object.root = object.parent != nullptr ? memory().objects.at(object.parent).root : handle;
  Object& kept = memory().objects[handle] = object;
  if (settings().has(Quirk::lazy_memory) || object.parent != nullptr) return handle;

  std::array<cl_device_id, Timetable::max_devices> devices{};
  pocl().clGetContextInfo(query<cl_context>(pocl().clGetMemObjectInfo, handle, CL_MEM_CONTEXT),
                          CL_CONTEXT_DEVICES, sizeof devices, static_cast<void*>(devices.data()),
                          nullptr);
  if (take_room(handle, kept, Driver::get().index_of(devices[0]))) return handle;
  release_object(handle);
  if (error != nullptr) *error = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return nullptr;
}

cl_int retain_object(cl_mem handle) {
  const std::lock_guard lock(memory().mutex);
  if (const auto found = memory().objects.find(handle); found != memory().objects.end()) {
    ++found->second.references;
  }
  return pocl().clRetainMemObject(handle);
}

cl_int release_object(cl_mem handle) {
  cl_mem parent = nullptr;
  {
    const std::lock_guard lock(memory().mutex);
    const auto found = memory().objects.find(handle);
    if (found != memory().objects.end() && --found->second.references == 0) {
      if (const auto device = found->second.device) reserve(*device, -size_of(handle));
      parent = found->second.parent;
      memory().objects.erase(found);
    }
  }
  const cl_int error = pocl().clReleaseMemObject(handle);
  return parent != nullptr ? release_object(parent) : error;
}

cl_mem create_device_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                            cl_int* error) {
  const bool is_cached = (flags & CL_MEM_USE_HOST_PTR) != 0;
  // The specification allows a buffer only over the start of an allocation, which has its memory.
  if (const auto offset = is_cached ? offset_in_svm(host) : std::nullopt) {
    return adopt(pocl().clCreateBuffer(context, flags, offset == 0 ? bytes : 0, host, error),
                 {.has_contents = true, .is_on_host = true}, error);
  }
  if (is_cached) flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
  return adopt(pocl().clCreateBuffer(context, flags, bytes, host, error),
               {.has_contents = host != nullptr,
                .is_on_host = (flags & CL_MEM_ALLOC_HOST_PTR) != 0,
                .cached = is_cached ? static_cast<std::byte*>(host) : nullptr},
               error);
}

cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* info, cl_int* error) {
  cl_mem part = pocl().clCreateSubBuffer(parent, flags, type, info, error);
  if (part == nullptr) return nullptr;
  return adopt(part,
               {.offset = static_cast<const cl_buffer_region*>(info)->origin, .parent = parent},
               error);
}

cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* description, void* host, cl_int* error) {
  cl_mem image = pocl().clCreateImage(context, flags, format, description, host, error);
  if (image == nullptr) return nullptr;
  return adopt(image, {.parent = description->buffer, .has_contents = host != nullptr}, error);
}

/// Leaves in it what an earlier user of the memory might have.
void soil(cl_mem object, cl_command_queue near) {
  cl_command_queue queue = pocl().clCreateCommandQueue(
      query<cl_context>(pocl().clGetCommandQueueInfo, near, CL_QUEUE_CONTEXT),
      query<cl_device_id>(pocl().clGetCommandQueueInfo, near, CL_QUEUE_DEVICE), 0, nullptr);
  constexpr std::array<cl_uint, 4> leftovers{0xA5A5A5A5, 0xA5A5A5A5, 0xA5A5A5A5, 0xA5A5A5A5};
  const auto type = query<cl_mem_object_type>(pocl().clGetMemObjectInfo, object, CL_MEM_TYPE);
  if (type == CL_MEM_OBJECT_BUFFER) {
    const auto size = static_cast<std::size_t>(size_of(object));
    pocl().clEnqueueFillBuffer(queue, object, leftovers.data(), size % 16 == 0 ? 16 : 1, 0, size, 0,
                               nullptr, nullptr);
  } else if (type == CL_MEM_OBJECT_IMAGE2D) {
    const std::array<std::size_t, 3> origin{};
    const std::array<std::size_t, 3> region{
        query<std::size_t>(pocl().clGetImageInfo, object, CL_IMAGE_WIDTH),
        query<std::size_t>(pocl().clGetImageInfo, object, CL_IMAGE_HEIGHT), 1};
    pocl().clEnqueueFillImage(queue, object, leftovers.data(), origin.data(), region.data(), 0,
                              nullptr, nullptr);
  }
  pocl().clFinish(queue);
  pocl().clReleaseCommandQueue(queue);
}

Object object_of(cl_mem handle) {
  const std::lock_guard lock(memory().mutex);
  const auto found = memory().objects.find(handle);
  return found != memory().objects.end() ? found->second : Object{};
}

void* map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                 std::size_t offset, std::size_t size, cl_uint waits, const cl_event* wait_list,
                 cl_event* made, cl_int* error) {
  const Object object = object_of(buffer);
  void* mapped = object.cached != nullptr ? object.cached + offset : nullptr;
  cl_int status =
      submit({queue, "other", {{buffer, false}}, waits, wait_list, made, blocking != CL_FALSE},
             [&](cl_event* event) {
               if (mapped != nullptr) {
                 return pocl().clEnqueueReadBuffer(queue, buffer, CL_FALSE, offset, size, mapped,
                                                   waits, wait_list, event);
               }
               mapped = pocl().clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, offset, size,
                                                  waits, wait_list, event, &status);
               return status;
             });
  if (error != nullptr) *error = status;
  if (status != CL_SUCCESS) return nullptr;
  const std::lock_guard lock(memory().mutex);
  if (object.is_on_host) memory().pinned[static_cast<std::byte*>(mapped)] = size;
  if (object.cached != nullptr)
    memory().objects[buffer].mapped[mapped] = flags != CL_MAP_READ ? size : 0;
  return mapped;
}

cl_int unmap(cl_command_queue queue, cl_mem handle, void* mapped, cl_uint waits,
             const cl_event* wait_list, cl_event* made) {
  const Object object = object_of(handle);
  {
    const std::lock_guard lock(memory().mutex);
    memory().pinned.erase(static_cast<std::byte*>(mapped));
  }
  return submit({queue, "other", {}, waits, wait_list, made}, [&](cl_event* event) {
    const auto found = object.mapped.find(mapped);
    if (found == object.mapped.end()) {
      return pocl().clEnqueueUnmapMemObject(queue, handle, mapped, waits, wait_list, event);
    }
    if (found->second == 0)
      return pocl().clEnqueueMarkerWithWaitList(queue, waits, wait_list, event);
    return pocl().clEnqueueWriteBuffer(queue, handle, CL_FALSE,
                                       static_cast<std::byte*>(mapped) - object.cached,
                                       found->second, mapped, waits, wait_list, event);
  });
}

void* map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                const std::size_t* origin, const std::size_t* region, std::size_t* row,
                std::size_t* slice, cl_uint waits, const cl_event* wait_list, cl_event* made,
                cl_int* error) {
  void* mapped = nullptr;
  cl_int status =
      submit({queue, "other", {{image, false}}, waits, wait_list, made, blocking != CL_FALSE},
             [&](cl_event* event) {
               mapped = pocl().clEnqueueMapImage(queue, image, CL_FALSE, flags, origin, region, row,
                                                 slice, waits, wait_list, event, &status);
               return status;
             });
  if (error != nullptr) *error = status;
  return mapped;
}

}  // namespace

std::optional<Placement> placement_of(cl_mem object) {
  const Object found = object_of(object);
  return found.root != nullptr ? std::optional(Placement{found.root, found.offset}) : std::nullopt;
}

bool commit(cl_mem object, cl_command_queue queue) {
  const std::lock_guard lock(memory().mutex);
  cl_mem root = object_of(object).root;
  if (root == nullptr) return true;
  Object& whole = memory().objects.at(root);
  if (!take_room(root, whole, device_of(queue))) return false;
  if (!std::exchange(whole.has_contents, true) && settings().has(Quirk::dirty_memory))
    soil(root, queue);
  return true;
}

cl_ulong free_memory(std::size_t device) {
  const std::lock_guard lock(memory().mutex);
  const auto own = query<cl_ulong>(pocl().clGetDeviceInfo, Driver::get().devices[device],
                                   CL_DEVICE_GLOBAL_MEM_SIZE);
  const cl_ulong total = settings().memory.value_or(own);
  return total - std::min<cl_ulong>(total, settings().memory_taken + memory().used[device]);
}

bool reserve(std::size_t device, std::int64_t bytes) {
  const std::lock_guard lock(memory().mutex);
  if (std::cmp_greater(bytes, free_memory(device))) return false;
  memory().used[device] += bytes;
  return true;
}

bool is_pinned(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const std::lock_guard lock(memory().mutex);
  const auto after = memory().pinned.upper_bound(byte);
  return after != memory().pinned.begin() &&
         byte < std::prev(after)->first + std::prev(after)->second;
}

void keep_device_memory(cl_icd_dispatch& table) {
  table.clCreateBuffer = create_device_buffer;
  table.clCreateSubBuffer = create_sub_buffer;
  table.clCreateImage = create_image;
  table.clRetainMemObject = retain_object;
  table.clReleaseMemObject = release_object;
  table.clEnqueueMapBuffer = map_buffer;
  table.clEnqueueMapImage = map_image;
  table.clEnqueueUnmapMemObject = unmap;
}

void limit_memory(cl_icd_dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
}

}  // namespace vcl::paced
