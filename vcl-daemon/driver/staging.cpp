#include "vcl-daemon/driver/staging.hpp"

#include "vcl-daemon/driver/device.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::daemon {
namespace {

constexpr std::size_t slab_size = 8 * chunk_size;
constexpr std::size_t most_slabs = 11;  // a full window

/// Pinned memory gains nothing below this size.
constexpr std::size_t least_staged = std::size_t{32} << 10;

/// Some drivers count it against the device's memory, of which the client leaves 1/32 free.
std::size_t slabs_allowed(const Device& device) {
  const auto guard = device.driver().guard();
  const auto memory = query<cl_ulong>(clGetDeviceInfo, device.id(), CL_DEVICE_GLOBAL_MEM_SIZE);
  return std::min(most_slabs, memory / 128 / slab_size);
}

/// A buffer in host memory, mapped for as long as the result lives.
std::shared_ptr<std::byte> map_slab(Device& device) {
  Driver& driver = device.driver();
  const Native<cl_command_queue> queue = device.make_queue(false);
  const Native<cl_context> context = device.context();
  const Native<cl_mem> buffer = driver.create("clCreateBuffer", clCreateBuffer, context.get(),
                                              CL_MEM_ALLOC_HOST_PTR, slab_size, nullptr);
  const auto guard = driver.guard();
  cl_int status = CL_SUCCESS;
  cl_event mapping = nullptr;
  void* memory = clEnqueueMapBuffer(queue.get(), buffer.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                    0, slab_size, 0, nullptr, &mapping, &status);
  check(status, "clEnqueueMapBuffer");
  check(driver.await(driver.own(mapping)), "clEnqueueMapBuffer");
  return {static_cast<std::byte*>(memory), [&driver, context, queue, buffer](std::byte* mapped) {
            ThreadPool::outside_handler([&driver, context, queue, buffer, mapped] {
              const auto lock = driver.guard();
              clEnqueueUnmapMemObject(queue.get(), buffer.get(), mapped, 0, nullptr, nullptr);
              clFinish(queue.get());
            });
          }};
}

}  // namespace

Payload Staging::take(std::size_t size) {
  if (size < least_staged || size > chunk_size) return Payload::allocate(size);
  auto pool = pool_->lock();
  if (pool->free.empty()) {
    pool->ran_short = true;
    pool.unlock();
    return Payload::allocate(size);
  }
  std::byte* chunk = pool->free.back();
  pool->free.pop_back();
  pool.unlock();
  const auto give_back = [shared = pool_](std::byte* used) {
    shared->lock()->free.push_back(used);
  };
  return {{chunk, size}, std::shared_ptr<std::byte>(chunk, give_back)};
}

void Staging::grow_if_short() {
  auto pool = pool_->lock();
  if (!std::exchange(pool->ran_short, false) || pool->attempts == most_slabs) return;
  const std::size_t number = ++pool->attempts;
  pool.unlock();
  if (number > slabs_allowed(device_)) return;
  std::shared_ptr<std::byte> slab;
  if (attempt([&] { slab = map_slab(device_); }).failed()) return;
  pool.lock();
  for (std::size_t at = 0; at < slab_size; at += chunk_size) pool->free.push_back(slab.get() + at);
  pool->slabs.push_back(std::move(slab));
}

}  // namespace vcl::daemon
