#pragma once

#include <mgl/argument.hpp>
#include <mgl/buffer.hpp>
#include <mgl/device.hpp>
#include <mgl/error.hpp>
#include <mgl/export.hpp>
#include <mgl/kernel.hpp>
#include <mgl/profile.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What cl_command_queue and cl_mem point to.
struct _cl_command_queue;  // NOLINT(*-reserved-identifier,*-identifier-naming,cert-dcl*)
struct _cl_mem;            // NOLINT(*-reserved-identifier,*-identifier-naming,cert-dcl*)

namespace MGL {

struct Repetition;
struct TaskOptions;

namespace detail {
struct TaskRecord;

/// Text that may be given as a null pointer, which means none.
struct Text : std::string_view {
  Text(const char* text) : std::string_view(text != nullptr ? text : "") {}
  Text(const std::string& text) : std::string_view(text) {}
  Text(std::string_view text) : std::string_view(text) {}
};
}  // namespace detail

/// The life of a task, in order.
enum TaskState : int {
  STATE_CREATED,   ///< Not yet enqueued.
  STATE_QUEUED,    ///< Waits for a task that it follows, for a thread or for room on a device.
  STATE_RUNNING,   ///< Handed to a device's queue or to a thread.
  STATE_FINISHED,  ///< Done, and so is every task that it follows.
  STATE_FAILED     ///< Over, without its result. GetError() says why.
};

/// The function of a host task. It gets the bytes of each argument, in order.
using HostFunction = std::function<void(std::span<const std::span<std::byte>>)>;

/// The function of a library task. It enqueues its work in `queue`, which is in order, and need not
/// wait. It gets a buffer for each argument, or null for one of no bytes, and keeps none of them.
///
/// It runs on a thread of MGL's, one call at a time, and must not call MGL. If a node is lost it
/// may be called again for another device, so it must own what it captures.
using DeviceFunction =
    std::function<void(_cl_command_queue* queue, std::span<_cl_mem* const> buffers)>;

/// Work for one device or one host thread: one or more kernels, or a C++ function.
///
/// A Task is a handle: copies mean the same task. Ending or deleting it neither stops the work nor
/// waits for it. It may be enqueued again, and then reports on its latest run. Any threads may
/// query it and wait for it at once, but not while another changes or enqueues it.
class MGL_API Task {
 public:
  /// The kernel `name` of `source`, compiled with `options`, with `count` buffers as its arguments.
  /// `global` holds `dimensions` sizes, and so does `local` unless it is null. All are copied.
  Task(detail::Text source, detail::Text options, detail::Text name, Buffer* const* buffers,
       int count, int dimensions, const int* global, const int* local = nullptr);

  /// `kernel` over `grid`: `Task(saxpy, n, {2.0f, in(x), inout(y)})`.
  Task(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments);

  /// A host task. RunOnHost() is the typed form.
  explicit Task(HostFunction function, std::vector<Argument> arguments = {});

  /// A host task on `count` buffers.
  Task(HostFunction function, Buffer* const* buffers, int count);

  /// A library task. Its speed is learnt together with that of others of its `kind`. RunOnDevice()
  /// is the typed form.
  Task(DeviceFunction function, std::string_view kind, std::vector<Argument> arguments);

  Task(const Task&) = default;
  Task(Task&&) = default;
  Task& operator=(const Task&) = default;
  Task& operator=(Task&&) = default;
  virtual ~Task() = default;

  /// Adds a kernel that runs after the task's others, on the same device, and sees their results.
  Task& AddKernel(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments);

  /// The same, with the parameters of the first constructor.
  Task& AddKernel(detail::Text source, detail::Text options, detail::Text name,
                  Buffer* const* buffers, int count, int dimensions, const int* global,
                  const int* local = nullptr);

  /// Appends an argument, such as a number, to those of the kernel that was added last.
  Task& AddArgument(Argument argument);

  /// Gives a task of kernels a second implementation, which must compute the same. MGL runs the one
  /// that would finish first, and the function whenever no device can run the kernels. The function
  /// gets the arguments of all the kernels, in order; local memory is empty. RunEither() is the
  /// typed form.
  Task& SetHostImplementation(HostFunction function);

  /// Has the task's kernels run over and over. See Repetition.
  Task& Repeat(const Repetition& repetition);

  /// How many turns a task that repeats has run. Zero until it has finished.
  [[nodiscard]] std::uint64_t GetTurns() const;

  /// Replaces the task's options.
  Task& SetOptions(TaskOptions options);

  /// The name from its options, or else its first kernel's, or "host".
  [[nodiscard]] std::string GetName() const;

  /// How far it has come. Does not block.
  [[nodiscard]] TaskState GetState() const;

  /// Why it failed, or ERROR_NONE (zero).
  [[nodiscard]] ErrorCode GetError() const;

  /// The error in words, with the task's name and any build log, or an empty string.
  [[nodiscard]] std::string GetErrorMessage() const;

  /// Seconds that it ran, summed over its kernels and parts, without waits and transfers. Zero
  /// until it has finished.
  [[nodiscard]] double GetRuntime() const;

  /// Where and when it ran.
  [[nodiscard]] TaskProfile GetProfile() const;

  /// Blocks until it has reached `state` or failed, and returns the state that it is in. Throws
  /// only if the task was never enqueued.
  TaskState Wait(TaskState state = STATE_FINISHED) const;

  /// Waits, and throws the task's Error if it failed. What a host task threw is nested in it.
  void Finish() const;

 private:
  friend struct detail::Internals;

  explicit Task(std::shared_ptr<detail::TaskRecord> record) : record_(std::move(record)) {}

  std::shared_ptr<detail::TaskRecord> record_;
};

/// What can be said of a task beside its work.
struct TaskOptions {
  /// Its name in errors, profiles and graphs.
  std::string name{};
  /// Enqueued tasks that must finish first, beside those that its buffers imply. It fails if one of
  /// them does. They hold for its next run only.
  std::vector<Task> after{};
  /// The kinds of device that may run it.
  DeviceType device_type = DEVICE_ANY;
  /// Whether it needs a device with double precision.
  bool double_precision = false;
  /// Puts it in a numbered set. Tasks of one set share a device, and sets 0, 1, 2... are dealt out
  /// to the devices in turn. Without a set, MGL chooses for each task.
  std::optional<std::size_t> set{};
  /// How long it runs beside other tasks of its kernel and size: 2 is twice as long. For tasks
  /// whose cost does not show in their work-items. From 1e-12 to 1e18.
  double weight = 1;
  /// Among tasks that are ready, a higher priority goes first. The tasks that it waits for are
  /// raised to it. Nothing that has started is interrupted.
  int priority = 0;
  /// Its kernels run only on these devices. If there is none, it fails at once and says why.
  DeviceFilter require{};
  /// It runs on these devices while one of them can take it, and otherwise on any.
  DeviceFilter prefer{};
  /// For a scattered task with no handlers: into how many equal parts. Zero means one for each
  /// device, sized by speed, or as many more as it takes for them to fit.
  int parts = 0;
  /// For such a task: the dimension of the grid to split. Without one, MGL takes the one that moves
  /// least.
  std::optional<int> along{};
};

}  // namespace MGL
