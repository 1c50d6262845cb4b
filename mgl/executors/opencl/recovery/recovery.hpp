#pragma once

#include <mgl/context.hpp>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "mgl/backend/opencl/checkpoints.hpp"
#include "mgl/backend/opencl/lanes.hpp"
#include "mgl/backend/opencl/replay.hpp"
#include "mgl/backend/opencl/roster.hpp"

namespace MGL::detail {

/// Carries a context over the loss of devices. No job starts from the loss on. When the queues have
/// run dry, all that the casualties touched is dropped, a Replay makes it again, and the jobs that
/// were interrupted end as if nothing had happened. Guarded by the hub's mutex.
class Recovery final : Replay::Stage {
 public:
  /// What it needs of the backend.
  class Listener {
   public:
    /// See Fleet::narrow.
    virtual void narrow(Work& work) = 0;
    /// Does again what Backend::start did for a job of the host's.
    virtual void restart(Job& job) = 0;
    /// Seats have been vacated, so their nodes are worth a call.
    virtual void vacated() = 0;

   protected:
    ~Listener() = default;
  };

  Recovery(BackendHub& hub, Listener& listener, Roster& roster, Journal& journal, Planner& planner,
           Lanes& lanes, Checkpoints& checkpoints, const Options& options);

  [[nodiscard]] bool is_due() const { return !roster_.fresh_losses().empty(); }
  [[nodiscard]] bool is_running() const { return lock_ != nullptr; }

  /// Takes an interrupted job whose operations have ended, and tells the hub when it is done.
  void hold(Job& job);
  /// On the one thread that sleeps on the hub's background bell. Lets go of the lock as it waits.
  void run(Lock& lock);
  /// Nobody wants the results any more.
  void cancel() { cancelled_ = true; }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t tasks_rerun() const { return tasks_rerun_; }

 private:
  bool settle() override;
  bool place(Job& job) override;

  template <class Condition>
  void wait_until(const Condition& condition, Clock::time_point deadline);
  [[nodiscard]] Clock::time_point end_of_patience() const;
  [[nodiscard]] bool is_harmless() const;
  void clear_up();
  void blame(const std::set<Position>& suspects);
  void tell() const;
  void end_job(Job& job);
  void take_rerun(Job& job, const Error& interruption);

  BackendHub& hub_;
  Listener& listener_;
  Roster& roster_;
  Journal& journal_;
  Planner& planner_;
  Lanes& lanes_;
  Checkpoints& checkpoints_;
  const Options& options_;

  Lock* lock_ = nullptr;
  std::vector<Job*> held_;
  Replay::Findings findings_;
  std::vector<std::string> nodes_;  // that this recovery is from
  Clock::time_point last_loss_;
  std::size_t turn_ = 0;  // for dealing out tasks
  bool cancelled_ = false;
  std::uint64_t count_ = 0;
  std::uint64_t tasks_rerun_ = 0;
};

}  // namespace MGL::detail
