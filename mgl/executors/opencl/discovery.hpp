#pragma once

#include <mgl/context.hpp>

#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "mgl/backend/opencl/node_commands.hpp"
#include "mgl/backend/opencl/programs.hpp"
#include "mgl/backend/opencl/roster.hpp"

namespace MGL::detail {

/// A thread that takes up nodes that come back or are added to the node list, and runs the user's
/// commands. It calls nodes and builds programs without the hub's mutex, so the job goes on.
class Scout {
 public:
  /// What it needs of the backend. Each is called with the hub's mutex held.
  class Listener {
   public:
    /// A device is about to take that seat.
    virtual void joining(const Member& member) = 0;
    /// Whether a device has had a kernel since this was last asked of it.
    virtual bool take_activity(DeviceIndex device) = 0;
    /// Whether it has no data and no work.
    virtual bool is_empty(DeviceIndex device) = 0;

   protected:
    ~Listener() = default;
  };

  /// Does nothing on a platform whose devices never change.
  Scout(BackendHub& hub, Listener& listener, Roster& roster, Programs& programs,
        const Options& options);
  Scout(const Scout&) = delete;
  Scout& operator=(const Scout&) = delete;
  ~Scout() { stop(); }

  /// Has it look now.
  void hurry() { bell_.ring(); }
  /// Stops the nodes that it has started, and ends. Call it without the hub's mutex.
  void stop();

 private:
  void keep_looking();
  void look();
  [[nodiscard]] std::vector<Member> choose(const std::vector<cl_device_id>& handles) const;
  void tend_commands();

  BackendHub& hub_;
  Listener& listener_;
  Roster& roster_;
  Programs& programs_;
  const Options& options_;
  NodeCommands commands_;
  clFindNodesVCL_fn find_nodes_ = nullptr;
  clAddContextDevicesVCL_fn add_devices_ = nullptr;
  std::map<cl_device_id, Clock::time_point> refusals_;
  Bell bell_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace MGL::detail
