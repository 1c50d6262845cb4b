// A paced launch is two commands: the kernel, and a marker that waits for it and for a gate. When
// the kernel starts it books a slot on its device, and the gate opens at the slot's end. The caller
// gets the marker's event, so queues, waits and callbacks all keep the pace without knowing of it.
#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "tests/support/paced/alarm.hpp"
#include "tests/support/paced/gpu.hpp"

namespace vcl::paced {
namespace {

// A kernel, or a copy on one of a device's engines.
struct Launch {
  Timetable* timetable;
  cl_command_queue queue;
  bool has_wait_list;
  std::size_t device;
  Clock::duration length;
  cl_event gate;
  std::shared_ptr<const Launch> follows;  // of a copy: it starts where that one has ended
  Clock::time_point queued = Clock::now();
  std::atomic<Clock::time_point> start = Clock::time_point::max();
};

// The launches whose events callers were given. Each event is retained here, so its address cannot
// come to mean another, until a sweep finds that nobody else has it.
class Launches {
 public:
  static Launches& get() {
    static auto* const launches = new Launches;
    return *launches;
  }

  void add(cl_event event, std::shared_ptr<const Launch> launch) {
    const std::lock_guard lock(mutex_);
    if (by_event_.size() >= sweep_at_) sweep();
    pocl().clRetainEvent(event);
    by_event_.emplace(event, std::move(launch));
  }

  std::shared_ptr<const Launch> find(cl_event event) {
    const std::lock_guard lock(mutex_);
    const auto found = by_event_.find(event);
    return found == by_event_.end() ? nullptr : found->second;
  }

 private:
  void sweep() {
    std::erase_if(by_event_, [](const auto& entry) {
      return query<cl_uint>(pocl().clGetEventInfo, entry.first, CL_EVENT_REFERENCE_COUNT) == 1 &&
             pocl().clReleaseEvent(entry.first) == CL_SUCCESS;
    });
    sweep_at_ = 2 * by_event_.size() + 16;
  }

  std::mutex mutex_;
  std::unordered_map<cl_event, std::shared_ptr<const Launch>> by_event_;
  std::size_t sweep_at_ = 0;
};

// A real device goes on to a queued kernel with no help from the host. Here threads must wake in
// between, so the time by which they were late is given back to the next launch of the queue.
struct Lateness {
  cl_command_queue queue = nullptr;
  Clock::duration by{};
};
thread_local Lateness lateness;  // of the launch that this thread of PoCL's has just ended

void note_lateness(Launch& launch) {
  if (!Driver::get().settings.skip_kernels) return;  // real work may be what made it late
  lateness = {launch.queue, Clock::now() - (launch.start.load() + launch.length)};
}

void book_slot(Launch& launch) {
  Clock::time_point ready = Clock::now();
  if (lateness.queue == launch.queue && !launch.has_wait_list) {
    ready = std::max(launch.queued, ready - std::exchange(lateness, {}).by);
  }
  if (const auto before = std::exchange(launch.follows, nullptr)) {
    ready = std::min(ready, std::max(launch.queued, before->start.load() + before->length));
  }
  const Slot slot = launch.timetable->book(launch.device, ready, launch.length);
  launch.start = slot.start;
  const auto open = [gate = launch.gate] {
    pocl().clSetUserEventStatus(gate, CL_COMPLETE);
    pocl().clReleaseEvent(gate);
  };
  slot.end <= Clock::now() ? open() : Alarm::get().at(slot.end, open);
}

template <void (*action)(Launch&)>
void when(cl_event event, cl_int status, const std::shared_ptr<Launch>& launch) {
  using Kept = std::shared_ptr<Launch>;
  const auto call = [](cl_event, cl_int, void* kept) {
    action(**std::unique_ptr<Kept>(static_cast<Kept*>(kept)));
  };
  pocl().clSetEventCallback(event, status, call, new Kept(launch));
}

std::shared_ptr<Launch> plan_launch(Timetable& timetable, cl_command_queue queue,
                                    bool has_wait_list, double nanoseconds) {
  const std::chrono::duration<double, std::nano> length(nanoseconds);
  auto* context = query<cl_context>(pocl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
  return std::make_shared<Launch>(&timetable, queue, has_wait_list, device_of(queue),
                                  std::chrono::round<Clock::duration>(length),
                                  pocl().clCreateUserEvent(context, nullptr));
}

/// Takes over `work`, and returns the marker's event.
cl_event hold_for_slot(cl_event work, const std::shared_ptr<Launch>& launch) {
  const std::array both{work, launch->gate};
  cl_event hold = nullptr;
  pocl().clEnqueueMarkerWithWaitList(launch->queue, both.size(), both.data(), &hold);
  when<note_lateness>(hold, CL_RUNNING, launch);
  when<book_slot>(work, CL_RUNNING, launch);
  pocl().clReleaseEvent(work);
  return hold;
}

cl_int enqueue_kernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                      const std::size_t* offset, const std::size_t* global,
                      const std::size_t* local, cl_uint waits, const cl_event* wait_list,
                      cl_event* event) {
  cl_event work = nullptr;
  const cl_int error = Driver::get().settings.skip_kernels
                           ? pocl().clEnqueueMarkerWithWaitList(queue, waits, wait_list, &work)
                           : pocl().clEnqueueNDRangeKernel(queue, kernel, dimensions, offset,
                                                           global, local, waits, wait_list, &work);
  if (error != CL_SUCCESS) return error;

  const double items =
      global == nullptr ? 0 : std::accumulate(global, global + dimensions, 1., std::multiplies());
  const std::shared_ptr<Launch> launch = plan_launch(
      Driver::get().timetable, queue, waits > 0, items * settings().ns_per_item(device_of(queue)));
  cl_event hold = hold_for_slot(work, launch);
  if (event == nullptr) return pocl().clReleaseEvent(hold);
  Launches::get().add(hold, launch);
  *event = hold;
  return CL_SUCCESS;
}

cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint waits,
                    const cl_event* wait_list, cl_event* event) {
  const std::size_t one = 1;
  return enqueue_kernel(queue, kernel, 1, nullptr, &one, &one, waits, wait_list, event);
}

cl_int get_event_info(cl_event event, cl_event_info name, std::size_t room, void* out,
                      std::size_t* size) {
  const cl_int error = pocl().clGetEventInfo(event, name, room, out, size);
  const std::shared_ptr<const Launch> launch = Launches::get().find(event);
  if (error != CL_SUCCESS || out == nullptr || !launch) return error;
  if (name == CL_EVENT_COMMAND_TYPE && launch->timetable == &Driver::get().timetable) {
    *static_cast<cl_command_type*>(out) = CL_COMMAND_NDRANGE_KERNEL;
  } else if (name == CL_EVENT_COMMAND_EXECUTION_STATUS && launch->start.load() <= Clock::now()) {
    cl_int& status = *static_cast<cl_int*>(out);
    status = std::min(status, CL_RUNNING);
  }
  return error;
}

// PoCL stamps its own commands with CLOCK_MONOTONIC_RAW. One offset, taken once, keeps lengths
// exact.
cl_ulong device_time(Clock::time_point time) {
  static const Clock::duration offset = [] {
    timespec raw{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &raw);
    return std::chrono::seconds(raw.tv_sec) + std::chrono::nanoseconds(raw.tv_nsec) -
           Clock::now().time_since_epoch();
  }();
  return std::chrono::nanoseconds(time.time_since_epoch() + offset).count();
}

cl_int get_profiling_info(cl_event event, cl_profiling_info name, std::size_t room, void* out,
                          std::size_t* size) {
  const cl_int error = pocl().clGetEventProfilingInfo(event, name, room, out, size);
  const std::shared_ptr<const Launch> launch = Launches::get().find(event);
  if (error != CL_SUCCESS || out == nullptr || !launch) return error;
  Clock::time_point time = launch->start.load() + launch->length;
  if (name == CL_PROFILING_COMMAND_START) time = launch->start;
  if (name == CL_PROFILING_COMMAND_QUEUED || name == CL_PROFILING_COMMAND_SUBMIT) {
    time = launch->queued;
  }
  *static_cast<cl_ulong*>(out) = device_time(time);
  return error;
}

}  // namespace

cl_event pace_copy(cl_command_queue queue, cl_event work, bool upload, double nanoseconds,
                   cl_event follows) {
  static auto* const uploads = new Timetable("");
  static auto* const downloads = new Timetable("");
  const auto copy = plan_launch(upload ? *uploads : *downloads, queue, true, nanoseconds);
  copy->follows = Launches::get().find(follows);
  cl_event hold = hold_for_slot(work, copy);
  Launches::get().add(hold, copy);
  return hold;
}

void pace_launches(cl_icd_dispatch& table) {
  table.clEnqueueNDRangeKernel = enqueue_kernel;
  table.clEnqueueTask = enqueue_task;
  table.clGetEventInfo = get_event_info;
  table.clGetEventProfilingInfo = get_profiling_info;
}

}  // namespace vcl::paced
