#include "vcl-daemon/driver/device.hpp"

#include <fmt/core.h>

#include <array>

#include "vcl-daemon/driver/node_memory.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::daemon {
namespace {

constexpr std::size_t largest_pixel = sizeof(cl_float4);

cl_device_type type_of(cl_device_id device) {
  return query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) &
         ~cl_device_type{CL_DEVICE_TYPE_DEFAULT};
}

}  // namespace

Device::Device(Driver& driver, Native<cl_device_id> id)
    : driver_(driver),
      id_(std::move(id)),
      is_cpu_((type_of(id_.get()) & CL_DEVICE_TYPE_CPU) != 0),
      alignment_(std::max(
          query<cl_uint>(clGetDeviceInfo, id_.get(), CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 128U)),
      host_alignment_(std::clamp(
          query<cl_uint>(clGetDeviceInfo, id_.get(), CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT) *
              largest_pixel,
          alignment_, std::max(alignment_, page_size))),
      shares_memory_(probe_shared_memory()) {}

/// OpenCL lets a driver cache a CL_MEM_USE_HOST_PTR buffer. This tests that the driver does not.
bool Device::probe_shared_memory() {
  const auto guard = driver_.guard();
  if (!settings().direct_memory || type_of(id()) != CL_DEVICE_TYPE_CPU) return false;

  alignas(page_size) static std::array<cl_uint, 2048> pages;
  const auto page = std::span(pages).subspan(alignment_ % page_size / sizeof(cl_uint), 1024);
  try {
    const auto buffer = driver_.create("clCreateBuffer", clCreateBuffer, context().get(),
                                       CL_MEM_USE_HOST_PTR, page.size_bytes(), page.data());
    for (const cl_uint word : {1U, 2U}) {
      page[0] = word;
      run_now([&](cl_command_queue queue, Events& events) {
        events.push_back(driver_.enqueue("clEnqueueCopyBuffer", clEnqueueCopyBuffer, queue,
                                         buffer.get(), buffer.get(), 0, sizeof word, sizeof word));
      });
      if (page[1] != word) return false;
    }
    return true;
  } catch (const ClError&) {
    return false;
  }
}

// PoCL's CPU devices pass any pointer on as it is, though before version 4 they do not say so.
Addressing Device::find_addressing() const {
  const auto guard = driver_.guard();
  const auto svm = query<cl_bitfield>(clGetDeviceInfo, id(), CL_DEVICE_SVM_CAPABILITIES);
  if ((svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) == 0 ||
      query<cl_uint>(clGetDeviceInfo, id(), CL_DEVICE_ADDRESS_BITS) != 8 * sizeof(void*)) {
    return Addressing::none;
  }
  const bool takes_any_pointer = (svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0 || driver_.is_pocl();
  return shares_memory_ && takes_any_pointer ? Addressing::worker : Addressing::driver;
}

Native<cl_context> Device::context() {
  if (!id_) throw ClError(CL_DEVICE_NOT_AVAILABLE, "the device is no longer on this node");
  const auto guard = driver_.guard();
  const auto context = context_.lock();
  if (!context->native) context->native = context->earlier.lock();
  if (context->native) return context->native;

  cl_device_id device = id();
  cl_int status = CL_SUCCESS;
  context->native = driver_.own(create_context({&device, 1}, &status));
  if (context->native) return context->native;
  throw ClError(status,
                fmt::format("{} refuses a context ({}): it may be full, or in exclusive use",
                            query<std::string>(clGetDeviceInfo, device, CL_DEVICE_NAME),
                            status_name(status)));
}

std::shared_ptr<Device> Device::closed() {
  auto fresh = std::make_shared<Device>(driver_, id_);
  const Context current = *context_.lock();
  fresh->context_.lock()->earlier = current.native ? current.native : current.earlier;
  return fresh;
}

Native<cl_command_queue> Device::make_queue(bool profiling) {
  auto queue = driver_.create("clCreateCommandQueue", clCreateCommandQueue, context().get(), id(),
                              profiling ? CL_QUEUE_PROFILING_ENABLE : 0);
  queues_.add(queue);
  return queue;
}

void Device::finish() {
  for (const auto& queue : queues_.alive()) driver_.finish(queue.get());
}

void Device::when_ended(Native<cl_event> event, Spinner& spinner, Job then) {
  const bool has_thread = ++waiting_threads_ <= max_waiting_threads;
  Job wait = [this, has_thread, event = std::move(event), &spinner, then = std::move(then)] {
    if (event && !has_thread && set_callback(event, then)) return;
    if (event) driver_.await(event, spinner);
    then();
    if (has_thread) --waiting_threads_;
  };
  if (has_thread) return ThreadPool::defer(std::move(wait));
  --waiting_threads_;
  callbacks_.post(std::move(wait));
}

/// Returns false if the command has already ended, since Oclgrind would then never call back.
bool Device::set_callback(const Native<cl_event>& event, const Job& then) {
  using Pending = std::pair<JobQueue*, Job>;
  const auto on_end = [](cl_event, cl_int, void* data) {
    const std::unique_ptr<Pending> pending(static_cast<Pending*>(data));
    pending->first->post(std::move(pending->second));
    ThreadPool::share_deferred();  // a driver may call back on a thread that it keeps waiting
  };
  const auto guard = driver_.guard();
  if (driver_.status_of(event) <= CL_COMPLETE) return false;
  auto* pending = new Pending(&callbacks_, then);
  if (clSetEventCallback(event.get(), CL_COMPLETE, on_end, pending) == CL_SUCCESS) return true;
  delete pending;
  return false;
}

// A queue that has had an error is not used again: on rusticl it fails for good.
void Device::run_now(const EnqueueCopies& enqueue) {
  Native<cl_command_queue> queue;
  if (const auto idle = idle_queues_.lock(); !idle->empty()) {
    queue = std::move(idle->back());
    idle->pop_back();
  }
  if (!queue) queue = make_queue(false);

  Events events;
  const Outcome outcome = attempt([&] { enqueue(queue.get(), events); });
  driver_.flush(queue);
  const cl_int status = driver_.await(events);
  if (outcome.failed()) throw ClError(outcome.status, outcome.cause);
  check(status, "a copy on the device");
  idle_queues_.lock()->push_back(std::move(queue));
}

cl_sampler Device::sampler(const SamplerState& state) {
  const auto guard = driver_.guard();
  const auto samplers = samplers_.lock();
  Native<cl_sampler>& sampler = (*samplers)[state];
  if (!sampler) {
    sampler = driver_.create("clCreateSampler", clCreateSampler, context().get(), state.normalized,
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

}  // namespace vcl::daemon
