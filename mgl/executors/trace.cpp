#include "mgl/executors/trace.hpp"

#include <atomic>
#include <utility>

namespace MGL::detail {
namespace {

std::atomic<Traced::Enter> task_tracer = nullptr;
thread_local const Job* traced_job = nullptr;

void show(Traced::Enter enter, const Job* job) {
  if (job == nullptr) {
    enter(0, nullptr, 0, nullptr);
  } else {
    enter(job->id, job->name.c_str(), static_cast<std::uint32_t>(job->dependencies.size()),
          job->dependencies.empty() ? nullptr : job->dependencies.data());
  }
}

}  // namespace

void Traced::use(Enter enter) { task_tracer = enter; }

bool Traced::is_on() { return task_tracer != nullptr; }

Traced::Traced(const Job& job) : enter_(task_tracer.load(std::memory_order_relaxed)) {
  if (enter_ == nullptr) return;
  outer_ = std::exchange(traced_job, job.is_task() ? &job : nullptr);
  show(enter_, traced_job);
}

Traced::~Traced() {
  if (enter_ == nullptr) return;
  traced_job = outer_;
  show(enter_, outer_);
}

}  // namespace MGL::detail
