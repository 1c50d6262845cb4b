#include <fmt/core.h>
#include <mgl/context.hpp>
#include <mgl/run.hpp>
#include <mgl/sweep.hpp>

#include <algorithm>
#include <deque>

#include "mgl/patterns/number_type.hpp"
#include "mgl/patterns/sweep_binding.hpp"

namespace MGL {
namespace {

using patterns::SweepBinding;
using SlotKind = SweepBinding::Slot::Kind;

constexpr std::size_t most_pending_bytes = std::size_t{256} << 20U;

// The points of a batch lie along dimension 1, so along dimension 0 the kernel sees what it would
// see alone.
std::string batch_kernel(const SweepBinding& binding) {
  std::string parameters;
  std::string arguments;
  for (const auto& [declaration, kind, index] : binding.slots) {
    if (!arguments.empty()) arguments += ", ";
    if (kind == SlotKind::swept) {
      const SweepBinding::Swept& swept = binding.swept[index];
      parameters += fmt::format("global const {}* {}, ", declaration.type, declaration.name);
      arguments += fmt::format("{}[(mgl_first + mgl_at) / {}ul % {}ul]", declaration.name,
                               swept.period, swept.count);
      continue;
    }
    parameters += declaration.text + ", ";
    arguments += declaration.name;
    if (kind == SlotKind::output) {
      arguments += fmt::format(" + mgl_at * {}ul", binding.outputs[index].count);
    }
  }
  return fmt::format(
      "kernel void mgl_batch({}ulong mgl_first, ulong mgl_count) {{\n"
      "  const ulong mgl_at = get_global_id(1);\n"
      "  if (mgl_at < mgl_count) {}({});\n"
      "}}\n",
      parameters, binding.kernel.name, arguments);
}

/// Keeps a bounded number of tasks running, and emits their rows in order.
class SweepRun {
 public:
  SweepRun(const Sweep& sweep, const SweepKernel& kernel)
      : points_(sweep.size()),
        binding_(sweep, kernel),
        // What local variables do in a kernel that another calls is left to each driver.
        batched_(kernel.items == 1 && !binding_.may_use_local_memory),
        kernel_(batched_ ? Kernel(patterns::surround("", kernel.source, batch_kernel(binding_)),
                                  "mgl_batch", kernel.build_options)
                         : Kernel(kernel.source, binding_.kernel.name, kernel.build_options)) {
    if (binding_.kernel.task.name.empty()) binding_.kernel.task.name = binding_.kernel.name;
    std::size_t point_bytes = 0;
    for (const auto& [type, count] : binding_.outputs) point_bytes += type.size * count;
    if (batched_) plan_batches(point_bytes);
    most_pending_ = std::clamp<std::size_t>(most_pending_bytes / (batch_ * point_bytes), 2, 1024);
  }

  void run(const std::function<void(const Sweep::Row&)>& visit) {
    std::deque<Batch> pending;
    for (std::size_t first = 0; first < points_ || !pending.empty();) {
      if (first < points_ && pending.size() < most_pending_) {
        pending.push_back(start(first, std::min(batch_, points_ - first)));
        first += batch_;
      } else {
        emit_rows(pending.front(), visit);
        pending.pop_front();
      }
    }
  }

 private:
  struct Batch {
    std::size_t first = 0;
    std::size_t count = 0;
    std::vector<Buffer> outputs{};
    std::optional<Error> error{};
  };

  // Sixteen batches for each device, unless they would leave its compute units idle.
  void plan_batches(std::size_t point_bytes) {
    const std::vector<DeviceInfo> infos = Context::GetDevices();
    const std::size_t devices = std::max<std::size_t>(infos.size(), 1);
    std::size_t units = 1;
    for (const DeviceInfo& info : infos) units = std::max<std::size_t>(units, info.compute_units);
    const std::size_t share = (points_ + devices - 1) / devices;
    const std::size_t most = std::max<std::size_t>(1, most_pending_bytes / 32 / point_bytes);
    batch_ = std::min({std::max((share + 15) / 16, std::min(share, units)), most, 65536UL});
    group_ = batch_ >= 32 * units ? 32 : 1;
    for (const SweepBinding::Swept& swept : binding_.swept) {
      tables_.emplace_back(swept.bytes.size())
          .WriteBytes(swept.bytes.data(), 0, swept.bytes.size());
    }
  }

  [[nodiscard]] Argument argument_for(const SweepBinding::Slot& slot, const Batch& batch) const {
    if (slot.kind == SlotKind::fixed) return binding_.kernel.fixed[slot.index].second;
    if (slot.kind == SlotKind::output) return inout(batch.outputs[slot.index]);
    if (batched_) return in(tables_[slot.index]);
    const SweepBinding::Swept& swept = binding_.swept[slot.index];
    return std::visit([](auto number) { return Argument(number); },
                      patterns::decode(swept.at(batch.first), swept.type));
  }

  [[nodiscard]] Batch start(std::size_t first, std::size_t count) const {
    Batch batch{first, count};
    batch.outputs.reserve(binding_.outputs.size());
    for (const auto& [type, each] : binding_.outputs) {
      batch.outputs.emplace_back(count * each * type.size);
    }
    std::vector<Argument> arguments;
    arguments.reserve(binding_.slots.size() + 2);
    for (const auto& slot : binding_.slots) arguments.push_back(argument_for(slot, batch));

    Grid grid(binding_.kernel.items);
    if (batched_) {
      arguments.insert(arguments.end(), {first, count});
      grid = Grid(1, (count + group_ - 1) / group_ * group_).Local(1, group_);
    } else if (binding_.kernel.group != 0) {
      grid = grid.Local(binding_.kernel.group);
    }
    try {
      Run(Task(kernel_, grid, std::move(arguments)).SetOptions(binding_.kernel.task));
      for (const Buffer& output : batch.outputs) (void)output.SyncAsync();
    } catch (const Error& error) {
      if (first == 0) throw;
      batch.error = error;
    }
    return batch;
  }

  void emit_rows(const Batch& batch, const std::function<void(const Sweep::Row&)>& visit) const {
    Sweep::Row row{.columns = binding_.columns, .error = batch.error};
    std::vector<std::string> outputs;
    try {
      for (const Buffer& output : batch.outputs) {
        output.ReadBytes(outputs.emplace_back(output.GetSize(), '\0').data(), 0, output.GetSize());
      }
    } catch (const Error& error) {
      if (!row.error) row.error = error;
    }
    std::vector<Sweep::Number> values;
    for (std::size_t point = 0; point < batch.count; ++point) {
      row.index = batch.first + point;
      values.clear();
      for (const SweepBinding::Swept& swept : binding_.swept) {
        values.push_back(patterns::decode(swept.at(row.index), swept.type));
      }
      for (std::size_t output = 0; !row.error && output < outputs.size(); ++output) {
        const auto& [type, each] = binding_.outputs[output];
        for (std::size_t at = point * each; at < (point + 1) * each; ++at) {
          values.push_back(patterns::decode(&outputs[output][at * type.size], type));
        }
      }
      row.values = values;
      visit(row);
    }
  }

  std::size_t points_;
  SweepBinding binding_;
  bool batched_;
  Kernel kernel_;
  std::size_t batch_ = 1;  // points in a task
  std::size_t group_ = 1;
  std::size_t most_pending_ = 0;
  std::vector<Buffer> tables_;  // the axes' values, for batches
};

}  // namespace

void Sweep::Run(const SweepKernel& kernel, const std::function<void(const Row&)>& visit) const {
  SweepRun(*this, kernel).run(visit);
}

}  // namespace MGL
