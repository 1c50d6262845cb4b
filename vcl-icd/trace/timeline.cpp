#include "vcl-icd/trace/timeline.hpp"

#include <fcntl.h>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "common/files.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::trace {
namespace {

constexpr int client_process = 1;

/// Rows that are not threads are numbered above every thread id.
constexpr int first_row = 1 << 23;

/// A dependency on a task that is more than twice this many tasks old gets no arrow.
constexpr std::size_t task_window = 16384;

std::string json_text(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return '"' + std::string(text) + '"';
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Empty if another process is writing it.
Descriptor open_alone(const std::string& path) {
  Descriptor file(
      checked(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666), path.c_str()));
  if (std::error_code unknown; std::filesystem::is_character_file(path, unknown)) return file;
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return {};
  std::ignore = ::ftruncate(file.get(), 0);  // a pipe has no length
  return file;
}

}  // namespace

Timeline::Timeline(std::string path, std::uint64_t origin)
    : path_(std::move(path)), origin_(origin) {
  const std::string process = std::to_string(::getpid());
  if (const std::size_t mark = path_.rfind("%p"); mark != std::string::npos) {
    path_.replace(mark, 2, process);
  }
  while (!(file_ = open_alone(path_))) path_ += "." + process;
  text_ = R"({"displayTimeUnit":"ns","otherData":{"vcl_trace_format":1},"traceEvents":[)"
          "\n"
          R"({"ph":"M","name":"process_sort_index","pid":1,"args":{"sort_index":0}})";
  describe("process_name", client_process, 0, program_invocation_short_name);
  processes_[""] = client_process;
  write();
}

void Timeline::describe(const char* what, int process, int row, std::string_view name) {
  text_ += fmt::format(
      ",\n"
      R"({{"ph":"M","name":"{}","pid":{},"tid":{},"args":{{"name":{}}}}})",
      what, process, row, json_text(name));
}

void Timeline::name_thread(int thread, std::string_view name) {
  describe("thread_name", client_process, thread, name);
}

// ---- Slices ----

void Timeline::put_time(const char* key, std::uint64_t nanoseconds) {
  fmt::format_to(std::back_inserter(text_), FMT_COMPILE(R"(,"{}":{}.{:03})"), key,
                 nanoseconds / 1000, nanoseconds % 1000);
}

void Timeline::begin_slice(const char* category, std::string_view json_name, const Anchor& at) {
  fmt::format_to(std::back_inserter(text_),
                 FMT_COMPILE(",\n"
                             R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{})"),
                 category, json_name, at.process, at.row);
  put_time("ts", std::max(at.start, origin_) - origin_);
  put_time("dur", at.end - at.start);
}

void Timeline::add_call(int thread, const char* category, const char* name, std::uint64_t start,
                        std::uint64_t end) {
  fmt::format_to(std::back_inserter(text_),
                 FMT_COMPILE(",\n"
                             R"({{"ph":"X","cat":"{}","name":"{}","pid":1,"tid":{})"),
                 category, name, thread);
  put_time("ts", std::max(start, origin_) - origin_);
  put_time("dur", end - start);
  text_ += '}';
  write_if_full();
}

/// Slices of one row must not overlap, so a track has as many rows as it needs.
Timeline::Anchor Timeline::place(const Span& span) {
  const auto [process, fresh] = processes_.try_emplace(span.node, processes_.size() + 1);
  if (fresh) describe("process_name", process->second, 0, "node " + span.node);

  std::vector<Row>& rows = tracks_[{process->second, span.track}];
  auto row = std::ranges::find_if(rows, [&](const Row& r) { return r.busy_until <= span.start; });
  if (row == rows.end()) {
    row = rows.insert(row, {first_row + rows_++, 0});
    const bool transfers = span.kind == Span::Kind::transfer;
    describe("thread_name", process->second, row->id,
             transfers ? "from " + (span.track.empty() ? "the client" : span.track) : span.track);
  }
  row->busy_until = span.end;
  return {process->second, row->id, span.start, span.end};
}

void Timeline::add(const Span& span) {
  const Anchor at = place(span);
  const bool on_device = span.kind == Span::Kind::device;
  const auto task = tasks_.find(span.task);
  const std::string name = json_text(span.name);
  const char* other = span.kind == Span::Kind::transfer ? "transfer" : "migration";
  begin_slice(on_device ? "kernel" : other,
              on_device && task != tasks_.end() ? task->second.name : name, at);
  text_ += R"(,"args":{"command":)" + name;
  if (span.bytes > 0) text_ += R"(,"bytes":)" + std::to_string(span.bytes);
  if (span.failed) text_ += R"(,"failed":true)";
  if (task != tasks_.end()) text_ += ',';
  add_task_arguments(span.task, at, on_device);
  text_ += "}}";
  write_if_full();
}

// ---- Tasks ----

void Timeline::declare_task(TaskId id, std::string_view name, std::span<const TaskId> after) {
  const auto [task, fresh] = tasks_.try_emplace(id);
  if (fresh) task->second.name = json_text(name);
  if (task->second.after.empty()) task->second.after.assign(after.begin(), after.end());
  if (!fresh) return;
  recent_.push_back(id);
  if (recent_.size() > task_window) {
    draw_arrows(older_.emplace_back(recent_.front()));
    recent_.pop_front();
  }
  if (older_.size() > task_window) {
    tasks_.erase(older_.front());
    older_.pop_front();
  }
}

void Timeline::add_task(int thread, TaskId id, std::uint64_t start, std::uint64_t end) {
  const auto task = tasks_.find(id);
  if (task == tasks_.end()) return;
  const Anchor at{client_process, thread, start, end};
  begin_slice("task", task->second.name, at);
  text_ += R"(,"args":{)";
  add_task_arguments(id, at, task->second.first.process <= client_process);
  text_ += "}}";
  write_if_full();
}

/// Arrows join a task's work on devices, or if it has none, its time on the client.
void Timeline::add_task_arguments(TaskId id, const Anchor& at, bool anchors) {
  const auto found = tasks_.find(id);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  fmt::format_to(std::back_inserter(text_), R"("task":{},"task_id":{},"after":[{}])", task.name, id,
                 fmt::join(task.after, ","));
  if (!anchors) return;
  const bool replaces = task.first.process == 0 ||
                        (task.first.process == client_process && at.process != client_process);
  if (replaces || at.start < task.first.start) task.first = at;
  if (replaces || at.end > task.last.end) task.last = at;
}

void Timeline::draw_arrows(TaskId id) {
  const Task& task = tasks_.at(id);
  const auto put_end = [&](const char* phase, const Anchor& at) {
    fmt::format_to(std::back_inserter(text_),
                   ",\n"
                   R"({{"ph":{},"cat":"dependency","name":"after","id":{},"pid":{},"tid":{})",
                   phase, arrows_, at.process, at.row);
    put_time("ts", std::max(at.start, origin_) - origin_);
    text_ += '}';
  };
  for (const TaskId earlier : task.after) {
    const auto before = tasks_.find(earlier);
    if (task.first.process == 0 || before == tasks_.end()) continue;
    // The parts of two scattered tasks overlap, and an arrow cannot point back in time.
    const Anchor& from =
        before->second.last.start < task.first.start ? before->second.last : before->second.first;
    if (from.process == 0 || from.start >= task.first.start) continue;
    ++arrows_;
    put_end(R"("s")", from);
    put_end(R"("f","bp":"e")", task.first);
  }
  write_if_full();
}

// ---- The file ----

void Timeline::write_if_full() {
  if (text_.size() >= std::size_t{256} << 10) write();
}

void Timeline::write() {
  const SignalsBlocked no_broken_pipe;
  for (std::string_view left = text_; file_ && !left.empty();) {
    const ssize_t size = ::write(file_.get(), left.data(), left.size());
    if (size < 0) {
      if (errno == EPIPE) discard_broken_pipe();
      log::error("the trace in {} ends here: {}", path_, error_text(errno));
      file_ = {};
    } else {
      left.remove_prefix(static_cast<std::size_t>(size));
    }
  }
  text_.clear();
}

void Timeline::close() {
  for (const TaskId id : recent_) draw_arrows(id);
  text_ += "\n]}\n";
  write();
  file_ = {};
}

}  // namespace vcl::trace
