#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "mgl/core/work.hpp"
#include "mgl/recovery/lineage.hpp"

namespace MGL::detail {

/// A place in the order in which work was planned. Any serial run in that order is a right one.
using Position = std::uint64_t;

/// What some bytes were at some point.
struct Value {
  enum class Kind : std::uint8_t {
    image,
    zeros,
    missing,   ///< No copy was kept.
    survivor,  ///< They have not changed since, and a device still has them.
  };

  Extent where;
  Kind kind = Kind::missing;
  std::shared_ptr<Storage> source;  ///< The image, or the program's buffer that has the survivor.
};

/// A task's kernels, as they were given to the devices.
struct Record {
  Work work;
  std::string name;
  unsigned tries = 0;  ///< How often a device was lost while it had work there.
  bool failed = false;
};

/// Some parts of a recorded task, which are to run again.
struct Redo {
  Position position;
  Record* record;
  std::vector<std::size_t> parts;  ///< See PartList.
};

/// What it takes to make some bytes again, in order.
using Recipe = std::vector<std::variant<Value, Redo>>;

/// Remembers how to make again every byte that only devices hold: the kernels since the last
/// checkpoint, and a copy of each input that came from the host. The copy is taken at once, since a
/// program may change its memory without a word as soon as a task is over. So what the host did is
/// never done twice.
///
/// Within the journal a buffer is named by a *ghost*, a Storage without memory, so that the real
/// one can end when the program is done with it. Touches no device, and is not thread-safe.
class Journal {
 public:
  /// Keeps images of at most `memory` bytes.
  explicit Journal(std::uint64_t memory) : memory_(memory) {}

  /// Must come before the work is planned, and be followed by copy_inputs() before the host's bytes
  /// can change.
  Position add_kernels(const Work& work, const std::string& name);
  void copy_inputs();
  [[nodiscard]] bool has_inputs_to_copy() const { return !to_copy_.empty(); }

  /// The host takes its turn with the buffers of `work`.
  Position add_host_turn(const Work& work);

  /// A closed buffer is no longer wanted, other than as an input of what is.
  void forget(const Storage& storage);

  /// The ghost of one of the program's buffers, or null if no kernel has used it.
  [[nodiscard]] std::shared_ptr<Storage> ghost_of(const Storage& storage) const;

  /// Null if it has been dropped.
  [[nodiscard]] Record* find(Position position);

  // Checkpoints.

  /// What kernels have written of the program's buffers, and no checkpoint has.
  [[nodiscard]] std::vector<Extent> unsaved() const;
  [[nodiscard]] bool may_have_unsaved() const { return last_kernels_ > last_checkpoint_; }
  Position next_position() { return ++last_; }
  /// The host has these bytes of the program's, so they need no lineage.
  void leave_to_host(const Extent& extent);
  /// Adds what bytes of ghosts were at `position`, which cuts their lineage there.
  void add_values(Position position, std::span<const Value> values);
  void end_checkpoint(Position position) { last_checkpoint_ = position; }

  // Its size.

  [[nodiscard]] std::uint64_t record_bytes() const { return record_bytes_; }
  [[nodiscard]] std::uint64_t image_bytes() const { return image_bytes_; }
  [[nodiscard]] bool has_room_for(std::uint64_t bytes) const {
    return image_bytes_ + bytes <= memory_;
  }
  /// The bytes of open buffers that it covered when it was last pruned.
  [[nodiscard]] std::uint64_t covered_bytes() const { return covered_bytes_; }
  /// Whether it has grown so much that pruning costs O(1) for each entry.
  [[nodiscard]] bool wants_pruning() const;
  /// Drops what leads neither to a buffer's present value nor to the work at `unfinished`.
  void prune(const std::set<Position>& unfinished);
  /// Drops everything. What only devices hold cannot be made again until a checkpoint has it.
  void clear();

  // Recovery.

  /// Gives the runs of an extent of the program's buffers that sound devices hold.
  using FindSurvivors = std::function<std::vector<Interval>(const Extent&)>;
  using UnfinishedParts = std::map<Position, std::set<std::size_t>>;

  /// How to make `needed`, which is of ghosts, and to run `unfinished` on the way. The recipe lasts
  /// until entries are added or dropped.
  [[nodiscard]] Recipe trace(ByteSet needed, const UnfinishedParts& unfinished,
                             const FindSurvivors& find_survivors);

 private:
  enum class State : std::uint8_t {
    at_host,  ///< The journal does not have the value, and the host does.
    blank,    ///< Nor this one, which is zeros.
    copied,   ///< Was `at_host`, and is in an entry.
    zeroed,   ///< Was `blank`, and is in an entry.
    unsaved,  ///< Follows from entries, if from anything.
    saved,    ///< Was `unsaved`, and is in an entry.
  };
  struct Cell {
    bool operator==(const Cell&) const = default;

    State state = State::at_host;
    Position since = 0;
  };
  struct Track {
    std::shared_ptr<Storage> storage;
    std::shared_ptr<Storage> ghost;
    IntervalMap<Cell> cells;
  };
  struct Entry {
    Position position;
    std::variant<Value, Record> content;
  };

  Track& track_of(const std::shared_ptr<Storage>& storage);
  void cover(Track& track, Interval bytes, Position position);
  void set(Track& track, Interval bytes, Cell cell);
  ByteSet present_values(const std::set<Position>& unfinished);
  void weigh();
  [[nodiscard]] std::multimap<Position, Value, std::greater<>> survivors(
      const FindSurvivors& find_survivors) const;

  const std::uint64_t memory_;
  std::unordered_map<const Storage*, Track> tracks_;
  std::deque<Entry> entries_;   // by position
  std::vector<Value> to_copy_;  // of the program's buffers
  Position last_ = 0;
  Position last_kernels_ = 0;
  Position last_checkpoint_ = 0;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t image_bytes_ = 0;
  std::uint64_t covered_bytes_ = 0;
  std::uint64_t cells_changed_ = 0;
  std::uint64_t pruned_record_bytes_ = 0;
  std::uint64_t pruned_image_bytes_ = 0;
  std::uint64_t pruned_cells_ = 0;
};

}  // namespace MGL::detail
