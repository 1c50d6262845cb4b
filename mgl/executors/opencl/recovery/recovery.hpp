#pragma once

#include <mgl/context.hpp>

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "mgl/executors/opencl/driver/device_registry.hpp"
#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/opencl/recovery/checkpoints.hpp"
#include "mgl/executors/opencl/recovery/replay.hpp"

namespace MGL::detail {

/// Recovers from the loss of devices. No job starts after a loss. When the queues are empty, the
/// data that aborted operations touched is dropped, a Replay recomputes it, and the interrupted
/// jobs finish normally. Guarded by the hub's mutex.
class Recovery {
 public:
  /// The executor's part in a recovery.
  struct Hooks {
    std::function<void(Work&)> filter_eligible;  ///< See DevicePool.
    std::function<void(Job&)> prepare_host;      ///< Fetches the data of a host job again.
    std::function<void()> reconnect;             ///< A node was lost, so try to reconnect to it.
  };

  Recovery(ExecutorHub& hub, DeviceRegistry& registry, Journal& journal, Planner& planner,
           Lanes& lanes, Checkpoints& checkpoints, const Options& options, Hooks hooks);

  [[nodiscard]] bool is_due() const { return !registry_.new_losses().empty(); }
  [[nodiscard]] bool is_running() const { return is_running_; }

  /// Takes an interrupted job whose operations have ended, and tells the hub when it is done.
  void hold(Job& job);
  /// Only for the executor's thread. Releases the hub's mutex while it waits.
  void run();
  /// Stops recomputing, because the context is ending.
  void cancel() { cancelled_ = true; }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t tasks_rerun() const { return tasks_rerun_; }

  // For Replay. Both release the hub's mutex while they wait.

  /// Waits until the lanes are idle. Returns false if a device was lost, or the context ends.
  bool wait_idle();
  /// Sets `job.devices`, after waiting for a device if necessary. Returns whether there is one.
  bool place(Job& job);

 private:
  template <class Condition>
  void wait_until(const Condition& condition, Clock::time_point deadline);
  [[nodiscard]] Clock::time_point node_deadline() const;
  [[nodiscard]] bool is_harmless() const;
  void clean_up();
  void count_crashes(const std::set<Position>& suspects);
  void report_outcome() const;
  void end_job(Job& job);
  void take_rerun(Job& job, const Error& interruption);

  ExecutorHub& hub_;
  const Hooks hooks_;
  DeviceRegistry& registry_;
  Journal& journal_;
  Planner& planner_;
  Lanes& lanes_;
  Checkpoints& checkpoints_;
  const Options& options_;

  bool is_running_ = false;
  std::vector<Job*> held_;
  Replay::Findings findings_;
  std::vector<std::string> nodes_;  // the lost nodes of this recovery
  Clock::time_point last_loss_;
  std::size_t next_device_ = 0;  // for round-robin placement
  bool cancelled_ = false;
  std::uint64_t count_ = 0;
  std::uint64_t tasks_rerun_ = 0;
};

}  // namespace MGL::detail
