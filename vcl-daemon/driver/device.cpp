#include "vcl-daemon/driver/device.hpp"

#include <CL/cl_ext.h>

#include <deque>

#include "vcl-wire/config/settings.hpp"

#include "vcl-daemon/driver/job_gpus.hpp"

namespace vcl::daemon {
namespace {

/// The core's names, and those of the extensions that the client passes on.
constexpr std::array<std::pair<cl_device_info, cl_device_info>, 5> property_names{{
    {CL_DEVICE_TYPE, CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR},
    {CL_DEVICE_SPIR_VERSIONS, CL_DEVICE_SPIR_VERSIONS},
    {CL_DEVICE_PCI_BUS_INFO_KHR, CL_DEVICE_PCI_BUS_INFO_KHR},
    {CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, 0x400A},  // cl_nv_device_attribute_query
    {CL_DEVICE_PROFILING_TIMER_OFFSET_AMD, CL_DEVICE_LOCAL_MEM_BANKS_AMD + 4},
}};

/// The client sizes pixels as the specification does, where the "x" of CL_Rx and its kin takes up a
/// channel. Oclgrind gives it no room, so there such images would be read and written amiss.
bool sizes_pixels_otherwise(Driver& driver, cl_context context, const cl_image_format& format) {
  const auto [order, type] = format;
  const bool packed = type >= CL_UNORM_SHORT_565 && type <= CL_UNORM_INT_101010;
  if (packed || (order != CL_Rx && order != CL_RGx && order != CL_RGBx)) return false;
  const auto size_with = [&](cl_channel_order channels) {
    const cl_image_format probed{channels, format.image_channel_data_type};
    const cl_image_desc one_pixel{CL_MEM_OBJECT_IMAGE2D, 1, 1};
    const auto image = driver.own(clCreateImage(context, 0, &probed, &one_pixel, nullptr, nullptr));
    return query<std::size_t>(clGetImageInfo, image.get(), CL_IMAGE_ELEMENT_SIZE);
  };
  return size_with(order) != size_with(CL_R) * (2 + order - CL_Rx);
}

std::vector<ImageFormat> supported_formats(Driver& driver, cl_context context, cl_mem_flags access,
                                           cl_mem_object_type type) {
  cl_uint count = 0;
  if (clGetSupportedImageFormats(context, access, type, 0, nullptr, &count) != CL_SUCCESS)
    return {};
  std::vector<cl_image_format> native(count);
  if (count > 0) clGetSupportedImageFormats(context, access, type, count, native.data(), nullptr);
  std::erase_if(native,
                [&](auto& format) { return sizes_pixels_otherwise(driver, context, format); });
  std::vector<ImageFormat> formats;
  formats.reserve(count);
  for (const auto& [order, channel_type] : native) formats.push_back({order, channel_type});
  return formats;
}

Native<cl_context> make_context(Driver& driver, cl_device_id device) {
  const auto platform = query<cl_platform_id>(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
  return driver.create("clCreateContext", clCreateContext, properties.data(), 1, &device, nullptr,
                       nullptr);
}

}  // namespace

Device::Device(Driver& driver, Native<cl_device_id> id)
    : driver_(driver), id_(std::move(id)), shares_memory_(probe_shared_memory()) {}

DeviceFacts Device::facts() const {
  const auto guard = driver_.guard();
  DeviceFacts facts;
  for (const auto& [first, last] : property_names) {
    for (cl_device_info name = first; name <= last; ++name) {
      std::size_t size = 0;
      if (clGetDeviceInfo(id(), name, 0, nullptr, &size) != CL_SUCCESS) continue;
      std::string bytes(size, '\0');
      if (size == 0 || clGetDeviceInfo(id(), name, size, bytes.data(), nullptr) == CL_SUCCESS) {
        facts.properties.push_back({name, std::move(bytes)});
      }
    }
  }
  if (facts.value<cl_bool>(CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return facts;

  const Native<cl_context> brief = make_context(driver_, id());
  for (const cl_mem_flags access :
       {CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_READ_ONLY, CL_MEM_KERNEL_READ_AND_WRITE}) {
    for (cl_mem_object_type type = CL_MEM_OBJECT_IMAGE2D; type <= CL_MEM_OBJECT_IMAGE1D_BUFFER;
         ++type) {
      facts.image_formats.push_back(
          {access, type, supported_formats(driver_, brief.get(), access, type)});
    }
  }
  return facts;
}

/// OpenCL lets a driver cache a CL_MEM_USE_HOST_PTR buffer. CPU drivers do not, and this looks.
bool Device::probe_shared_memory() {
  const auto guard = driver_.guard();
  const auto type = query<cl_device_type>(clGetDeviceInfo, id(), CL_DEVICE_TYPE);
  if (!settings().direct_memory ||
      (type & ~cl_device_type{CL_DEVICE_TYPE_DEFAULT}) != CL_DEVICE_TYPE_CPU) {
    return false;
  }
  alignas(4096) static std::array<cl_uint, 1024> page;
  try {
    const auto buffer = driver_.create("clCreateBuffer", clCreateBuffer, context(),
                                       CL_MEM_USE_HOST_PTR, sizeof page, page.data());
    cl_command_queue queue = transfer_queue(Direction::in);
    for (const cl_uint word : {1U, 2U}) {
      page[0] = word;
      driver_.enqueue("clEnqueueCopyBuffer", clEnqueueCopyBuffer, queue, buffer.get(), buffer.get(),
                      0, sizeof word, sizeof word);
      if (clFinish(queue) != CL_SUCCESS || page[1] != word) return false;
    }
    return true;
  } catch (const ClError&) {
    return false;
  }
}

cl_context Device::context() {
  const auto guard = driver_.guard();
  const std::lock_guard lock(mutex_);
  if (!context_) context_ = make_context(driver_, id());
  return context_.get();
}

Native<cl_command_queue> Device::make_queue(bool profiling) {
  return driver_.create("clCreateCommandQueue", clCreateCommandQueue, context(), id(),
                        profiling ? CL_QUEUE_PROFILING_ENABLE : 0);
}

cl_command_queue Device::transfer_queue(Direction direction) {
  const auto guard = driver_.guard();
  const std::lock_guard lock(mutex_);
  Native<cl_command_queue>& queue = transfer_queues_[direction];
  if (!queue) queue = make_queue(false);
  return queue.get();
}

cl_sampler Device::sampler(const SamplerState& state) {
  const auto guard = driver_.guard();
  const std::lock_guard lock(mutex_);
  Native<cl_sampler>& sampler = samplers_[state];
  if (!sampler) {
    sampler = driver_.create("clCreateSampler", clCreateSampler, context(), state.normalized,
                             state.addressing, state.filter);
  }
  return sampler.get();
}

std::vector<std::shared_ptr<Device>> Device::partition(
    const std::vector<std::int64_t>& properties) {
  const auto guard = driver_.guard();
  std::vector<cl_device_partition_property> list(properties.begin(), properties.end());
  list.insert(list.end(), 2, 0);  // whatever was sent, the driver finds an end
  cl_uint count = 0;
  check(clCreateSubDevices(id(), list.data(), 0, nullptr, &count), "clCreateSubDevices");
  std::vector<cl_device_id> ids(count);
  check(clCreateSubDevices(id(), list.data(), count, ids.data(), nullptr), "clCreateSubDevices");
  std::vector<std::shared_ptr<Device>> parts;
  parts.reserve(count);
  for (cl_device_id part : ids)
    parts.push_back(std::make_shared<Device>(driver_, driver_.own(part)));
  return parts;
}

std::vector<std::shared_ptr<Device>> discover_devices() {
  static std::deque<Driver> drivers;
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");

  std::vector<std::shared_ptr<Device>> devices;
  for (cl_platform_id platform : platforms) {
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> ids(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr),
          "clGetDeviceIDs");
    keep_job_gpus(ids);
    // Oclgrind's runtime has no locks.
    Driver& driver = drivers.emplace_back(
        query_text(clGetPlatformInfo, platform, CL_PLATFORM_NAME) != "Oclgrind");
    for (cl_device_id id : ids) {
      devices.push_back(std::make_shared<Device>(driver, Native<cl_device_id>(id, [](auto*) {})));
    }
  }
  return devices;
}

}  // namespace vcl::daemon
