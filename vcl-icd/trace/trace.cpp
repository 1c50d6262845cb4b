#include "vcl-icd/trace/trace.hpp"

#include <unistd.h>

#include <array>
#include <mutex>
#include <optional>
#include <utility>

#include "vcl-icd/trace/summary.hpp"
#include "vcl-icd/trace/timeline.hpp"
#include "vcl-wire/config/log.hpp"
#include "vcl-wire/config/settings.hpp"
#include "vcl-wire/io/poller.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::trace {
namespace {

struct Run {
  const std::uint64_t origin = clock_now();

  std::mutex mutex;  // guards the rest; taken after the runtime's lock
  std::optional<Timeline> timeline;
  std::optional<Summary> summary;
};

Run* run = nullptr;  // never destroyed, as static destructors may still call OpenCL

struct ThisThread {
  int id = 0;
  std::uint64_t waited = 0;
  TaskId task = 0;
  std::uint64_t task_start = 0;
};

thread_local ThisThread this_thread;

/// Under the run's mutex, with a timeline.
int thread_id() {
  if (this_thread.id == 0) {
    this_thread.id = ::gettid();
    std::array<char, 16> name{};
    ::pthread_getname_np(::pthread_self(), name.data(), name.size());
    run->timeline->name_thread(this_thread.id, name.data());
  }
  return this_thread.id;
}

}  // namespace

void start() {
  if (settings().trace.empty() && !settings().profile) return;
  run = new Run;
  if (settings().profile) run->summary.emplace();
  try {
    if (!settings().trace.empty()) run->timeline.emplace(settings().trace, run->origin);
  } catch (const std::system_error& error) {
    log::error("cannot write the trace: {}", error.what());
  }
  detail::enabled = run->timeline || run->summary;
  ::pthread_atfork(nullptr, nullptr, [] { detail::enabled = false; });
}

void finish() {
  if (!enabled()) return;

  const std::lock_guard lock(run->mutex);
  if (run->timeline) run->timeline->close();
  if (!run->summary) return;
  for (const std::string& line : run->summary->lines(clock_now() - run->origin)) log::line(line);
}

Call::Call(const char* name, std::uint64_t shortest)
    : name_(name), shortest_(shortest), start_(clock_now()), waited_before_(this_thread.waited) {}

Call::~Call() {
  if (!enabled()) return;
  const std::uint64_t end = clock_now();
  if (end - start_ < shortest_ && this_thread.waited == waited_before_) return;
  const std::lock_guard lock(run->mutex);
  if (run->timeline) run->timeline->add_call(thread_id(), "api", name_, start_, end);
  if (run->summary) run->summary->add_call(name_, this_thread.waited - waited_before_);
}

Wait::Wait() : start_(enabled() ? clock_now() : 0) {}

Wait::~Wait() {
  if (!enabled()) return;
  const std::uint64_t end = clock_now();
  this_thread.waited += end - start_;
  const std::lock_guard lock(run->mutex);
  if (run->timeline) run->timeline->add_call(thread_id(), "wait", "wait", start_, end);
}

void enter_task(TaskId id, std::string_view name, std::span<const TaskId> after) {
  if (!enabled()) return;
  const std::uint64_t now = clock_now();
  const TaskId left = std::exchange(this_thread.task, id);
  const std::uint64_t since = std::exchange(this_thread.task_start, now);
  const std::lock_guard lock(run->mutex);
  if (!run->timeline) return;
  if (left != 0) run->timeline->add_task(thread_id(), left, since, now);
  if (id != 0) run->timeline->declare_task(id, name, after);
}

TaskId current_task() { return enabled() ? this_thread.task : 0; }

void record(std::span<const Span> spans) {
  const std::lock_guard lock(run->mutex);
  for (const Span& span : spans) {
    if (run->timeline) run->timeline->add(span);
    if (run->summary) run->summary->add(span);
  }
}

void record(const Sharing& launch) {
  const std::lock_guard lock(run->mutex);
  if (run->summary) run->summary->add(launch);
}

void record_round_trips(const std::string& node, std::uint64_t count) {
  if (!enabled()) return;
  const std::lock_guard lock(run->mutex);
  if (run->summary) run->summary->add_round_trips(node, count);
}

void record_watch(std::uint64_t duration) {
  const std::lock_guard lock(run->mutex);
  if (run->summary) run->summary->add_call("polls and callbacks of events", duration);
}

}  // namespace vcl::trace
