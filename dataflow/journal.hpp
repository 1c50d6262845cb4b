#pragma once

#include <boost/container/deque.hpp>
#include <set>
#include <variant>

#include "dataflow/lineage.hpp"

namespace dataflow {

/// A place in the order in which work was planned. Any serial run in that order is a right one.
using Position = std::uint64_t;

/// What some bytes were at some point.
struct Value {
  enum class Kind : std::uint8_t {
    snapshot,
    zeros,
    missing,   ///< No copy was kept.
    survivor,  ///< They have not changed since, and a device still has them.
  };

  Extent where;
  Kind kind = Kind::missing;
  std::shared_ptr<Buffer> source;  ///< The snapshot, or the program's buffer that has the survivor.
};

/// Some parts of a recorded command, which are to run again.
struct Redo {
  Position position;
  Record* record;
  std::vector<std::size_t> parts;  ///< See PartList.
};

/// What it takes to make some bytes again, in order.
using Recipe = std::vector<std::variant<Value, Redo>>;

/// Remembers how to make again every byte that only devices hold: the commands since the last
/// checkpoint, and a *snapshot* of each input that came from the host. That is taken at once, since
/// a program may change its memory as soon as a command is over. So what the host did is never done
/// twice.
///
/// Within the journal a buffer is named by a *placeholder*, which has no memory, so that the real
/// one can end when the program is done with it.
class Journal {
 public:
  struct Setup {
    std::uint64_t memory;  ///< The most that its snapshots may take.
    std::function<std::shared_ptr<Buffer>(Buffer& real)> make_placeholder;
    /// A buffer with host memory for those bytes, or null if the host has no room.
    std::function<std::shared_ptr<Buffer>(Range bytes)> try_snapshot;
  };

  explicit Journal(Setup setup) : setup_(std::move(setup)) {}

  /// Must come before the command is planned, and be followed by copy_inputs() before the host's
  /// bytes can change.
  Position add(std::unique_ptr<Record> record);
  void copy_inputs();
  [[nodiscard]] bool has_inputs_to_copy() const { return !to_copy_.empty(); }

  /// Takes note of a buffer as it is now. That is otherwise done at its first command.
  void track(Buffer& buffer) { track_of(buffer); }

  /// Bytes of one of the program's buffers have been replaced by those of `snapshot`.
  Position add_input(const Extent& extent, std::shared_ptr<Buffer> snapshot);

  /// The host is to write these bytes, at a position from next_position().
  void add_host_write(const Buffer& buffer, Range bytes, Position position);

  /// A closed buffer is no longer wanted, other than as an input of what is.
  void forget(const Buffer& buffer);

  /// The placeholder of one of the program's buffers, or null if no kernel has used it.
  [[nodiscard]] std::shared_ptr<Buffer> placeholder_of(const Buffer& buffer) const;

  /// The runs of one of the program's buffers that a command or an input has covered.
  [[nodiscard]] std::vector<Range> written(const Buffer& buffer) const;

  /// Null if it has been dropped.
  [[nodiscard]] Record* find(Position position);

  // Checkpoints.

  /// What kernels have written of the program's buffers, and no checkpoint has.
  [[nodiscard]] std::vector<Extent> unsaved() const;
  /// The runs of one extent that are among those.
  [[nodiscard]] std::vector<Range> unsaved(const Buffer& buffer, Range bytes) const;
  [[nodiscard]] bool may_have_unsaved() const { return last_record_ > last_checkpoint_; }
  Position next_position() { return ++last_; }
  /// The host has these bytes of the program's, so they need no lineage.
  void leave_to_host(const Extent& extent);
  /// Adds what bytes of placeholders were at `position`, which cuts their lineage there.
  void add_values(Position position, std::span<const Value> values);
  void end_checkpoint(Position position) { last_checkpoint_ = position; }

  // Its size.

  [[nodiscard]] std::uint64_t record_bytes() const { return record_bytes_; }
  [[nodiscard]] std::uint64_t snapshot_bytes() const { return snapshot_bytes_; }
  [[nodiscard]] bool has_room_for(std::uint64_t bytes) const {
    return snapshot_bytes_ + bytes <= setup_.memory;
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
  using FindSurvivors = std::function<std::vector<Range>(const Extent&)>;
  using UnfinishedParts = std::map<Position, std::set<std::size_t>>;

  /// How to make `needed`, which is of placeholders, and to run `unfinished` on the way. The recipe
  /// lasts until entries are added or dropped.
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
    std::shared_ptr<Buffer> buffer;
    std::shared_ptr<Buffer> placeholder;
    RangeMap<Cell> cells;
  };
  struct Entry {
    Position position;
    std::variant<Value, std::unique_ptr<Record>> content;
  };

  Track& track_of(Buffer& buffer);
  [[nodiscard]] std::vector<Range> runs_where(const Buffer& buffer, Range bytes,
                                              bool (*is_wanted)(State)) const;
  void cover(Track& track, Range bytes, Position position);
  void set(Track& track, Range bytes, Cell cell);
  ByteSet present_values(const std::set<Position>& unfinished);
  void weigh(const Entry& entry);
  [[nodiscard]] std::multimap<Position, Value, std::greater<>> survivors(
      const FindSurvivors& find_survivors) const;

  const Setup setup_;
  std::unordered_map<const Buffer*, Track> tracks_;
  std::unordered_map<const Buffer*, Track*> by_placeholder_;
  Track* latest_track_ = nullptr;
  // By position. Small blocks would lie among short-lived objects, and scatter those over the heap.
  using LargeBlocks = boost::container::deque_options_t<boost::container::block_size<512>>;
  boost::container::deque<Entry, void, LargeBlocks> entries_;
  std::vector<Value> to_copy_;  // of the program's buffers
  Position last_ = 0;
  Position last_record_ = 0;
  Position last_checkpoint_ = 0;
  std::uint64_t record_bytes_ = 0;
  std::uint64_t snapshot_bytes_ = 0;
  std::uint64_t covered_bytes_ = 0;
  std::uint64_t cells_changed_ = 0;
  std::uint64_t pruned_record_bytes_ = 0;
  std::uint64_t pruned_snapshot_bytes_ = 0;
  std::uint64_t pruned_cells_ = 0;
};

}  // namespace dataflow
