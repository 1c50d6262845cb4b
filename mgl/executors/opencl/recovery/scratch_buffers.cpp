#include "mgl/executors/opencl/recovery/scratch_buffers.hpp"

#include <set>
#include <string>
#include <utility>

namespace MGL::detail {
namespace {

void keep_only(PartList parts, Use& use) {
  if (!use.partition || use.partition->uniform) return;
  use.partition = std::make_shared<Partition>(*use.partition, parts);
}

void keep_only(PartList parts, ValueArgument& value) {
  if (!value.per_part) return;
  std::string bytes;
  for (const std::size_t part : parts) bytes += value_for(value, part);
  value.bytes = std::move(bytes);
}

void keep_only(PartList /*parts*/, LocalArgument& /*local*/) {}

template <class Visit>
void for_each_extent(const Recipe::value_type& item, const Visit& visit) {
  if (const auto* value = std::get_if<Value>(&item)) return visit(value->where);
  TaskEntry::of(std::get<Redo>(item).record)->work.for_each_use([&](const Use& use) {
    if (!use.bytes.empty()) visit(Extent{use.storage, use.bytes});
  });
}

}  // namespace

ScratchBuffers::ScratchBuffers(const Recipe& recipe, const std::vector<Extent>& results) {
  ByteSet used;
  for (const auto& [placeholder, bytes] : results) used.add(*placeholder, bytes);
  for (const auto& item : recipe) {
    for_each_extent(item, [&](const Extent& extent) { used.add(*extent.buffer, extent.bytes); });
  }
  for (const auto& [placeholder, bytes] : used.extents()) {
    auto made = Storage::snapshot(bytes);
    made->set_name(Storage::of(*placeholder).name());
    buffers_[placeholder.get()].emplace(bytes.begin, std::move(made));
  }

  std::set<const Storage*> needed_later;
  for (const Extent& result : results) needed_later.insert(buffer_for(result).get());
  for (std::size_t index = recipe.size(); index-- != 0;) {
    for_each_extent(recipe[index], [&](const Extent& extent) {
      if (needed_later.insert(buffer_for(extent).get()).second) last_uses_.emplace(index, extent);
    });
  }
}

std::vector<std::shared_ptr<Storage>> ScratchBuffers::take_unneeded(std::size_t index) {
  std::vector<std::shared_ptr<Storage>> spent;
  for (auto [use, end] = last_uses_.equal_range(index); use != end; ++use) {
    auto& runs = buffers_.at(use->second.buffer.get());
    const auto run = std::prev(runs.upper_bound(use->second.bytes.begin));
    spent.push_back(std::move(runs.extract(run).mapped()));
  }
  return spent;
}

const std::shared_ptr<Storage>& ScratchBuffers::buffer_for(const Extent& extent) const {
  return std::prev(buffers_.at(extent.buffer.get()).upper_bound(extent.bytes.begin))->second;
}

std::vector<std::shared_ptr<Storage>> ScratchBuffers::buffers() const {
  std::vector<std::shared_ptr<Storage>> all;
  for (const auto& [placeholder, runs] : buffers_) {
    for (const auto& [begin, storage] : runs) all.push_back(storage);
  }
  return all;
}

Work ScratchBuffers::work_of(const Redo& redo) const {
  Work work = TaskEntry::of(redo.record)->work;
  const bool fewer = !redo.parts.empty() && redo.parts.size() < work.parts;
  if (fewer) work.parts = redo.parts.size();
  for (Stage& stage : work.stages) {
    for (Operand& operand : stage.operands) {
      if (fewer) std::visit([&](auto& content) { keep_only(redo.parts, content); }, operand);
      auto* use = std::get_if<Use>(&operand);
      if (use != nullptr && !use->bytes.empty())
        use->storage = buffer_for({use->storage, use->bytes});
    }
  }
  return work;
}

std::optional<ScratchBuffers::Obstacle> ScratchBuffers::find_obstacle(const Redo& redo) const {
  std::optional<Obstacle> worst;
  if (validity_.empty()) return worst;
  // Bytes that an earlier stage of the task wrote do not count as inputs.
  ByteSet written;
  ByteSet replaced;
  const auto check_input = [&](dataflow::Buffer& buffer, Range bytes, Effect effect) {
    if (effect != Effect::reads && effect != Effect::amends) return;
    for_each_run({buffer.shared_from_this(), bytes}, [&](Range run, Validity validity) {
      if (validity == Validity::valid || (validity == Validity::failed && effect == Effect::amends))
        return;
      const ByteSet& mended = validity == Validity::lost ? replaced : written;
      if (mended.within(buffer, run) == std::vector{run}) return;
      if (!worst || worst->validity < validity) worst = {validity, &Storage::of(buffer)};
    });
  };
  const auto note_output = [&](dataflow::Buffer& buffer, Range bytes, Effect effect) {
    if (effect != Effect::reads) written.add(buffer, bytes);
    if (effect == Effect::replaces) replaced.add(buffer, bytes);
  };
  for (std::size_t stage = 0; stage < redo.record->stages(); ++stage) {
    redo.record->for_each_effect(stage, redo.parts, check_input);
    redo.record->for_each_effect(stage, redo.parts, note_output);
  }
  return worst;
}

void ScratchBuffers::note(const Extent& extent, Validity validity) {
  if (validity == Validity::valid && !validity_.contains(extent.buffer.get())) return;
  if (!extent.bytes.empty()) validity_[extent.buffer.get()].join(extent.bytes) = validity;
}

void ScratchBuffers::note(const Redo& redo, Validity validity) {
  if (validity == Validity::valid && validity_.empty()) return;
  for (std::size_t stage = 0; stage < redo.record->stages(); ++stage) {
    redo.record->for_each_effect(stage, redo.parts, [&](auto& buffer, Range bytes, Effect effect) {
      if (effect == Effect::reads) return;
      validity_[&buffer].update(bytes, [&](Validity& old) {
        if (effect == Effect::replaces || old != Validity::lost) old = validity;
      });
    });
  }
}

}  // namespace MGL::detail
