#include "dataflow/journal.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <optional>
#include <ranges>
#include <utility>

namespace dataflow {
namespace {

// Growth that is never worth a pruning.
constexpr std::uint64_t spare_record_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t spare_snapshot_bytes = std::uint64_t{32} << 20;
constexpr std::uint64_t spare_cells = std::uint64_t{1} << 15;

// What an entry, with its placeholder or snapshot, takes beside the bytes that are counted.
constexpr std::uint64_t entry_overhead = 512;

// Takes from `needed` what `value` has of it.
void supply_from(const Value& value, ByteSet& needed, Recipe& backwards) {
  for (const Range run : needed.within(*value.where.buffer, value.where.bytes)) {
    backwards.emplace_back(Value{{value.where.buffer, run}, value.kind, value.source});
    needed.remove(*value.where.buffer, run);
  }
}

// The parts of a command of several stages may feed each other, so they run again together.
std::optional<std::vector<std::size_t>> parts_to_redo(const Record& record, const ByteSet& needed,
                                                      const std::set<std::size_t>& unfinished) {
  if (unfinished.empty() && !contributes(record, {}, needed)) return std::nullopt;
  std::vector<std::size_t> parts;
  if (record.parts() == 1 || record.stages() > 1) return parts;
  for (std::size_t part = 0; part < record.parts(); ++part) {
    if (unfinished.contains(part) || contributes(record, {&part, 1}, needed)) parts.push_back(part);
  }
  return parts.empty() ? std::nullopt : std::optional(std::move(parts));
}

}  // namespace

Journal::Track& Journal::track_of(Buffer& buffer) {
  if (latest_track_ != nullptr && latest_track_->buffer.get() == &buffer) return *latest_track_;
  const auto found = tracks_.find(&buffer);
  if (found != tracks_.end()) return *(latest_track_ = &found->second);
  const bool blank = buffer.directory.all_of(
      Box::linear(0, buffer.size()), [](const Box&, const Replicas* at) { return at == nullptr; });
  Track track{buffer.shared_from_this(), setup_.make_placeholder(buffer),
              RangeMap(Cell{blank ? State::blank : State::at_host})};
  Track& added = tracks_.emplace(&buffer, std::move(track)).first->second;
  by_placeholder_.emplace(added.placeholder.get(), &added);
  return added;
}

void Journal::forget(const Buffer& buffer) {
  latest_track_ = nullptr;
  if (const auto track = tracks_.extract(&buffer)) {
    by_placeholder_.erase(track.mapped().placeholder.get());
  }
}

void Journal::set(Track& track, Range bytes, Cell cell) {
  if (bytes.empty()) return;
  track.cells.join(bytes) = cell;
  ++cells_changed_;
}

Position Journal::add(std::unique_ptr<Record> record) {
  const Position before = ++last_;
  const Position position = last_record_ = ++last_;
  for (std::size_t stage = 0; stage < record->stages(); ++stage) {
    record->for_each_effect(stage, {}, [this, before](Buffer& buffer, Range bytes, Effect effect) {
      if (effect != Effect::replaces) cover(track_of(buffer), bytes, before);
    });
    record->for_each_effect(stage, {},
                            [this, position](Buffer& buffer, Range bytes, Effect effect) {
                              if (effect != Effect::reads)
                                set(track_of(buffer), bytes, {State::unsaved, position});
                            });
  }
  record->replace_buffers([this](Buffer& buffer) { return track_of(buffer).placeholder; });
  weigh(entries_.emplace_back(Entry{position, std::move(record)}));
  return position;
}

Position Journal::add_input(const Extent& extent, std::shared_ptr<Buffer> snapshot) {
  Track& track = track_of(*extent.buffer);
  set(track, extent.bytes, {State::copied, ++last_});
  Value input{{track.placeholder, extent.bytes}, Value::Kind::snapshot, std::move(snapshot)};
  weigh(entries_.emplace_back(Entry{last_, std::move(input)}));
  return last_;
}

// Makes entries for those of the bytes that have none.
void Journal::cover(Track& track, Range bytes, Position position) {
  boost::container::small_vector<std::pair<Range, State>, 2> bare;
  track.cells.for_each(bytes, [&](Range run, const Cell& cell) {
    if (cell.state != State::at_host && cell.state != State::blank) return;
    if (!bare.empty() && bare.back().first.end == run.begin && bare.back().second == cell.state) {
      bare.back().first.end = run.end;
    } else {
      bare.emplace_back(run, cell.state);
    }
  });
  for (const auto& [run, state] : bare) {
    Value value{{track.placeholder, run}, Value::Kind::zeros};
    State now = State::zeroed;
    if (state == State::at_host) {
      value.source = has_room_for(run.size()) ? setup_.try_snapshot(run) : nullptr;
      value.kind = value.source ? Value::Kind::snapshot : Value::Kind::missing;
      now = value.source ? State::copied : State::unsaved;
    }
    if (value.source) to_copy_.push_back({{track.buffer, run}, value.kind, value.source});
    set(track, run, {now, position});
    weigh(entries_.emplace_back(Entry{position, std::move(value)}));
  }
}

void Journal::copy_inputs() {
  for (const auto& [where, kind, snapshot] : to_copy_) {
    std::memcpy(snapshot->host_memory() + where.bytes.begin,
                where.buffer->host_memory() + where.bytes.begin, where.bytes.size());
  }
  to_copy_.clear();
}

void Journal::add_host_write(const Buffer& buffer, Range bytes, Position position) {
  const auto track = tracks_.find(&buffer);
  if (track != tracks_.end()) set(track->second, bytes, {State::at_host, position});
}

Record* Journal::find(Position position) {
  const auto found = std::ranges::lower_bound(entries_, position, {}, &Entry::position);
  if (found == entries_.end() || found->position != position) return nullptr;
  const auto* record = std::get_if<std::unique_ptr<Record>>(&found->content);
  return record != nullptr ? record->get() : nullptr;
}

std::vector<Extent> Journal::unsaved() const {
  std::vector<Extent> extents;
  for (const auto& [key, track] : tracks_) {
    for (const Range run : unsaved(*key, {0, key->size()})) extents.push_back({track.buffer, run});
  }
  return extents;
}

std::vector<Range> Journal::unsaved(const Buffer& buffer, Range bytes) const {
  return runs_where(buffer, bytes, [](State state) { return state == State::unsaved; });
}

std::vector<Range> Journal::written(const Buffer& buffer) const {
  return runs_where(buffer, {0, buffer.size()}, [](State state) { return state != State::blank; });
}

std::vector<Range> Journal::runs_where(const Buffer& buffer, Range bytes,
                                       bool (*is_wanted)(State)) const {
  std::vector<Range> runs;
  const auto track = tracks_.find(&buffer);
  if (track == tracks_.end()) return runs;
  track->second.cells.for_each(bytes, [&](Range run, const Cell& cell) {
    if (is_wanted(cell.state)) append_run(runs, run);
  });
  return runs;
}

void Journal::leave_to_host(const Extent& extent) {
  set(track_of(*extent.buffer), extent.bytes, {State::at_host});
}

void Journal::add_values(Position position, std::span<const Value> values) {
  std::vector<Entry> added;
  added.reserve(values.size());
  for (const Value& value : values) {
    weigh(added.emplace_back(Entry{position, value}));
    const auto found = by_placeholder_.find(value.where.buffer.get());
    if (found == by_placeholder_.end()) continue;  // closed, but perhaps an input of later kernels
    found->second->cells.update(value.where.bytes, [&](Cell& cell) {
      if (cell.state == State::unsaved && cell.since < position) cell = {State::saved};
    });
  }
  entries_.insert(std::ranges::upper_bound(entries_, position, {}, &Entry::position),
                  std::make_move_iterator(added.begin()), std::make_move_iterator(added.end()));
}

bool Journal::wants_pruning() const {
  const std::uint64_t room = setup_.memory - std::min(setup_.memory, pruned_snapshot_bytes_);
  return record_bytes_ > (2 * pruned_record_bytes_) + spare_record_bytes ||
         cells_changed_ > pruned_cells_ + (record_bytes_ / entry_overhead) + spare_cells ||
         snapshot_bytes_ >
             pruned_snapshot_bytes_ +
                 std::min((pruned_snapshot_bytes_ / 4) + spare_snapshot_bytes, room / 2);
}

// A write of the host's that is unfinished may yet fail to fetch the bytes that it has taken over.
ByteSet Journal::present_values(const std::set<Position>& unfinished) {
  ByteSet values;
  covered_bytes_ = pruned_cells_ = cells_changed_ = 0;
  for (auto& [key, track] : tracks_) {
    track.cells.compact([&](Cell& cell) {
      if (cell.state != State::unsaved && !unfinished.contains(cell.since)) cell.since = 0;
    });
    pruned_cells_ += track.cells.runs();
    track.cells.for_each({0, track.buffer->size()}, [&](Range run, const Cell& cell) {
      if (cell.state == State::blank || (cell.state == State::at_host && cell.since == 0)) return;
      values.add(*track.placeholder, run);
      covered_bytes_ += run.size();
    });
  }
  return values;
}

void Journal::prune(const std::set<Position>& unfinished) {
  ByteSet needed = present_values(unfinished);
  auto first_kept = entries_.end();
  for (Entry& entry : std::views::reverse(entries_)) {
    if (const auto* value = std::get_if<Value>(&entry.content)) {
      if (!needed.overlaps(*value->where.buffer, value->where.bytes)) continue;
      needed.remove(*value->where.buffer, value->where.bytes);
    } else {
      const Record& record = *std::get<std::unique_ptr<Record>>(entry.content);
      if (!unfinished.contains(entry.position) && !contributes(record, {}, needed)) continue;
      go_back(record, {}, needed);
    }
    if (&*--first_kept != &entry) *first_kept = std::move(entry);
  }
  entries_.erase(entries_.begin(), first_kept);
  record_bytes_ = snapshot_bytes_ = 0;
  for (const Entry& entry : entries_) weigh(entry);
  pruned_record_bytes_ = record_bytes_;
  pruned_snapshot_bytes_ = snapshot_bytes_;
}

void Journal::weigh(const Entry& entry) {
  record_bytes_ += entry_overhead;
  if (const auto* value = std::get_if<Value>(&entry.content)) {
    if (value->source) snapshot_bytes_ += value->where.bytes.size();
  } else {
    record_bytes_ += std::get<std::unique_ptr<Record>>(entry.content)->weight();
  }
}

void Journal::clear() {
  entries_.clear();
  for (auto& [key, track] : tracks_) {
    track.cells.compact([&](Cell& cell) {
      if (cell.state == State::copied) cell = {State::at_host};
      if (cell.state == State::zeroed) cell = {State::blank};
      if (cell.state == State::saved || cell.state == State::unsaved)
        cell = {State::unsaved, last_};
    });
  }
  last_record_ = last_;
  record_bytes_ = snapshot_bytes_ = pruned_record_bytes_ = pruned_snapshot_bytes_ = 0;
}

std::shared_ptr<Buffer> Journal::placeholder_of(const Buffer& buffer) const {
  const auto found = tracks_.find(&buffer);
  return found != tracks_.end() ? found->second.placeholder : nullptr;
}

std::multimap<Position, Value, std::greater<>> Journal::survivors(
    const FindSurvivors& find_survivors) const {
  std::multimap<Position, Value, std::greater<>> values;
  for (const auto& [key, track] : tracks_) {
    track.cells.for_each({0, track.buffer->size()}, [&](Range bytes, const Cell& cell) {
      if (cell.state != State::unsaved) return;
      for (const Range run : find_survivors({track.buffer, bytes})) {
        values.emplace(cell.since,
                       Value{{track.placeholder, run}, Value::Kind::survivor, track.buffer});
      }
    });
  }
  return values;
}

Recipe Journal::trace(ByteSet needed, const UnfinishedParts& unfinished,
                      const FindSurvivors& find_survivors) {
  const auto surviving = survivors(find_survivors);
  auto survivor = surviving.begin();
  Recipe recipe;
  const auto supply_survivors_since = [&](Position position) {
    for (; survivor != surviving.end() && survivor->first >= position; ++survivor) {
      supply_from(survivor->second, needed, recipe);
    }
  };

  const std::set<std::size_t> none;
  for (Entry& entry : std::views::reverse(entries_)) {
    supply_survivors_since(entry.position);
    if (const auto* value = std::get_if<Value>(&entry.content)) {
      supply_from(*value, needed, recipe);
      continue;
    }
    Record& record = *std::get<std::unique_ptr<Record>>(entry.content);
    const auto open = unfinished.find(entry.position);
    auto parts = parts_to_redo(record, needed, open != unfinished.end() ? open->second : none);
    if (!parts) continue;
    go_back(record, *parts, needed);
    recipe.emplace_back(Redo{entry.position, &record, std::move(*parts)});
  }
  supply_survivors_since(0);
  for (Extent& extent : needed.extents()) recipe.emplace_back(Value{std::move(extent)});
  std::ranges::reverse(recipe);
  return recipe;
}

}  // namespace dataflow
