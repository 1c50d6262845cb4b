#pragma once

#include <mgl/context.hpp>

#include <atomic>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "mgl/backend/backend.hpp"
#include "mgl/backend/opencl/admission.hpp"
#include "mgl/backend/opencl/commands.hpp"
#include "mgl/backend/opencl/platform.hpp"
#include "mgl/backend/opencl/programs.hpp"
#include "mgl/plan/planner.hpp"
#include "mgl/sched/fleet.hpp"

namespace MGL::detail {

/// Runs kernels, and brings to the host what other jobs need. A job's operations go to the drivers
/// the moment it starts, ordered by events, so devices and nodes never wait for the host.
///
/// Completions are collected in batches: by whoever waits, and by a thread that looks every
/// millisecond or so while anything is pending. Drivers call back only for what hurry() names.
class OpenClBackend final : public Backend, public Fleet {
 public:
  /// Throws Error if there is no device, or the platform fails.
  OpenClBackend(BackendHub& hub, const Options& options, Clock::time_point epoch);
  ~OpenClBackend() override;

  void start(Job& job) override;
  bool poll() override;
  void hurry(Job& job) override;
  void forget(const Storage& storage, Interval bytes) override;

  [[nodiscard]] const Residency& residency() const override { return planner_.residency(); }
  [[nodiscard]] Links& links() override { return links_; }
  [[nodiscard]] double now() const override { return seconds_since(epoch_); }
  void narrow(Work& work) override { avoid_lost_devices(work.eligible); }
  [[nodiscard]] DeviceList usable() const override;
  void watch(Job& job) override { hurry(job); }

  [[nodiscard]] Statistics statistics() const;
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> buffers() const { return planner_.buffers(); }

  // These need no lock.
  [[nodiscard]] const std::vector<DeviceInfo>& devices() const override { return platform_.infos; }
  void build(const KernelSource& kernel) { programs_.get(kernel); }
  void bind(Work& work) { bind_kernels(work, programs_); }
  void admit(Work& work) const {
    bind_arguments(work);
    find_eligible(work, devices());
  }

 private:
  struct Pending {
    OperationId id;
    cl::Event event;                                  // null if the driver took nothing
    boost::container::small_vector<Job*, 1> waiters;  // the first is the job that it belongs to
    std::unique_ptr<Operation> to_undo;               // should it fail; null for a launch
    std::unique_ptr<Error> error;
    std::optional<Links::Timed> timed;
    std::size_t part = 0;
    double enqueued_at = 0;
    bool watched = false;
  };
  struct LaneState {
    cl::Queue queue;
    std::deque<Pending> pending;
    bool flushed = true;
    bool wants_timing = false;  // the end of its last transfer
  };

  const Plan& plan_for(Job& job);
  void avoid_lost_devices(DeviceList& devices) const;
  void execute(const Operation& operation, Job& job);
  void enqueue(const Operation& operation, Job& job);
  void start_timing(const Operation& operation, LaneState& lane);
  void watch(Pending& pending);
  cl::Event issue(const Operation& operation, const Job& job, const Target& target);
  void free(const Operation& operation);
  void free_all(const Plan& plan);
  void await(OperationId operation, Job& job);
  void recover(const Operation* failed);
  [[nodiscard]] Pending* find(OperationId operation);
  [[nodiscard]] boost::container::small_vector<cl_event, 4> events_of(
      const OperationList& operations);
  bool retire_front(LaneState& lane);
  void flush();
  void keep_polling();

  BackendHub& hub_;
  const bool check_;
  const Clock::time_point epoch_;
  const Platform platform_;
  cl::Context context_;
  Programs programs_;
  Commands commands_;
  Planner planner_;
  Links links_;
  std::vector<LaneState> lanes_;
  std::vector<bool> lost_;          // by device
  std::vector<Operation> refused_;  // by the driver, from the plan in hand
  std::size_t pending_ = 0;
  bool devices_changed_ = false;  // and the hub has yet to hear of it
  bool started_lately_ = false;
  std::atomic<bool> polled_lately_ = false;  // by another thread, so that this one need not
  bool dozing_ = false;  // the thread looks seldom or never, and must be woken for new work
  bool stopping_ = false;
  std::thread poller_;
};

}  // namespace MGL::detail
