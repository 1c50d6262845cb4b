#include "dataflow/lineage.hpp"

namespace dataflow {

void ByteSet::add(Buffer& buffer, Range bytes) {
  if (bytes.empty()) return;
  Members& members = buffers_[&buffer];
  if (!members.buffer) members.buffer = buffer.shared_from_this();
  members.bytes.join(bytes) = true;
}

void ByteSet::remove(const Buffer& buffer, Range bytes) {
  const auto found = buffers_.find(&buffer);
  if (found != buffers_.end() && !bytes.empty()) found->second.bytes.join(bytes) = false;
}

bool ByteSet::overlaps(const Buffer& buffer, Range bytes) const {
  const auto found = buffers_.find(&buffer);
  return found != buffers_.end() &&
         !found->second.bytes.all_of(bytes, [](Range, bool member) { return !member; });
}

std::vector<Range> ByteSet::within(const Buffer& buffer, Range bytes) const {
  std::vector<Range> runs;
  const auto found = buffers_.find(&buffer);
  if (found == buffers_.end()) return runs;
  found->second.bytes.for_each(bytes, [&](Range run, bool member) {
    if (member) append_run(runs, run);
  });
  return runs;
}

std::vector<Extent> ByteSet::extents() const {
  std::vector<Extent> all;
  for (const auto& [buffer, members] : buffers_) {
    for (const Range run : within(*buffer, {0, Range::unbounded})) {
      all.push_back({members.buffer, run});
    }
  }
  return all;
}

bool contributes(const Record& record, PartList parts, const ByteSet& needed) {
  bool found = false;
  for (std::size_t stage = 0; stage < record.stages() && !found; ++stage) {
    record.for_each_effect(stage, parts, [&](const Buffer& buffer, Range bytes, Effect effect) {
      found = found || (effect != Effect::reads && needed.overlaps(buffer, bytes));
    });
  }
  return found;
}

void go_back(const Record& record, PartList parts, ByteSet& needed) {
  for (std::size_t stage = record.stages(); stage-- != 0;) {
    record.for_each_effect(stage, parts, [&](const Buffer& buffer, Range bytes, Effect effect) {
      if (effect == Effect::replaces) needed.remove(buffer, bytes);
    });
    record.for_each_effect(stage, parts, [&](Buffer& buffer, Range bytes, Effect effect) {
      if (effect == Effect::reads || effect == Effect::amends) needed.add(buffer, bytes);
    });
  }
}

}  // namespace dataflow
