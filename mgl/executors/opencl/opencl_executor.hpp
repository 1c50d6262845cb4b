#pragma once

#include <mgl/context.hpp>

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "mgl/executors/executor.hpp"
#include "mgl/executors/opencl/discovery.hpp"
#include "mgl/executors/opencl/driver/admission.hpp"
#include "mgl/executors/opencl/driver/device_registry.hpp"
#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/opencl/driver/programs.hpp"
#include "mgl/executors/opencl/recovery/checkpoints.hpp"
#include "mgl/executors/opencl/recovery/recovery.hpp"
#include "mgl/executors/opencl/recovery/task_entry.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/sched/device_pool.hpp"

namespace MGL::detail {

/// Runs kernels, and brings to the host what other jobs need. A job's operations go to the drivers
/// the moment it starts, ordered by events, so devices and nodes never wait for the host.
///
/// Completions are collected in batches: by whoever waits, and by a thread that sleeps until a
/// driver calls back. That thread also deals with devices that are lost or drained.
class OpenClExecutor final : public Executor, public DevicePool {
 public:
  /// `options` must outlive it. Throws Error if there is no device, or the platform fails.
  OpenClExecutor(ExecutorHub& hub, const Options& options, Clock::time_point epoch);
  ~OpenClExecutor() override;

  [[nodiscard]] bool accepting() const override {
    return !recovery_.is_due() && !recovery_.is_running() && !lanes_.has_deferred();
  }
  void start(Job& job) override;
  void poll() override;
  void expedite(Job& job) override { lanes_.expedite(job); }
  void forget(Storage& storage, Range bytes) override;

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const override {
    return registry_.devices();
  }

  [[nodiscard]] Links& links() override { return links_; }
  [[nodiscard]] double now() const override { return seconds_since(epoch_); }
  void filter_eligible(Work& work) override;
  [[nodiscard]] DeviceList usable() const override;
  void watch(Job& job) override;
  void free_stale_copies(const Job& job) override;

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] Planner::Buffers buffers() const { return planner_.buffers(); }
  /// Call it when the context ends. A later context may then use the buffers.
  Planner::Buffers release_buffers();

  // These must be called without the lock.
  void build(const KernelSource& kernel) { programs_.get(kernel); }
  [[nodiscard]] bool builds_rewritten(const KernelSource& kernel);
  void bind(Work& work) { bind_kernels(work, programs_); }
  /// Builds what is still to be built, and lists the devices that can run it.
  void admit(Work& work);
  /// For process exit: stops discovery, and the nodes that it started. Waits for a running
  /// recovery, because the drivers may be unloaded next.
  void shut_down();

 private:
  void ended(Job& job);
  void prepare_host(Job& job);
  void start_kernels(Job& job);
  void note_failure(const Job& job);
  void wake_thread();
  void follow_up(bool progressed);
  void serve();
  [[nodiscard]] Clock::duration idle_timeout() const;
  void handle_device_changes();
  void evacuate();

  ExecutorHub& hub_;
  const Clock::time_point epoch_;
  DeviceRegistry registry_;
  bool keeps_journal_;
  Programs programs_;
  Planner planner_;
  Links links_;
  Lanes lanes_;
  Journal journal_;
  Checkpoints checkpoints_;
  Recovery recovery_;

  std::uint64_t handled_version_ = 0;  // of the registry
  std::vector<bool> drain_told_;       // by device
  Job moves_{Job::Kind::exchange};     // moves data off drained devices
  bool started_lately_ = false;
  std::atomic<bool> polled_lately_ = false;  // by another thread, so `server_` can skip it
  bool asleep_ = false;  // the thread waits for a driver, and must be woken for new work
  bool stopping_ = false;
  std::thread server_;
  Discovery discovery_;
};

}  // namespace MGL::detail
