#pragma once

#include <mgl/context.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "mgl/backend/backend.hpp"
#include "mgl/backend/opencl/admission.hpp"
#include "mgl/backend/opencl/checkpoints.hpp"
#include "mgl/backend/opencl/lanes.hpp"
#include "mgl/backend/opencl/programs.hpp"
#include "mgl/backend/opencl/recovery.hpp"
#include "mgl/backend/opencl/roster.hpp"
#include "mgl/backend/opencl/scout.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/recovery/record.hpp"
#include "mgl/sched/fleet.hpp"

namespace MGL::detail {

/// Runs kernels, and brings to the host what other jobs need. A job's operations go to the drivers
/// the moment it starts, ordered by events, so devices and nodes never wait for the host.
///
/// Completions are collected in batches: by whoever waits, and by a thread that sleeps until a
/// driver calls back. That thread also deals with devices that are lost or drained.
class OpenClBackend final : public Backend,
                            public Fleet,
                            Lanes::Listener,
                            Recovery::Listener,
                            Scout::Listener {
 public:
  /// `options` must outlive it. Throws Error if there is no device, or the platform fails.
  OpenClBackend(BackendHub& hub, const Options& options, Clock::time_point epoch);
  ~OpenClBackend() override;

  [[nodiscard]] bool accepting() const override {
    return !recovery_.is_due() && !recovery_.is_running();
  }
  void start(Job& job) override;
  bool poll() override;
  void hurry(Job& job) override { lanes_.hurry(job); }
  void forget(Storage& storage, Range bytes) override;

  [[nodiscard]] const std::vector<DeviceInfo>& devices() const override {
    return roster_.devices();
  }

  [[nodiscard]] Links& links() override { return links_; }
  [[nodiscard]] double now() const override { return seconds_since(epoch_); }
  void narrow(Work& work) override;
  [[nodiscard]] DeviceList usable() const override;
  void watch(Job& job) override;
  void shed(const Job& job) override;

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] Planner::Buffers buffers() const { return planner_.buffers(); }
  /// For the end of the context. Another may use the buffers afterwards.
  Planner::Buffers release_buffers();

  // These must be called without the lock.
  void build(const KernelSource& kernel) { programs_.get(kernel); }
  void bind(Work& work) { bind_kernels(work, programs_); }
  void admit(Work& work);
  /// The process ends: no node is taken up from now on, and those that were started are stopped.
  /// A recovery that is under way ends first, as the drivers may be next to go.
  void wind_down();

 private:
  void ended(Job& job) override;
  void restart(Job& job) override;
  void vacated() override { scout_.hurry(); }
  void joining(const Member& member) override;
  bool take_activity(DeviceIndex device) override { return lanes_.take_activity(device); }
  bool is_empty(DeviceIndex device) override;

  void start_kernels(Job& job);
  void note_failure(const Job& job);
  void rouse();
  void serve();
  [[nodiscard]] Clock::duration doze() const;
  void follow_roster(Lock& lock);
  void evacuate();

  BackendHub& hub_;
  const Clock::time_point epoch_;
  Roster roster_;
  bool keeps_journal_;
  Programs programs_;
  Planner planner_;
  Links links_;
  Lanes lanes_;
  Journal journal_;
  Checkpoints checkpoints_;
  Recovery recovery_;

  std::uint64_t roster_followed_ = 0;  // its version
  std::vector<bool> drain_told_;       // by device
  Job moves_{Job::Kind::exchange};     // off drained devices
  bool started_lately_ = false;
  std::atomic<bool> polled_lately_ = false;  // by another thread, so that this one need not
  bool dozing_ = false;  // the thread waits for a driver, and must be woken for new work
  bool stopping_ = false;
  std::thread server_;
  Scout scout_;
};

}  // namespace MGL::detail
