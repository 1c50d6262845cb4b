#pragma once

#include <mgl/buffer.hpp>

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dataflow/buffer.hpp"
#include "mgl/core/fingerprints.hpp"

namespace MGL::detail {

using dataflow::Box;
using dataflow::Extent;
using dataflow::Range;

struct Job;
struct Balance;

/// What all handles and slices of a buffer share. Tasks keep it alive after the last handle.
class Storage final : public dataflow::Buffer {
 public:
  /// Wraps `data`, or has zeros of its own if that is null.
  Storage(void* data, std::size_t size, BufferType type = MEMORY);

  /// Every Buffer that the planner and the journal know is a Storage.
  static Storage& of(dataflow::Buffer& buffer) { return static_cast<Storage&>(buffer); }

  /// Makes the object that represents it in the journal. That has its name, but no memory.
  std::shared_ptr<Storage> make_placeholder();
  /// A *snapshot*: zeros of its own for only `bytes` of some buffer, at their offsets in that
  /// buffer.
  static std::shared_ptr<Storage> snapshot(Range bytes);
  /// The same with its memory reserved, to be filled. Null if the host has no room.
  static std::shared_ptr<Storage> try_snapshot(Range bytes);

  [[nodiscard]] BufferType type() const { return type_; }
  [[nodiscard]] bool wraps() const { return wrapped_ != nullptr; }

  /// The copy on the host. Memory of its own is reserved at the first call, which may throw Error.
  [[nodiscard]] std::byte* host_memory() override;

  void set_name(std::string name);
  [[nodiscard]] std::string name() const;
  /// "buffer 'name'", or "a buffer of N bytes".
  [[nodiscard]] std::string describe() const;

  std::atomic<Access> access = INOUT;
  bool read_only = false;            ///< Set before the storage is shared.
  std::atomic<bool> closed = false;  ///< The last handle has gone.

  // Guarded by the scheduler's mutex, as the base's directory and allocations are.
  dataflow::History<Job> history;
  std::size_t uses = 0;              ///< By unfinished jobs.
  bool is_planned = false;           ///< The planner has it on its list.
  std::shared_ptr<Balance> balance;  ///< How its last scattered task was divided among devices.
  /// By byte: the slice that a task has last had it in, or an empty range once two have overlapped.
  dataflow::RangeMap<std::optional<Range>> slices;

  /// See Attachment.
  struct Home {
    std::uint32_t device = 0;
    unsigned runs = 0;
    unsigned moves = 0;
    unsigned regrets =
        0;  ///< The latest runs in a row that another device would have ended sooner.
  };
  std::map<std::uint64_t, Home> homes;  ///< By where an output starts.

  /// What WrappedMemory knows of it.
  struct Watch {
    explicit Watch(const void* memory) : prints(memory) {}

    Fingerprints prints;  ///< Of blocks of that memory which MGL has not written since.
    dataflow::RangeMap<std::uint64_t> compared_at;  ///< By the count of the program's waits.
    std::vector<Storage*> aliases;                  ///< Other buffers over some of its memory.
    bool was_written = false;
  };
  std::unique_ptr<Watch> watch;  ///< Null unless it wraps memory, is open, and is not trusted.

 private:
  std::byte* wrapped_;
  std::size_t first_ = 0;  // of a snapshot
  BufferType type_;

  mutable std::mutex mutex_;
  std::shared_ptr<std::byte> owned_;
  std::string name_;
  std::weak_ptr<Storage> placeholder_;
};

}  // namespace MGL::detail
