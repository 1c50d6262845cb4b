#pragma once

#include <map>
#include <memory>
#include <vector>

#include "vcl-daemon/driver/native.hpp"
#include "vcl-daemon/driver/pager.hpp"
#include "vcl-daemon/driver/staging.hpp"
#include "vcl-daemon/driver/transfer_queue.hpp"
#include "vcl-daemon/threads/job_queue.hpp"
#include "vcl-wire/protocol/messages.hpp"

namespace vcl::daemon {

/// A native device with a context of its own, so that devices of any vendors are treated alike.
/// Thread-safe. Native objects are made at first use: a spare worker holds nothing on a GPU.
class Device : public std::enable_shared_from_this<Device> {
 public:
  /// With a null `id` it stands for a device that has gone, on which everything fails.
  Device(Driver& driver, Native<cl_device_id> id);

  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] cl_device_id id() const { return id_.get(); }
  [[nodiscard]] bool is_cpu() const { return is_cpu_; }
  /// In bytes, of buffers and sub-buffers.
  [[nodiscard]] std::size_t alignment() const { return alignment_; }
  /// In bytes, of our own memory under a buffer, which may come to have an image over it.
  [[nodiscard]] std::size_t host_alignment() const { return host_alignment_; }
  /// Whether a buffer over our own memory *is* that memory, so that streams can use it in place.
  [[nodiscard]] bool shares_memory() const { return shares_memory_; }

  [[nodiscard]] Addressing addressing() const { return addressing_; }

  /// Throws ClError if the driver refuses one, and asks again at the next call.
  Native<cl_context> context();
  /// A new object for the same device. This one's context ends when its last user has gone.
  std::shared_ptr<Device> closed();

  /// One of its driver's extension functions. Throws CL_INVALID_OPERATION if there is none.
  template <class Function>
  Function* extension(const char* name) const {
    auto* const platform = query<cl_platform_id>(clGetDeviceInfo, id(), CL_DEVICE_PLATFORM);
    void* address = clGetExtensionFunctionAddressForPlatform(platform, name);
    require(address != nullptr, CL_INVALID_OPERATION);
    return reinterpret_cast<Function*>(address);
  }
  /// A function that OpenCL 2.1 took over from an extension, which is all that older drivers have.
  template <class Function>
  Function* since_2_1(Function* core, const char* name_in_extension) const {
    return driver_.platform.version >= "OpenCL 2.1" ? core : extension<Function>(name_in_extension);
  }

  Native<cl_command_queue> make_queue(bool profiling);
  /// Blocks until all of its queues are empty.
  void finish();
  /// Runs commands on a queue that has no others, and waits. Throws ClError if one fails.
  void run_now(const EnqueueCopies& enqueue);
  cl_sampler sampler(const SamplerState& state);

  /// Runs the jobs that enqueue commands on storages. The Pager relies on all of them being here.
  JobQueue& submissions() { return submissions_; }

  /// Calls `then` on the ThreadPool once a flushed command has ended, or soon if `event` is null.
  /// `then` must keep the device and `spinner` alive.
  void when_ended(Native<cl_event> event, Spinner& spinner, Job then);

  /// Transfers never wait behind kernels, or behind those of the other direction.
  TransferQueue& uploads() { return uploads_; }
  TransferQueue& downloads() { return downloads_; }
  Staging& staging() { return staging_; }
  Pager& pager() { return pager_; }

  std::vector<std::shared_ptr<Device>> partition(const std::vector<std::int64_t>& properties);

 private:
  /// Up to this many threads wait in the driver. Further waits use event callbacks, which cost no
  /// thread but add a hand-off between threads.
  static constexpr unsigned max_waiting_threads = 4;

  struct Context {
    Native<cl_context> native;
    std::weak_ptr<_cl_context> earlier;  // a device may allow only one at a time
  };

  bool probe_shared_memory();
  [[nodiscard]] Addressing find_addressing() const;
  bool set_callback(const Native<cl_event>& event, const Job& then);

  Driver& driver_;
  const Native<cl_device_id> id_;
  const bool is_cpu_;
  const std::size_t alignment_;
  const std::size_t host_alignment_;

  // These locks are taken after the driver's guard.
  Guarded<Context> context_;
  Guarded<std::map<SamplerState, Native<cl_sampler>>> samplers_;
  Guarded<std::vector<Native<cl_command_queue>>> idle_queues_;  // for `run_now`
  WeakList<_cl_command_queue> queues_;

  JobQueue submissions_{8};
  JobQueue callbacks_{2};
  std::atomic<unsigned> waiting_threads_ = 0;

  const bool shares_memory_;
  const Addressing addressing_ = find_addressing();
  Staging staging_{*this};
  Pager pager_{*this};
  TransferQueue uploads_{*this};
  TransferQueue downloads_{*this};
};

}  // namespace vcl::daemon
