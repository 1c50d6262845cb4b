#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// Ready jobs that wait in MGL for one device, in the order in which they will go.
class ReadyQueue {
 public:
  struct Entry {
    Precedence precedence;
    Job* job = nullptr;
    double seconds = 0;
    double planned_at = 0;
    bool movable = false;  ///< Another device may take it.
    bool near = false;     ///< See Prediction.
  };

  void add(const Entry& entry) {
    const bool last = entries_.empty() || entries_.back().precedence < entry.precedence;
    entries_.insert(
        last ? entries_.end()
             : std::ranges::upper_bound(entries_, entry.precedence, {}, &Entry::precedence),
        entry);
    Level& level = levels_[entry.precedence.minus_priority];
    ++level.count;
    level.seconds += entry.seconds;
  }

  Entry take(std::size_t place) {
    const Entry entry = entries_[place];
    entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(place));
    const auto level = levels_.find(entry.precedence.minus_priority);
    level->second.seconds -= entry.seconds;
    if (--level->second.count != 0) return entry;
    level->second.seconds = 0;
    if (level->first != 0) levels_.erase(level);  // the usual one is kept, to spare allocations
    return entry;
  }

  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// Of the jobs of at least that priority.
  [[nodiscard]] double seconds(int priority) const {
    double sum = 0;
    for (const auto& [minus_priority, level] : levels_) {
      if (-minus_priority < priority) break;
      sum += level.seconds;
    }
    return sum;
  }

 private:
  struct Level {
    std::size_t count = 0;
    double seconds = 0;
  };

  std::deque<Entry> entries_;
  std::map<std::int64_t, Level> levels_;
};

}  // namespace MGL::detail
