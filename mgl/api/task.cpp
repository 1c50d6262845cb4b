#include <fmt/core.h>
#include <mgl/run.hpp>
#include <mgl/scatter_task.hpp>
#include <mgl/task.hpp>

#include <algorithm>
#include <utility>

#include "mgl/core/numbers.hpp"
#include "mgl/graph/enqueue.hpp"
#include "mgl/graph/repeats.hpp"
#include "mgl/graph/runtime.hpp"
#include "mgl/graph/task_record.hpp"

namespace MGL {

using namespace detail;

namespace {

void note_fault(TaskRecord& record, std::string fault) {
  if (record.fault.empty()) record.fault = std::move(fault);
}

std::vector<Argument> arguments_from(TaskRecord& record, Buffer* const* buffers,
                                     const ScatterHandler* const* handlers, int count) {
  std::vector<Argument> arguments;
  if (count < 0 || (count > 0 && buffers == nullptr)) {
    note_fault(record, fmt::format("it was given no list of {} buffers", count));
    return arguments;
  }
  for (int index = 0; index < count; ++index) {
    if (buffers[index] == nullptr) {
      note_fault(record, fmt::format("argument {}: it is a null pointer", index));
    } else {
      arguments.emplace_back(*buffers[index], std::nullopt,
                             handlers != nullptr ? handlers[index] : nullptr);
    }
  }
  return arguments;
}

Grid grid_from(TaskRecord& record, int dimensions, const int* global, const int* local) {
  Grid grid;
  if (dimensions < 0 || dimensions > 3) {
    note_fault(record, fmt::format("it has {} dimensions, and needs from 1 to 3", dimensions));
    return grid;
  }
  if (global != nullptr) grid.dimensions = dimensions;
  if (local != nullptr) grid.local_dimensions = dimensions;
  std::copy_n(global, grid.dimensions, grid.global.begin());
  std::copy_n(local, grid.local_dimensions, grid.local.begin());
  return grid;
}

/// Polls the devices, and returns the task's latest run, or null if it has none.
const Job* current_job(const TaskRecord& record, const Lock& /*held*/) {
  if (record.job && !record.job->is_over()) Runtime::get().scheduler().poll();
  Runtime::get().scheduler().note_wait();
  return record.job.get();
}

/// The failure of that run, which now counts as reported.
std::shared_ptr<const Failure> look_at_failure(const TaskRecord& record) {
  const Lock lock = Runtime::get().lock();
  const Job* job = current_job(record, lock);
  if (job == nullptr || !job->failure) return nullptr;
  job->failure->acknowledge();
  return job->failure;
}

std::shared_ptr<Job> enqueued_job(const TaskRecord& record, const Lock& /*held*/) {
  if (record.job) return record.job;
  throw Error(ERROR_ARGUMENT, fmt::format("task '{}': it has not been enqueued", record.name()));
}

}  // namespace

const std::string& detail::TaskRecord::name() const {
  static const std::string host = "host";
  if (!options.name.empty()) return options.name;
  static const std::string library_call = "library";
  if (library) return library_call;
  return !calls.empty() && calls.front().kernel != nullptr ? calls.front().kernel->name : host;
}

Kernel::Kernel(std::string_view source, std::string_view name, std::string_view options)
    : source_(&intern_kernel(source, options, name)) {}

const std::string& Kernel::GetName() const { return source_->name; }

void Kernel::Build() const {
  try {
    std::shared_ptr<Session> session;
    {
      Lock lock = Runtime::get().lock();
      session = Runtime::get().session(lock);
    }
    session->devices().build(*source_);
  } catch (const Error& error) {
    throw Error(error.GetCode(), fmt::format("kernel '{}': {}", GetName(), error.what()),
                error.GetBuildLog());
  }
}

Task::Task(Text source, Text options, Text name, Buffer* const* buffers, int count, int dimensions,
           const int* global, const int* local)
    : record_(std::make_shared<TaskRecord>()) {
  AddKernel(source, options, name, buffers, count, dimensions, global, local);
}

Task::Task(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments)
    : record_(std::make_shared<TaskRecord>()) {
  AddKernel(kernel, grid, std::move(arguments));
}

Task::Task(HostFunction function, std::vector<Argument> arguments)
    : record_(std::make_shared<TaskRecord>()) {
  if (!function) note_fault(*record_, "its function is empty");
  record_->function = std::make_shared<HostFunction>(std::move(function));
  record_->calls.push_back({nullptr, {}, std::move(arguments)});
}

Task::Task(HostFunction function, Buffer* const* buffers, int count) : Task(std::move(function)) {
  record_->calls.back().arguments = arguments_from(*record_, buffers, nullptr, count);
}

// Its size in bytes stands for its work-items.
Task::Task(DeviceFunction function, std::string_view kind, std::vector<Argument> arguments)
    : record_(std::make_shared<TaskRecord>()) {
  if (!function) note_fault(*record_, "its function is empty");
  std::size_t bytes = 1;
  for (const Argument& argument : arguments) {
    const auto* memory = std::get_if<MemoryArgument>(&Internals::content(argument));
    if (memory != nullptr) bytes += memory->partition ? memory->partition->largest : memory->size;
  }
  record_->calls.push_back({&intern_kernel({}, {}, kind), Grid(bytes), std::move(arguments)});
  record_->library = std::make_shared<DeviceFunction>(std::move(function));
}

Task& Task::AddKernel(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments) {
  if (record_->library) note_fault(*record_, "a library task cannot hold a kernel");
  if (record_->function) note_fault(*record_, "a host task cannot hold a kernel");
  record_->calls.push_back({Internals::source(kernel), grid, std::move(arguments)});
  return *this;
}

Task& Task::AddKernel(Text source, Text options, Text name, Buffer* const* buffers, int count,
                      int dimensions, const int* global, const int* local) {
  return AddKernel(Kernel(source, name, options), grid_from(*record_, dimensions, global, local),
                   arguments_from(*record_, buffers, nullptr, count));
}

Task& Task::AddArgument(Argument argument) {
  if (record_->calls.empty()) {
    throw Error(ERROR_ARGUMENT, fmt::format("task '{}': it takes no arguments", GetName()));
  }
  record_->calls.back().arguments.push_back(std::move(argument));
  return *this;
}

Task& Task::SetHostImplementation(HostFunction function) {
  if (record_->function) note_fault(*record_, "a host task cannot have a second function");
  if (!function) note_fault(*record_, "its host implementation is empty");
  record_->host_implementation = std::make_shared<HostFunction>(std::move(function));
  return *this;
}

Task& Task::Repeat(const Repetition& repetition) {
  record_->repeats = std::make_shared<const Repeats>(repetition);
  return *this;
}

std::uint64_t Task::GetTurns() const {
  const Lock lock = Runtime::get().lock();
  const Job* job = current_job(*record_, lock);
  return job != nullptr && job->state == STATE_FINISHED ? job->iterations : 0;
}

Task& Task::SetOptions(TaskOptions options) {
  record_->options = std::move(options);
  return *this;
}

std::string Task::GetName() const { return record_->name(); }

TaskState Task::GetState() const {
  const Lock lock = Runtime::get().lock();
  const Job* job = current_job(*record_, lock);
  return job != nullptr ? job->state : STATE_CREATED;
}

ErrorCode Task::GetError() const {
  const auto failure = look_at_failure(*record_);
  return failure ? failure->error.GetCode() : ERROR_NONE;
}

std::string Task::GetErrorMessage() const {
  const auto failure = look_at_failure(*record_);
  return failure ? failure->error.what() : "";
}

double Task::GetRuntime() const {
  double seconds = 0;
  for (const Execution& execution : GetProfile().executions) {
    seconds += execution.end - execution.start;
  }
  return seconds;
}

TaskProfile Task::GetProfile() const {
  const Lock lock = Runtime::get().lock();
  const Job* job = current_job(*record_, lock);
  return job != nullptr ? profile_of(*job) : TaskProfile{.name = GetName()};
}

TaskState Task::Wait(TaskState state) const {
  Lock lock = Runtime::get().lock();
  const auto job = enqueued_job(*record_, lock);
  Runtime::get().scheduler().wait_for(lock, *job, state);
  return job->state;
}

void Task::Finish() const {
  Lock lock = Runtime::get().lock();
  const auto job = enqueued_job(*record_, lock);
  Runtime::get().scheduler().wait_or_throw(lock, *job);
}

Task Run(Task task) {
  enqueue(Internals::record(task), OnMistake::raise);
  return task;
}

ScatterTask::ScatterTask(Text source, Text options, Text name, Buffer* const* buffers,
                         const ScatterHandler* const* handlers, int count, int dimensions,
                         const int* global, const int* local)
    : Task(source, options, name, nullptr, 0, dimensions, global, local) {
  TaskRecord& record = Internals::record(*this);
  record.calls.back().arguments = arguments_from(record, buffers, handlers, count);
}

ScatterTask::ScatterTask(const Kernel& kernel, const Grid& grid, std::vector<Argument> arguments)
    : Task(kernel, grid, std::move(arguments)) {
  Internals::record(*this).scatters = true;
}

// Without a grid or a handler it has no work-items, unless its first argument counts them.
ScatterTask::ScatterTask(const Kernel& kernel, std::vector<Argument> arguments, const Grid& grid)
    : Task(kernel, grid, std::move(arguments)) {
  TaskRecord& record = Internals::record(*this);
  std::vector<Argument>& given = record.calls.back().arguments;
  const auto has_handler = [](const Argument& argument) {
    const auto* memory = std::get_if<MemoryArgument>(&Internals::content(argument));
    return memory != nullptr && memory->partition && !memory->partition->shares.empty() &&
           memory->partition->shares.front().grid.dimensions != 0;
  };
  if (grid != Grid() || given.empty() || std::ranges::any_of(given, has_handler)) return;
  const auto* count = std::get_if<ValueArgument>(&Internals::content(given.front()));
  if (count == nullptr || count->per_part || count->type.kind == Type::Kind::floating) return;
  record.scatters = with_number_type(count->type, [&]<class T>(T /*zero*/) {
    record.calls.back().grid = Grid(static_cast<std::int64_t>(number_at<T>(count->bytes.data())));
  });
  if (record.scatters) given.erase(given.begin());
}

void ScatterTask::Exchange() const {
  const TaskRecord& record = Internals::record(*this);
  Lock lock = Runtime::get().lock();
  const auto origin = enqueued_job(record, lock);
  if (origin->failure) return;
  Runtime::get().scheduler().wait_for_room(lock);
  std::vector<Operand> tiled = record.scattered_outputs;
  std::erase_if(tiled, [](const Operand& operand) {
    const Use& use = std::get<Use>(operand);
    return !use.partition || use.is_windowed();
  });
  const auto job = make_internal_job(Job::Kind::exchange, std::move(tiled));
  job->origin = origin;
  Runtime::get().scheduler().submit(job);
}

void ScatterTask::Gather() const {
  const TaskRecord& record = Internals::record(*this);
  Scheduler& scheduler = Runtime::get().scheduler();
  Lock lock = Runtime::get().lock();
  const auto origin = enqueued_job(record, lock);
  // A buffer that has been deleted has already been written back, if it had anywhere to go.
  std::vector<Operand> outputs = record.scattered_outputs;
  std::erase_if(outputs, [](const auto& use) { return std::get<Use>(use).storage->closed.load(); });
  const auto job = make_internal_job(Job::Kind::fetch, std::move(outputs));
  scheduler.submit(job);
  scheduler.wait_for(lock, *job);
  scheduler.wait_or_throw(lock, *origin);
  scheduler.wait_or_throw(lock, *job);
}

}  // namespace MGL
