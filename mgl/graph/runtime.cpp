#include "mgl/graph/runtime.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <thread>

#include "common/files.hpp"
#include "mgl/graph/options.hpp"
#include "mgl/graph/reports.hpp"

namespace MGL::detail {
namespace {

std::size_t pool_size(const Options& options) {
  return options.host_threads != 0 ? options.host_threads
                                   : std::max(std::thread::hardware_concurrency(), 1U);
}

void refuse_on_worker() {
  if (HostExecutor::on_worker()) {
    throw Error(ERROR_CONTEXT, "a host task cannot make or destroy the context that it runs in");
  }
}

void write_report(const std::string& path, auto write, const Session& session) {
  if (path.empty()) return;
  std::ofstream file(path);
  write(file, sorted_profile(session),
        session.opencl ? session.opencl->devices() : std::vector<DeviceInfo>());
  if (!file.flush()) report(fmt::format("cannot write '{}': {}", path, vcl::error_text(errno)));
}

void shut_down_at_exit() {
  // Thread-locals are destroyed before statics, such as those that a driver's kernels need.
  if (gettid() == getpid()) {
    static thread_local const std::shared_ptr<Runtime> guard(&Runtime::get(),
                                                             std::mem_fn(&Runtime::shut_down));
  }
  [[maybe_unused]] static const int registered = std::atexit([] { Runtime::get().shut_down(); });
}

}  // namespace

Session::Session(ExecutorHub& hub, const Options& wanted)
    : options(complete(wanted)), host(hub, pool_size(options), options.check, epoch) {
  if (options.backend == host_backend_name) {
    why_no_devices =
        "it has a kernel, and the context's backend is Host, which runs only functions";
    return;
  }
  try {
    opencl = std::make_unique<OpenClExecutor>(hub, options, epoch);
    dispatcher = std::make_unique<Dispatcher>(*opencl, ranking, options, pool_size(options));
  } catch (const Error& error) {
    if (!options.backend.empty() || error.GetCode() != ERROR_NO_DEVICE) throw;
    why_no_devices = error.what();
  }
}

OpenClExecutor& Session::devices() const {
  if (!opencl) throw Error(ERROR_NO_DEVICE, why_no_devices);
  return *opencl;
}

Runtime& Runtime::get() {
  static auto& runtime = *new Runtime;
  return runtime;
}

void Runtime::create(const Options& options) {
  refuse_on_worker();
  const std::scoped_lock life(life_);
  close();
  open(options);
}

void Runtime::destroy() {
  refuse_on_worker();
  const std::scoped_lock life(life_);
  close();
}

const std::shared_ptr<Session>& Runtime::session(Lock& held) {
  if (!session_ && !destroyed_) {
    const Unlocked unlocked(held);
    const std::scoped_lock life(life_);
    if (!session_ && !destroyed_) open({});
  }
  if (!session_) throw Error(ERROR_CONTEXT, "the context has been destroyed by Context::Destroy");
  return session_;
}

void Runtime::open(const Options& options) {
  auto session = std::make_shared<Session>(scheduler_, options);
  shut_down_at_exit();
  Lock held = lock();
  drain(held);
  scheduler_.configure({.host = &session->host,
                        .devices = session->opencl.get(),
                        .dispatcher = session->dispatcher.get(),
                        .ranking = &session->ranking,
                        .window = session->options.window,
                        .one_at_a_time = session->options.check,
                        .profile = session->options.profile ? &session->profile : nullptr});
  session_ = std::move(session);
  process_ = getpid();
}

void Runtime::close() {
  std::shared_ptr<Session> session;  // ends after the lock, since its threads need that to stop
  Planner::Buffers released;         // and so do these, which may hold the program's functions
  Lock held = lock();
  if (!session_) return;
  drain(held);
  session = std::move(session_);
  destroyed_ = true;

  if (session->opencl) {
    std::vector<std::shared_ptr<Job>> saves;
    for (const auto& storage : session->opencl->buffers()) {
      saves.push_back(scheduler_.start_saving(storage));
    }
    drain(held);
    for (const auto& save : saves) {
      if (save->failure) report(save->failure->error.what());
    }
    released = session->opencl->release_buffers();
  }
  scheduler_.configure({});
  report_on(*session);
}

// Running tasks may add more.
void Runtime::drain(Lock& held) {
  while (!scheduler_.is_idle()) scheduler_.wait_for_all(held);
}

void Runtime::shut_down() {
  // A forked child has the tasks, but not the threads that would finish them.
  if (process_ != getpid() || HostExecutor::on_worker()) return;
  Lock held = lock();
  drain(held);
  if (!session_) return;
  report_on(*session_);
  const std::shared_ptr<Session> session = session_;
  held.unlock();
  if (session->opencl) session->opencl->shut_down();
}

void Runtime::report_on(const Session& session) {
  while (const auto failure = scheduler_.take_unreported()) report(failure->error.what());
  if (session.dispatcher) session.dispatcher->save();
  write_report(session.options.profile_file, write_csv, session);
  write_report(session.options.graph_file, write_graphviz, session);
}

std::vector<TaskProfile> sorted_profile(const Session& session) {
  std::vector<TaskProfile> profile = session.profile;
  std::ranges::sort(profile, {}, &TaskProfile::id);
  return profile;
}

}  // namespace MGL::detail
