#include "mgl/executors/opencl/recovery/task_entry.hpp"

namespace MGL::detail {
namespace {

/// Whether the parts' writes are runs that leave no gap in `use.bytes`.
bool is_written_whole(const Use& use) {
  if (!use.partition || use.is_windowed()) return true;
  std::size_t written = 0;
  for (const Share& share : use.partition->shares) {
    if (share.layout.write.global_pitch != 0) return false;
    written += share.layout.write.size;
  }
  return written == use.bytes.size();
}

Effect effect_of_writing(const Use& use, bool is_whole) {
  if (use.access != OVERWRITE) return Effect::amends;
  return is_whole ? Effect::replaces : Effect::covers;
}

void visit_part(const Use& use, const Share& share, const TaskEntry::Visit& visit) {
  for (const auto& [box, reads, writes] : share.touches) {
    const Range bytes = box.moved(use.bytes.begin).hull();
    if (reads) visit(*use.storage, bytes, Effect::reads);
    if (!writes || !use.writes()) continue;
    visit(*use.storage, bytes,
          !reads && box.contiguous() ? Effect::replaces : effect_of_writing(use, false));
  }
  const Layout& layout = share.layout;
  layout.for_each_read([&](const dataflow::Segment& read) {
    if (use.reads() && read.size != 0) visit(*use.storage, read.global().hull(), Effect::reads);
  });
  if (!use.writes() || layout.write.size == 0) return;
  visit(*use.storage, layout.write.global().hull(),
        effect_of_writing(use, layout.write.global_pitch == 0));
}

}  // namespace

void TaskEntry::for_each_effect(std::size_t stage, PartList parts, const Visit& visit) const {
  work.stages[stage].for_each_use([&](const Use& use) {
    if (parts.empty() || !use.partition) {
      if (use.reads()) visit(*use.storage, use.bytes, Effect::reads);
      if (use.writes())
        visit(*use.storage, use.bytes, effect_of_writing(use, is_written_whole(use)));
      return;
    }
    for (const std::size_t part : parts) visit_part(use, use.partition->share(part), visit);
  });
}

void TaskEntry::replace_buffers(const Replace& replace) {
  for (Stage& stage : work.stages) {
    for (Operand& operand : stage.operands) {
      auto* use = std::get_if<Use>(&operand);
      if (use != nullptr) use->storage = std::static_pointer_cast<Storage>(replace(*use->storage));
    }
  }
}

std::uint64_t TaskEntry::weight() const {
  std::uint64_t bytes = 0;
  for (const Stage& stage : work.stages) {
    bytes += stage.operands.size() * sizeof(Operand);
    for (const Operand& operand : stage.operands) {
      if (const auto* value = std::get_if<ValueArgument>(&operand)) bytes += value->bytes.size();
    }
    stage.for_each_use([&](const Use& use) {
      if (use.partition) bytes += use.partition->shares.size() * sizeof(Share);
    });
  }
  return bytes;
}

}  // namespace MGL::detail
