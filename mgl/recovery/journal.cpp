#include "mgl/recovery/journal.hpp"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cstring>
#include <optional>
#include <ranges>
#include <utility>

namespace MGL::detail {
namespace {

// Growth that is never worth a pruning.
constexpr std::uint64_t spare_record_bytes = std::uint64_t{2} << 20;
constexpr std::uint64_t spare_image_bytes = std::uint64_t{32} << 20;
constexpr std::uint64_t spare_cells = std::uint64_t{1} << 15;

// What an entry, with its ghost or image, takes beside the bytes that are counted.
constexpr std::uint64_t entry_overhead = 512;

std::uint64_t weight_of(const Record& record) {
  std::uint64_t bytes = entry_overhead + record.name.size();
  for (const Step& step : record.work.steps) {
    bytes += step.operands.size() * sizeof(Operand);
    for (const Operand& operand : step.operands) {
      if (const auto* value = std::get_if<ValueArgument>(&operand)) bytes += value->bytes.size();
    }
    step.for_each_use([&](const Use& use) {
      if (use.partition) bytes += use.partition->shares.size() * sizeof(Share);
    });
  }
  return bytes;
}

// Takes from `needed` what `value` has of it.
void supply_from(const Value& value, ByteSet& needed, Recipe& backwards) {
  for (const Interval run : needed.within(value.where.buffer, value.where.bytes)) {
    backwards.emplace_back(Value{{value.where.buffer, run}, value.kind, value.source});
    needed.remove(value.where.buffer, run);
  }
}

// The parts of a task of several kernels may feed each other, so they run again together.
std::optional<std::vector<std::size_t>> parts_to_redo(const Work& work, const ByteSet& needed,
                                                      const std::set<std::size_t>& unfinished) {
  if (unfinished.empty() && !contributes(work, {}, needed)) return std::nullopt;
  std::vector<std::size_t> parts;
  if (work.parts == 1 || work.steps.size() > 1) return parts;
  for (std::size_t part = 0; part < work.parts; ++part) {
    if (unfinished.contains(part) || contributes(work, {&part, 1}, needed)) parts.push_back(part);
  }
  return parts.empty() ? std::nullopt : std::optional(std::move(parts));
}

}  // namespace

Journal::Track& Journal::track_of(const std::shared_ptr<Storage>& storage) {
  const auto found = tracks_.find(storage.get());
  if (found != tracks_.end()) return found->second;
  Track track{storage, std::make_shared<Storage>(nullptr, storage->size()),
              IntervalMap(Cell{storage->blank ? State::blank : State::at_host})};
  return tracks_.emplace(storage.get(), std::move(track)).first->second;
}

void Journal::set(Track& track, Interval bytes, Cell cell) {
  if (bytes.empty()) return;
  track.cells.join(bytes) = cell;
  ++cells_changed_;
}

Position Journal::add_kernels(const Work& work, const std::string& name) {
  const Position before = ++last_;
  const Position position = last_kernels_ = ++last_;
  Record record{work, name};
  for (Step& step : record.work.steps) {
    for_each_effect(step, {}, [&](const Use& use, Interval bytes, Effect effect) {
      if (effect != Effect::replaces) cover(track_of(use.storage), bytes, before);
    });
    for (Operand& operand : step.operands) {
      auto* use = std::get_if<Use>(&operand);
      if (use == nullptr) continue;
      Track& track = track_of(use->storage);
      if (use->writes()) set(track, use->bytes, {State::unsaved, position});
      use->storage = track.ghost;
    }
  }
  record_bytes_ += weight_of(record);
  entries_.push_back({position, std::move(record)});
  return position;
}

// Makes entries for those of the bytes that have none.
void Journal::cover(Track& track, Interval bytes, Position position) {
  boost::container::small_vector<std::pair<Interval, State>, 2> bare;
  track.cells.for_each(bytes, [&](Interval run, const Cell& cell) {
    if (cell.state != State::at_host && cell.state != State::blank) return;
    if (!bare.empty() && bare.back().first.end == run.begin && bare.back().second == cell.state) {
      bare.back().first.end = run.end;
    } else {
      bare.emplace_back(run, cell.state);
    }
  });
  for (const auto& [run, state] : bare) {
    Value value{{track.ghost, run}, Value::Kind::zeros};
    State now = State::zeroed;
    if (state == State::at_host) {
      value.source = has_room_for(run.size()) ? Storage::try_image(run) : nullptr;
      value.kind = value.source ? Value::Kind::image : Value::Kind::missing;
      now = value.source ? State::copied : State::unsaved;
    }
    if (value.source) {
      image_bytes_ += run.size();
      to_copy_.push_back({{track.storage, run}, value.kind, value.source});
    }
    set(track, run, {now, position});
    record_bytes_ += entry_overhead;
    entries_.push_back({position, std::move(value)});
  }
}

void Journal::copy_inputs() {
  for (const auto& [where, kind, image] : to_copy_) {
    std::memcpy(image->host() + where.bytes.begin, where.buffer->host() + where.bytes.begin,
                where.bytes.size());
  }
  to_copy_.clear();
}

Position Journal::add_host_turn(const Work& work) {
  const Position position = ++last_;
  work.for_each_use([&](const Use& use) {
    const auto track = use.writes() ? tracks_.find(use.storage.get()) : tracks_.end();
    if (track != tracks_.end()) set(track->second, use.bytes, {State::at_host, position});
  });
  return position;
}

void Journal::forget(const Storage& storage) {
  const auto track = tracks_.extract(&storage);
  if (track) track.mapped().ghost->set_name(storage.name());
}

Record* Journal::find(Position position) {
  const auto found = std::ranges::lower_bound(entries_, position, {}, &Entry::position);
  if (found == entries_.end() || found->position != position) return nullptr;
  return std::get_if<Record>(&found->content);
}

std::vector<Extent> Journal::unsaved() const {
  std::vector<Extent> extents;
  for (const auto& [key, track] : tracks_) {
    std::vector<Interval> runs;
    track.cells.for_each({0, track.storage->size()}, [&](Interval run, const Cell& cell) {
      if (cell.state == State::unsaved) append_run(runs, run);
    });
    for (const Interval run : runs) extents.push_back({track.storage, run});
  }
  return extents;
}

void Journal::leave_to_host(const Extent& extent) {
  set(track_of(extent.buffer), extent.bytes, {State::at_host});
}

void Journal::add_values(Position position, std::span<const Value> values) {
  std::vector<Entry> added;
  added.reserve(values.size());
  std::unordered_map<const Storage*, Track*> by_ghost;
  for (auto& [key, track] : tracks_) by_ghost.emplace(track.ghost.get(), &track);
  for (const Value& value : values) {
    added.push_back({position, value});
    const auto found = by_ghost.find(value.where.buffer.get());
    if (found == by_ghost.end()) continue;  // closed, but perhaps an input of later kernels
    found->second->cells.update(value.where.bytes, [&](Cell& cell) {
      if (cell.state == State::unsaved && cell.since < position) cell = {State::saved};
    });
  }
  entries_.insert(std::ranges::upper_bound(entries_, position, {}, &Entry::position),
                  std::make_move_iterator(added.begin()), std::make_move_iterator(added.end()));
  weigh();
}

bool Journal::wants_pruning() const {
  const std::uint64_t room = memory_ - std::min(memory_, pruned_image_bytes_);
  return record_bytes_ > (2 * pruned_record_bytes_) + spare_record_bytes ||
         cells_changed_ > pruned_cells_ + (record_bytes_ / entry_overhead) + spare_cells ||
         image_bytes_ > pruned_image_bytes_ +
                            std::min((pruned_image_bytes_ / 4) + spare_image_bytes, room / 2);
}

// A host's turn that is unfinished may yet fail to fetch the bytes that it has taken over.
ByteSet Journal::present_values(const std::set<Position>& unfinished) {
  ByteSet values;
  covered_bytes_ = pruned_cells_ = cells_changed_ = 0;
  for (auto& [key, track] : tracks_) {
    track.cells.compact([&](Cell& cell) {
      if (cell.state != State::unsaved && !unfinished.contains(cell.since)) cell.since = 0;
    });
    pruned_cells_ += track.cells.runs();
    track.cells.for_each({0, track.storage->size()}, [&](Interval run, const Cell& cell) {
      if (cell.state == State::blank || (cell.state == State::at_host && cell.since == 0)) return;
      values.add(track.ghost, run);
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
      if (!needed.overlaps(value->where.buffer, value->where.bytes)) continue;
      needed.remove(value->where.buffer, value->where.bytes);
    } else {
      const Work& work = std::get<Record>(entry.content).work;
      if (!unfinished.contains(entry.position) && !contributes(work, {}, needed)) continue;
      step_back(work, {}, needed);
    }
    if (&*--first_kept != &entry) *first_kept = std::move(entry);
  }
  entries_.erase(entries_.begin(), first_kept);
  weigh();
  pruned_record_bytes_ = record_bytes_;
  pruned_image_bytes_ = image_bytes_;
}

void Journal::weigh() {
  record_bytes_ = image_bytes_ = 0;
  for (const Entry& entry : entries_) {
    if (const auto* value = std::get_if<Value>(&entry.content)) {
      record_bytes_ += entry_overhead;
      if (value->source) image_bytes_ += value->where.bytes.size();
    } else {
      record_bytes_ += weight_of(std::get<Record>(entry.content));
    }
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
  last_kernels_ = last_;
  record_bytes_ = image_bytes_ = pruned_record_bytes_ = pruned_image_bytes_ = 0;
}

std::shared_ptr<Storage> Journal::ghost_of(const Storage& storage) const {
  const auto found = tracks_.find(&storage);
  return found != tracks_.end() ? found->second.ghost : nullptr;
}

std::multimap<Position, Value, std::greater<>> Journal::survivors(
    const FindSurvivors& find_survivors) const {
  std::multimap<Position, Value, std::greater<>> values;
  for (const auto& [key, track] : tracks_) {
    track.cells.for_each({0, track.storage->size()}, [&](Interval bytes, const Cell& cell) {
      if (cell.state != State::unsaved) return;
      for (const Interval run : find_survivors({track.storage, bytes})) {
        values.emplace(cell.since, Value{{track.ghost, run}, Value::Kind::survivor, track.storage});
      }
    });
  }
  return values;
}

Recipe Journal::trace(ByteSet needed, const UnfinishedParts& unfinished,
                      const FindSurvivors& find_survivors) {
  for (const auto& [key, track] : tracks_) track.ghost->set_name(track.storage->name());
  const auto surviving = survivors(find_survivors);
  auto survivor = surviving.begin();
  Recipe recipe;
  const auto go_back_to = [&](Position position) {
    for (; survivor != surviving.end() && survivor->first >= position; ++survivor) {
      supply_from(survivor->second, needed, recipe);
    }
  };

  const std::set<std::size_t> none;
  for (Entry& entry : std::views::reverse(entries_)) {
    go_back_to(entry.position);
    if (const auto* value = std::get_if<Value>(&entry.content)) {
      supply_from(*value, needed, recipe);
      continue;
    }
    auto& record = std::get<Record>(entry.content);
    const auto open = unfinished.find(entry.position);
    auto parts = parts_to_redo(record.work, needed, open != unfinished.end() ? open->second : none);
    if (!parts) continue;
    step_back(record.work, *parts, needed);
    recipe.emplace_back(Redo{entry.position, &record, std::move(*parts)});
  }
  go_back_to(0);
  for (Extent& extent : needed.extents()) recipe.emplace_back(Value{std::move(extent)});
  std::ranges::reverse(recipe);
  return recipe;
}

}  // namespace MGL::detail
