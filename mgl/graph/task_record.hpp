#pragma once

#include <mgl/task.hpp>

#include <memory>
#include <string>
#include <vector>

#include "mgl/core/job.hpp"

namespace MGL::detail {

struct Repeats;

/// A task as the user has described it. Its handles share it.
struct TaskRecord {
  struct Call {
    const KernelSource* kernel;  ///< Null for the host.
    Grid grid;
    std::vector<Argument> arguments;
  };

  [[nodiscard]] const std::string& name() const;

  boost::container::small_vector<Call, 1> calls;
  std::shared_ptr<HostFunction> function;
  std::shared_ptr<HostFunction> host_implementation;  ///< Of a task of kernels.
  std::shared_ptr<const DeviceFunction> library;
  bool scatters = false;  ///< MGL is to split it, unless it has handlers.
  TaskOptions options;
  std::shared_ptr<const Repeats> repeats;
  std::string fault;  ///< A mistake in the description, which is reported when it is enqueued.

  // Of its latest run. Guarded by the scheduler's mutex.
  std::shared_ptr<Job> job;
  std::vector<Operand> scattered_outputs;
};

/// The library's access to the private members of the public classes.
struct Internals {
  static TaskRecord& record(const Task& task) { return *task.record_; }
  static Task task(std::shared_ptr<TaskRecord> record) { return Task(std::move(record)); }
  static const KernelSource* source(const Kernel& kernel) { return kernel.source_; }
  static const Argument::Content& content(const Argument& argument) { return argument.content_; }
  static std::shared_ptr<const Partition> partition(const ScatterHandler& handler,
                                                    std::size_t offset);
  static MemoryArgument memory(const Buffer& buffer) {
    return {buffer.storage_, buffer.offset_, buffer.size_, buffer.fault_};
  }
};

}  // namespace MGL::detail
