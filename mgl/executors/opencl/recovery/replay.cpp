#include "mgl/executors/opencl/recovery/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataflow/checkpoint.hpp"
#include "mgl/executors/opencl/recovery/recovery.hpp"

namespace MGL::detail {
namespace {

using Validity = ScratchBuffers::Validity;

// Limits on how far the replay runs ahead of the devices.
constexpr std::size_t most_running = 256;
constexpr std::size_t most_unneeded = 8;

}  // namespace

Replay::Replay(Recovery& stage, Journal& journal, Planner& planner, Lanes& lanes,
               Findings& findings)
    : recovery_(stage), journal_(journal), planner_(planner), lanes_(lanes), findings_(findings) {
  transfers_.executor_owned = true;
  findings_.blocked.clear();
  findings_.executions.clear();
  for (const auto& buffer : planner_.buffers()) {
    for (const Range run : dataflow::lost_runs(*buffer)) {
      losses_.push_back({{buffer, run}, journal_.placeholder_of(*buffer)});
    }
  }
}

bool Replay::run() {
  ByteSet needed;
  std::vector<Extent> results;
  for (const auto& [real, placeholder] : losses_) {
    if (!placeholder) continue;
    needed.add(*placeholder, real.bytes);
    results.push_back({placeholder, real.bytes});
  }
  Recipe recipe =
      journal_.trace(std::move(needed), findings_.unfinished, dataflow::runs_on_devices);
  scratch_.emplace(recipe, results);

  const bool followed = fetch_survivors(recipe) && follow(recipe) && collect();
  // The commands of an abandoned attempt must end before its jobs and buffers are destroyed.
  const bool done = wait_idle() && followed;
  for (const auto& scratch : scratch_->buffers()) free(scratch);
  if (done) install();
  return done;
}

void Replay::give_up() {
  for (const Loss& loss : losses_) abandon(loss.real);
}

bool Replay::fetch_survivors(Recipe& recipe) {
  for (auto& item : recipe) {
    auto* value = std::get_if<Value>(&item);
    if (value == nullptr || value->kind != Value::Kind::survivor) continue;
    const auto snapshot = Storage::snapshot(value->where.bytes);
    lanes_.run(planner_.save({value->source, value->where.bytes}, *snapshot, false), transfers_);
    *value = {value->where, Value::Kind::snapshot, snapshot};
  }
  if (!recovery_.wait_idle()) return false;
  const auto broken = lanes_.take_broken_snapshots();
  for (auto& item : recipe) {
    auto* value = std::get_if<Value>(&item);
    if (value != nullptr && std::ranges::count(broken, value->source) != 0) *value = {value->where};
  }
  transfers_.failure.reset();
  return true;
}

bool Replay::follow(const Recipe& recipe) {
  for (std::size_t index = 0; index < recipe.size(); ++index) {
    if (const auto* value = std::get_if<Value>(&recipe[index])) {
      supply(*value);
    } else if (!redo(std::get<Redo>(recipe[index]))) {
      return false;
    }
    for (auto& scratch : scratch_->take_unneeded(index)) unneeded_.push_back(std::move(scratch));
    if ((running_.size() >= most_running || unneeded_.size() >= most_unneeded) && !wait_idle())
      return false;
  }
  return true;
}

void Replay::supply(const Value& value) {
  scratch_->note(value.where,
                 value.kind == Value::Kind::missing ? Validity::lost : Validity::valid);
  if (value.kind != Value::Kind::snapshot) return;  // a scratch buffer starts as zeros
  planner_.restore({scratch_->buffer_for(value.where), value.where.bytes}, value.source);
}

// The state of the task's results if it must be skipped, or nothing if it can run.
std::optional<Validity> Replay::skip_reason(const Redo& redo) {
  if (TaskEntry::of(redo.record)->failed) return Validity::failed;
  // A task that the program has seen finish can no longer fail.
  if (findings_.refused.contains(redo.position)) {
    return findings_.unfinished.contains(redo.position) ? Validity::failed : Validity::lost;
  }
  const auto obstacle = scratch_->find_obstacle(redo);
  if (!obstacle) return std::nullopt;
  findings_.blocked.emplace(
      redo.position,
      Error(ERROR_DEVICE, fmt::format("data of {} was lost", obstacle->buffer->describe())));
  return obstacle->validity;
}

bool Replay::redo(const Redo& redo) {
  if (const auto validity = skip_reason(redo)) {
    scratch_->note(redo, *validity);
    return true;
  }
  // A task that may have crashed a worker runs alone, so that another crash identifies it.
  unsigned& tries = TaskEntry::of(redo.record)->tries;
  const bool alone = tries != 0;
  if (alone && !wait_idle()) return false;

  Job& job = running_.emplace_back(&redo).job;
  job.executor_owned = true;
  job.position = redo.position;
  job.work = scratch_->work_of(redo);
  if (!recovery_.place(job)) {
    running_.pop_back();
    findings_.blocked.emplace(redo.position, Error(ERROR_DEVICE, "no device is left for it"));
    scratch_->note(redo, Validity::lost);
    return wait_idle();
  }
  lanes_.run(planner_.run(job.work, job.devices), job);
  lanes_.run_deferred();
  ++findings_.tasks_run;
  scratch_->note(redo, Validity::valid);
  if (!alone && !job.open_ended && !job.interruption) return true;
  if (!wait_idle()) return false;
  tries = 0;
  return true;
}

bool Replay::wait_idle() {
  bool valid = recovery_.wait_idle();
  for (auto& [redo, job] : running_) {
    // Only the first failure counts: later tasks may have failed on its bad output.
    if (job.failure && std::exchange(valid, false)) {
      findings_.refused.emplace(redo->position, job.failure->error);
    }
    const auto open = findings_.unfinished.find(redo->position);
    if (open == findings_.unfinished.end()) continue;
    findings_.iterations[redo->position] = job.iterations;
    std::vector<Execution>& executions = findings_.executions[redo->position];
    for (Execution execution : job.executions) {
      auto part = static_cast<std::size_t>(execution.part);
      if (!redo->parts.empty()) part = redo->parts[part];
      execution.part = static_cast<int>(part);
      if (open->second.contains(part)) executions.push_back(execution);
    }
  }
  running_.clear();
  for (const auto& scratch : std::exchange(unneeded_, {})) free(scratch);
  return valid && !transfers_.failure;
}

bool Replay::collect() {
  if (!wait_idle()) return false;
  for (const auto& [real, placeholder] : losses_) {
    if (!placeholder) continue;
    const Extent extent{placeholder, real.bytes};
    scratch_->for_each_run(extent, [&](Range run, Validity validity) {
      if (validity == Validity::lost) return;
      Work work;
      work.stages.push_back({.operands = {Use{scratch_->buffer_for(extent), run, INPUT}}});
      lanes_.run(planner_.lend_to_host(work), transfers_);
    });
  }
  return true;
}

void Replay::free(const std::shared_ptr<Storage>& scratch) {
  scratch->closed = true;
  lanes_.run(planner_.forget(*scratch, {0, scratch->size()}));
}

void Replay::install() {
  std::vector<Value> values;
  for (const Loss& loss : losses_) {
    const auto& buffer = loss.real.buffer;
    if (!Storage::of(*buffer).is_planned) continue;  // it has been closed meanwhile
    if (!loss.placeholder) {
      abandon(loss.real);
      continue;
    }
    const Extent extent{loss.placeholder, loss.real.bytes};
    const auto& snapshot = scratch_->buffer_for(extent);
    scratch_->for_each_run(extent, [&](Range run, Validity validity) {
      if (validity == Validity::lost) {
        abandon({buffer, run});
        values.push_back({{loss.placeholder, run}, Value::Kind::missing});
      } else {
        planner_.restore({buffer, run}, snapshot);
        values.push_back({{loss.placeholder, run}, Value::Kind::snapshot, snapshot});
      }
    });
  }
  journal_.add_values(journal_.next_position(), values);
}

void Replay::abandon(const Extent& extent) {
  planner_.restore(extent, nullptr);
  std::string name = Storage::of(*extent.buffer).describe();
  std::vector<std::string>& names = findings_.buffers_lost;
  if (names.empty() || names.back() != name) names.push_back(std::move(name));
}

}  // namespace MGL::detail
