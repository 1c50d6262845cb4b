// Choosing how tasks are ordered and placed, and asking why. docs/scheduling.md has the rules.
#pragma once

#include <mgl/device.hpp>
#include <mgl/export.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace MGL {

/// Which of the ready tasks of one priority goes first.
enum Order : int {
  ORDER_FIRST_COME,      ///< "first-come": the one that was enqueued first.
  ORDER_SHORTEST_FIRST,  ///< "shortest-first": the one with the shortest estimate.
  ORDER_ROUND_ROBIN      ///< "round-robin": the names of the tasks take turns.
};

/// How a device is chosen for a task.
enum PlacementRule : int {
  PLACE_EARLIEST_FINISH,  ///< "earliest-finish": the one that would finish it first.
  PLACE_ROUND_ROBIN       ///< "round-robin": each in turn, and scattered parts evenly.
};

/// A task that is ready to run, as a Policy sees it.
struct ReadyTask {
  std::uint64_t id = 0;  ///< As in its profile.
  std::string_view name{};
  int priority = 0;
  double weight = 1;
  double seconds = 0;    ///< The estimate of its run, where that is shortest.
  std::size_t part = 0;  ///< Which part is being placed.
  std::size_t parts = 1;
};

/// One place where a task could run. Times are estimates, in seconds from now.
struct Candidate {
  int device = 0;                    ///< An index into Context::GetDevices(), or Execution::host.
  const DeviceInfo* info = nullptr;  ///< Null for the host.
  double queue = 0;                  ///< Until it has run the tasks that would go before.
  double inputs = 0;                 ///< Until the tasks that write the data are done.
  double transfer = 0;               ///< To bring in the data that it lacks.
  double run = 0;                    ///< Of the task itself.
  double finish = 0;                 ///< All of them together, as the default policy counts.
  bool measured = false;             ///< `run` comes from measurements, not from nominal speeds.
};

/// A program's own scheduling, for Options::policy. Each method may leave a task to MGL by
/// returning nothing. They are called one at a time, from any thread, with MGL's lock held: they
/// must be quick and must not call MGL. What one throws fails the task.
class MGL_API Policy {
 public:
  Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  virtual ~Policy() = default;

  /// Among ready tasks of one priority, the lowest rank goes first; MGL's first-come rank is zero.
  virtual std::optional<double> Rank(const ReadyTask& /*task*/) { return {}; }

  /// The place in `candidates` of the one to run the task, or one part of it. There is at least
  /// one. It is asked again only if the set of devices changes before the task starts.
  virtual std::optional<std::size_t> Choose(const ReadyTask& /*task*/,
                                            std::span<const Candidate> /*candidates*/) {
    return {};
  }
};

/// What MGL knows of one kernel on one device.
struct Speed {
  double seconds = 0;     ///< For the work-items that were asked about.
  double relative = 0;    ///< 1 for the fastest device, 0.25 for one that takes four times as long.
  bool measured = false;  ///< On this device or one of its kind, in this run or an earlier one.
};

/// A job of `steps` steps. Each does its serial work, sends data to the devices, runs on all of
/// them at once and brings results back. Times and bytes are those of one step.
struct JobShape {
  double serial_seconds = 0;
  double parallel_seconds = 0;        ///< On the fastest device alone.
  std::uint64_t scattered_bytes = 0;  ///< To and from the host, divided among the devices.
  std::uint64_t broadcast_bytes = 0;  ///< That every device needs.
  std::uint64_t exchanged_bytes = 0;  ///< That each device gets from its neighbours.
  std::size_t steps = 1;
};

/// How long something would take, where, and why there. `seconds` is the sum of the three below it.
struct Estimate {
  std::vector<int> devices{};    ///< Indices into Context::GetDevices(), or Execution::host.
  std::vector<double> shares{};  ///< The fraction of the work that each of them gets.
  double seconds = 0;
  double serial_seconds = 0;    ///< That more devices would not shorten.
  double parallel_seconds = 0;  ///< In kernels.
  double overhead_seconds = 0;  ///< In transfers, messages and queues.
  /// For a job or a scattered task: `seconds` on the best 1, 2, 3... devices.
  std::vector<double> seconds_by_count{};
  bool measured = false;  ///< It rests on measurements, not on nominal speeds.
  std::string reason{};   ///< A sentence for people. Its wording may change.
};

}  // namespace MGL
