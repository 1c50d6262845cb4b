#pragma once

#include <mgl/device.hpp>
#include <mgl/export.hpp>
#include <mgl/profile.hpp>
#include <mgl/scheduling.hpp>
#include <mgl/task.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace MGL {

/// How a context is set up. The environment variable named beside a field overrides it.
struct Options {
  /// "OpenCL" runs kernels and host tasks, and "Host" only host tasks. Empty means "OpenCL" if
  /// there is a device, and "Host" if not.
  std::string backend{};
  /// MGL_PLATFORM: part of the name of the OpenCL platform to use. Empty means VCL if it has
  /// devices, then a platform with a GPU, then the first with any device.
  std::string platform{};
  /// MGL_MAX_DEVICES: use only the first so many devices. Zero means all.
  std::size_t max_devices = 0;
  /// MGL_DEVICE_MEMORY: the most bytes to hold on a device. Zero means 15/16 of what it has.
  std::uint64_t device_memory = 0;
  /// MGL_HOST_THREADS: threads for host tasks. Zero means one for each processor.
  std::size_t host_threads = 0;
  /// MGL_WINDOW: how many tasks and parts may be unfinished before enqueueing waits.
  std::size_t window = 4096;
  /// MGL_CHECK: run one task at a time, scatter into at least three parts, and fail a task that
  /// writes an input or leaves the bounds of an argument.
  bool check = false;
  /// Keep every task's record for GetProfile() and WriteGraph(). Memory then grows with the tasks.
  bool profile = false;
  /// MGL_PROFILE: a file that gets WriteProfile() when the context ends. Implies `profile`.
  std::string profile_file{};
  /// MGL_GRAPH: a file that gets WriteGraph() when the context ends. Implies `profile`.
  std::string graph_file{};
  /// MGL_ORDER: which of the ready tasks of one priority goes first.
  Order order = ORDER_FIRST_COME;
  /// MGL_PLACEMENT: how a device is chosen.
  PlacementRule placement = PLACE_EARLIEST_FINISH;
  /// The program's own choices, in place of those two.
  std::shared_ptr<Policy> policy{};
  /// MGL_LOOKAHEAD: a device's queue gets two tasks, or as many as take this many seconds. The rest
  /// wait in MGL, where an urgent one can pass them. A slow link lengthens it, unless it is zero.
  double lookahead = 0.01;
  /// MGL_SPEEDS: the file that keeps measured speeds from run to run. Empty means mgl/speeds in the
  /// user's cache folder, and "off" means none.
  std::string speeds_file{};
  /// MGL_RECOVERY: when a node is lost, run again what was lost with it. For that MGL keeps a copy
  /// of each input that it sends to a node.
  bool recovery = true;
  /// MGL_CHECKPOINT_INTERVAL: the seconds between checkpoints, which bound what is run again. MGL
  /// waits longer where they would take over a fortieth of the time. Zero switches them off.
  double checkpoint_interval = 30;
  /// MGL_CHECKPOINT_MEMORY: the most bytes of checkpoints and copies of inputs. Zero means a
  /// quarter of the host's memory.
  std::uint64_t checkpoint_memory = 0;
  /// MGL_TRIES: a task fails when so many workers have died under it.
  std::size_t tries = 3;
  /// MGL_NODE_WAIT: the seconds to wait for a node to come back, when no other can run a task.
  double node_wait = 5;
  /// MGL_START_COMMAND: a shell command that starts more nodes, for when the backlog is long.
  std::string start_command{};
  /// MGL_START_BACKLOG: a backlog is long from so many seconds on.
  double start_backlog = 30;
  /// MGL_STOP_COMMAND: a shell command that stops such a node, which is named by `$1`.
  std::string stop_command{};
  /// MGL_STOP_IDLE: it runs when the node has had no work for so many seconds, or the context ends.
  double stop_idle = 60;
};

/// The runtime. A process has one at a time, so every method is static and may equally be called
/// on GetContext(). All are thread-safe.
///
/// A program need not make one: the first task does, with default Options, and it ends with the
/// process. After Destroy() there is none until the next CreateContext().
class MGL_API Context {
 public:
  /// Starts the runtime on the backend "OpenCL" or "Host", destroying any earlier context. Throws
  /// ERROR_NO_DEVICE if OpenCL has no device, and ERROR_CONTEXT for an unknown backend.
  static Context& CreateContext(std::string_view backend = {});
  /// The same, with all options.
  static Context& CreateContext(const Options& options);

  /// The context.
  static Context& GetContext();
  /// Another name for GetContext().
  static Context& GetInstance() { return GetContext(); }

  /// Whether CreateContext(backend) would find something to run on.
  [[nodiscard]] static bool HasBackend(std::string_view backend);

  /// Waits for all tasks, brings every buffer's data to the host and frees the devices. Failures
  /// that nobody has asked about go to stderr. Does nothing if there is no context.
  static void Destroy();

  /// Queues a task behind the earlier ones that write what it reads, or use what it writes. It
  /// blocks only to build a new program and while the window is full.
  ///
  /// A task that cannot run is put in STATE_FAILED with a message on stderr, and fails the tasks
  /// that read its output; Run() throws instead. Enqueue throws only for a null task, and when
  /// there is no context to be had.
  static void Enqueue(Task& task);
  /// The same, by pointer.
  static void Enqueue(Task* task);

  /// Queues the given tasks in order.
  static void Enqueue(Task* first, std::convertible_to<Task*> auto second,
                      std::convertible_to<Task*> auto... rest) {
    Enqueue({first, second, rest...});
  }
  /// Queues `count` tasks in order.
  template <std::derived_from<Task> T>
  static void Enqueue(T* const* tasks, std::size_t count) {
    Enqueue(std::span(tasks, count));
  }
  /// Queues a list of tasks in order.
  static void Enqueue(std::initializer_list<Task*> tasks) { Enqueue(tasks.begin(), tasks.size()); }
  /// Queues a container of tasks, or of pointers to tasks, in order.
  template <class Tasks>
    requires requires(Tasks& tasks) { std::begin(tasks); }
  static void Enqueue(Tasks&& tasks) {
    for (auto&& task : tasks) {
      if constexpr (requires { *task; }) {
        Enqueue(std::to_address(task));
      } else {
        Enqueue(task);
      }
    }
  }

  /// Waits for every task enqueued so far, and brings their results to the memory that buffers
  /// wrap. Throws the first failure that has not been reported yet.
  static void Finish();

  /// The OpenCL devices, with their present states. There are none on the Host backend. The list
  /// grows when a node joins, and no device ever changes its place in it.
  [[nodiscard]] static std::vector<DeviceInfo> GetDevices();

  /// Counts of launches, builds, bytes moved and memory held.
  [[nodiscard]] static Statistics GetStatistics();

  /// How long `items` work-items of `kernel` take on each of GetDevices(), as far as MGL knows now.
  [[nodiscard]] static std::vector<Speed> GetSpeeds(const Kernel& kernel, std::size_t items);

  /// Where `task` would run if it were enqueued now, how long it would take, and why. Builds its
  /// kernels, and throws what Run() would.
  [[nodiscard]] static Estimate GetEstimate(const Task& task);

  /// How many devices a job of that shape is worth, on the links as they have been measured.
  [[nodiscard]] static Estimate GetEstimate(const JobShape& job);

  /// The records of the finished tasks, in the order of enqueueing. Needs Options::profile.
  [[nodiscard]] static std::vector<TaskProfile> GetProfile();

  /// Writes GetProfile() as CSV, a line for each execution.
  static void WriteProfile(std::ostream& stream);

  /// Writes GetProfile() as a Graphviz graph of the tasks and their dependencies.
  static void WriteGraph(std::ostream& stream);

 private:
  Context() = default;
};

}  // namespace MGL
