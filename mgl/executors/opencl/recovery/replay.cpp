#include "mgl/backend/opencl/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "dataflow/checkpoint.hpp"

namespace MGL::detail {
namespace {

using Health = Rehearsal::Health;

// How far it runs ahead of the devices.
constexpr std::size_t most_running = 256;
constexpr std::size_t most_spent = 8;

}  // namespace

Replay::Replay(Stage& stage, Journal& journal, Planner& planner, Lanes& lanes, Findings& findings)
    : stage_(stage), journal_(journal), planner_(planner), lanes_(lanes), findings_(findings) {
  transfers_.upkeep = true;
  findings_.hindered.clear();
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
  rehearsal_.emplace(recipe, results);

  const bool followed = fetch_survivors(recipe) && follow(recipe) && collect();
  // What an abandoned attempt has left in the queues must end before its jobs and buffers do.
  const bool done = settle() && followed;
  for (const auto& stand_in : rehearsal_->stand_ins()) free(stand_in);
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
    lanes_.run(planner_.snapshot({value->source, value->where.bytes}, *snapshot), transfers_);
    *value = {value->where, Value::Kind::snapshot, snapshot};
  }
  if (!stage_.settle()) return false;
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
    for (auto& stand_in : rehearsal_->take_spent(index)) spent_.push_back(std::move(stand_in));
    if ((running_.size() >= most_running || spent_.size() >= most_spent) && !settle()) return false;
  }
  return true;
}

void Replay::supply(const Value& value) {
  rehearsal_->note(value.where, value.kind == Value::Kind::missing ? Health::lost : Health::sound);
  if (value.kind != Value::Kind::snapshot) return;  // a stand-in starts as zeros
  planner_.restore({rehearsal_->stand_in(value.where), value.where.bytes}, value.source);
}

// What becomes of the task's results, if it is not to run.
std::optional<Health> Replay::hindrance(const Redo& redo) {
  if (TaskEntry::of(redo.record)->failed) return Health::failed;
  // A task that the program has seen finish can no longer fail.
  if (findings_.refused.contains(redo.position)) {
    return findings_.unfinished.contains(redo.position) ? Health::failed : Health::lost;
  }
  const auto obstacle = rehearsal_->find_obstacle(redo);
  if (!obstacle) return std::nullopt;
  findings_.hindered.emplace(
      redo.position,
      Error(ERROR_DEVICE, fmt::format("data of {} was lost", obstacle->buffer->describe())));
  return obstacle->health;
}

bool Replay::redo(const Redo& redo) {
  if (const auto health = hindrance(redo)) {
    rehearsal_->note(redo, *health);
    return true;
  }
  // One that may have killed a worker runs alone, so that the next death is clearly its doing.
  unsigned& tries = TaskEntry::of(redo.record)->tries;
  const bool alone = tries != 0;
  if (alone && !settle()) return false;

  Job& job = running_.emplace_back(&redo).job;
  job.upkeep = true;
  job.position = redo.position;
  job.work = rehearsal_->work_of(redo);
  if (!stage_.place(job)) {
    running_.pop_back();
    findings_.hindered.emplace(redo.position, Error(ERROR_DEVICE, "no device is left for it"));
    rehearsal_->note(redo, Health::lost);
    return settle();
  }
  lanes_.run(planner_.run(job.work, job.devices), job);
  ++findings_.tasks_run;
  rehearsal_->note(redo, Health::sound);
  if (!alone && !job.open_ended && !job.interruption) return true;
  if (!settle()) return false;
  tries = 0;
  return true;
}

bool Replay::settle() {
  bool sound = stage_.settle();
  for (auto& [redo, job] : running_) {
    // Those after the first may only have been given its garbage.
    if (job.failure && std::exchange(sound, false)) {
      findings_.refused.emplace(redo->position, job.failure->error);
    }
    const auto open = findings_.unfinished.find(redo->position);
    if (open == findings_.unfinished.end()) continue;
    findings_.turns[redo->position] = job.turns;
    std::vector<Execution>& executions = findings_.executions[redo->position];
    for (Execution execution : job.executions) {
      auto part = static_cast<std::size_t>(execution.part);
      if (!redo->parts.empty()) part = redo->parts[part];
      execution.part = static_cast<int>(part);
      if (open->second.contains(part)) executions.push_back(execution);
    }
  }
  running_.clear();
  for (const auto& stand_in : std::exchange(spent_, {})) free(stand_in);
  return sound && !transfers_.failure;
}

bool Replay::collect() {
  if (!settle()) return false;
  for (const auto& [real, placeholder] : losses_) {
    if (!placeholder) continue;
    const Extent extent{placeholder, real.bytes};
    rehearsal_->for_each_run(extent, [&](Range run, Health health) {
      if (health == Health::lost) return;
      Work work;
      work.steps.push_back({.operands = {Use{rehearsal_->stand_in(extent), run, INPUT}}});
      lanes_.run(planner_.lend_to_host(work), transfers_);
    });
  }
  return true;
}

void Replay::free(const std::shared_ptr<Storage>& stand_in) {
  stand_in->closed = true;
  lanes_.run(planner_.forget(*stand_in, {0, stand_in->size()}));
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
    const auto& snapshot = rehearsal_->stand_in(extent);
    rehearsal_->for_each_run(extent, [&](Range run, Health health) {
      if (health == Health::lost) {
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
