#pragma once

#include <mgl/context.hpp>

#include <atomic>
#include <map>
#include <thread>
#include <vector>

#include "mgl/executors/opencl/driver/device_registry.hpp"
#include "mgl/executors/opencl/driver/lanes.hpp"
#include "mgl/executors/opencl/driver/programs.hpp"
#include "mgl/executors/opencl/node_commands.hpp"

namespace MGL::detail {

/// A thread that adds the devices of new and returning nodes, leaves nodes that are closed, and
/// runs the user's start and stop commands. It connects and builds programs without the hub's
/// mutex, so tasks keep running.
class Discovery {
 public:
  /// Does nothing on a platform whose devices never change.
  Discovery(ExecutorHub& hub, DeviceRegistry& registry, Programs& programs, Planner& planner,
            Lanes& lanes, const Options& options);
  Discovery(const Discovery&) = delete;
  Discovery& operator=(const Discovery&) = delete;
  ~Discovery() { stop(); }

  void scan_now() { wakeup_.notify(); }
  /// Stops the nodes that it started, and joins the thread. Call it without the hub's mutex.
  void stop();

 private:
  void run();
  void scan();
  [[nodiscard]] std::vector<Member> choose(const std::vector<cl_device_id>& handles) const;
  void leave_closed_nodes();
  void update_commands();

  ExecutorHub& hub_;
  DeviceRegistry& registry_;
  Programs& programs_;
  Planner& planner_;
  Lanes& lanes_;
  const Options& options_;
  NodeCommands commands_;
  clFindNodesVCL_fn find_nodes_ = nullptr;
  clAddContextDevicesVCL_fn add_devices_ = nullptr;
  clLeaveNodeVCL_fn leave_node_ = nullptr;
  std::map<cl_device_id, Clock::time_point> refusals_;
  EventCount wakeup_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace MGL::detail
