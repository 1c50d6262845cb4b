#include "mgl/sched/speeds.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "mgl/core/loop.hpp"

namespace MGL::detail {
namespace {

// A high guess, since spreading a light kernel loses less than not spreading a heavy one.
constexpr double nominal_cycles_per_item = 1000;
constexpr double lanes_in_gpu_unit = 32;
constexpr double usual_mhz = 2000;
constexpr unsigned least_true_mhz = 100;  // simulators say 1

// A device's own samples expire, since one that seemed slow gets no work to show a recovery.
constexpr double trusted_seconds = 30;
constexpr double new_workload_ratio = 4;

std::uint64_t hash_combine(std::uint64_t state, std::uint64_t number) {
  return (std::rotl(state, 23) ^ number) * 0x9E3779B97F4A7C15;
}

std::uint64_t magnitude_of(const ValueArgument& value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.bytes.data(), std::min(value.bytes.size(), sizeof(bits)));
  return (std::bit_width(bits) + 1) / 2;
}

}  // namespace

double items_of(const Work& work, std::size_t part) {
  double total = 0;
  for (const Stage& stage : work.stages) {
    const Grid grid = stage.grid_of(part);
    double items = 1;
    for (const auto size :
         std::span(grid.global).first(static_cast<std::size_t>(grid.dimensions))) {
      items *= static_cast<double>(size);
    }
    total += items;
  }
  // The number of iterations of a loop with an exit is known only afterwards.
  if (work.loop && !work.loop->exit) total *= static_cast<double>(work.loop->iterations);
  return total * work.weight;
}

std::uint64_t variant_of(const Work& work) {
  std::uint64_t state = 1;
  for (const Stage& stage : work.stages) {
    for (const Operand& operand : stage.operands) {
      const auto* value = std::get_if<ValueArgument>(&operand);
      if (value == nullptr || value->per_part || value->type.kind == Type::Kind::floating) continue;
      state = hash_combine(state, magnitude_of(*value));
    }
  }
  return std::uint64_t{1} << (state >> 58);
}

Speeds::Speeds(SavedSpeeds saved) : saved_(std::move(saved)) {
  add_kind({digest_of({"host"}), nominal_cycles_per_item / (usual_mhz * 1e6)});
}

void Speeds::add_device(const DeviceInfo& device) {
  const double lanes =
      std::max(device.compute_units, 1U) * (device.type == DEVICE_CPU ? 1 : lanes_in_gpu_unit);
  const double hertz = (device.clock_mhz >= least_true_mhz ? device.clock_mhz : usual_mhz) * 1e6;
  // The clock is left out, since some drivers report what it is at the moment.
  add_kind(
      {digest_of({device.name, device.vendor, device.driver, std::to_string(device.compute_units)}),
       nominal_cycles_per_item / (lanes * hertz)});
}

void Speeds::add_kind(const Kind& kind) {
  const auto found = std::ranges::find(known_kinds_, kind.digest, &Kind::digest);
  kinds_.push_back(static_cast<std::size_t>(found - known_kinds_.begin()));
  if (found == known_kinds_.end()) known_kinds_.push_back(kind);
}

KernelModel& Speeds::model_of(const Work& work) {
  std::uint64_t key = 0;
  for (const Stage& stage : work.stages)
    key = hash_combine(key, reinterpret_cast<std::uintptr_t>(stage.kernel));
  const auto [entry, added] = models_.try_emplace(key);
  KernelModel& model = entry->second;
  if (added) {
    for (const Stage& stage : work.stages) {
      const auto& [program, name] = *stage.kernel;
      model.digest = hash_combine(model.digest, digest_of({program->text, program->options, name}));
    }
  }
  grow(model);
  return model;
}

void Speeds::grow(KernelModel& model) const {
  if (model.devices.size() == kinds_.size()) return;
  model.devices.resize(kinds_.size());
  while (model.kinds.size() < known_kinds_.size()) {
    const auto found = saved_.kernels.find({model.digest, known_kinds_[model.kinds.size()].digest});
    Curve& curve = model.kinds.emplace_back();
    if (found == saved_.kernels.end()) continue;
    const auto& [time, variants, points] = found->second;
    model.recalled_variants |= variants;
    for (std::size_t at = 0; at + 1 < points.size(); at += 2)
      curve.recall({points[at], points[at + 1]});
  }
}

Prediction Speeds::predict(KernelModel& model, DeviceIndex device, double items) const {
  grow(model);
  const auto& [own, measured_at] = model.devices[table_index(device)];
  if (!own.empty() && model.measured_at - measured_at < trusted_seconds) return own.predict(items);

  const std::size_t kind = kind_of(device);
  if (!model.kinds[kind].empty()) {
    Prediction prediction = model.kinds[kind].predict(items);
    prediction.samples = 0;
    return prediction;
  }
  double seconds = nominal(device, items);
  for (std::size_t other = 0; other < model.kinds.size(); ++other) {
    if (model.kinds[other].empty()) continue;
    seconds = model.kinds[other].predict(items).seconds *
              (known_kinds_[kind].seconds_per_item / known_kinds_[other].seconds_per_item);
  }
  return {seconds, seconds, seconds};
}

double Speeds::usual(DeviceIndex device) {
  const auto longest = std::ranges::max_element(
      models_, {}, [](const auto& entry) { return entry.second.total_seconds; });
  if (longest == models_.end() || longest->second.total_seconds == 0) return nominal(device, 1);
  KernelModel& model = longest->second;
  double items = 0;
  for (const Curve& kind : model.kinds) {
    if (!kind.empty()) items = std::max(items, kind.points().back().items);
  }
  grow(model);
  const Curve& kind = model.kinds[kind_of(device)];
  return (kind.empty() ? predict(model, device, items) : kind.predict(items)).seconds / items;
}

bool Speeds::record(KernelModel& model, std::uint64_t variant, DeviceIndex device,
                    Curve::Point sample, double now) {
  grow(model);
  sample.seconds = std::max(sample.seconds, 1e-9);
  const bool novel = !knows(model, variant);
  if (const Curve& kind = model.kinds[kind_of(device)]; novel && !kind.empty()) {
    // Such as the real run after a warm-up. What was measured before is of another workload.
    const double expected = predict(model, device, sample.items).seconds;
    const auto [less, more] = std::minmax(expected, sample.seconds);
    if (more > new_workload_ratio * less && more > 5e-3) {
      std::ranges::fill(model.devices, KernelModel::OnDevice());
      std::ranges::fill(model.kinds, Curve());
      model.variants = model.recalled_variants = 0;
    }
  }
  model.variants |= variant;
  model.total_seconds += sample.seconds;
  auto& [own, measured_at] = model.devices[table_index(device)];
  if (now - measured_at >= trusted_seconds + sample.seconds) own = {};
  model.measured_at = measured_at = now;
  model.kinds[kind_of(device)].record(sample);
  return own.record(sample) || novel;
}

void Speeds::write_to(SavedSpeeds& update, std::int64_t time) const {
  for (const auto& [key, model] : models_) {
    for (std::size_t kind = 0; kind < model.kinds.size(); ++kind) {
      if (model.kinds[kind].samples() == 0) continue;
      SavedSpeeds::Kernel& entry = update.kernels[{model.digest, known_kinds_[kind].digest}];
      entry = {time, model.variants};
      for (const auto [items, seconds] : model.kinds[kind].points()) {
        entry.points.insert(entry.points.end(), {items, seconds});
      }
    }
  }
}

}  // namespace MGL::detail
