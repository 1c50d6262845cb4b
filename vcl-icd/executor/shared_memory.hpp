#pragma once

#include <map>
#include <set>

#include "vcl-icd/executor/executor.hpp"

namespace vcl::icd {

/// The program's memory behind a CL_MEM_USE_HOST_PTR object, where a device's own driver would use
/// it in place. Programs on such drivers edit it between launches, and read it after a wait, with
/// no map.
///
/// The store's host copy is a private twin of it. Where the two differ, the program has made an
/// edit; where a device's bytes differ from the twin, a kernel has. Only such blocks travel.
class SharedMemory {
 public:
  SharedMemory(Store& store, std::byte* program_memory);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  /// Makes the edits within `box` that the program made before `moment` the newest bytes. Returns
  /// null once that is planned, and otherwise a step after which to call it again.
  StepRef take_edits(const Box& box, std::uint64_t moment);
  /// Takes all of the box for an edit.
  StepRef take(const Box& box) { return take(box, memory_); }

  /// A command of `queue`, on `device`, has written there or may have.
  void note_write(QueueId queue, const PhysicalDevice& device, const Box& box);
  /// These bring such writes to the program's memory, and return a step that ends when they have.
  StepRef write_back(QueueId queue);
  StepRef write_back_all();
  /// As `write_back`, but it begins only when the program pauses or waits, so that a burst of
  /// commands needs just one.
  StepRef write_back_soon(QueueId queue);
  /// Begins all those. Work on the host must not wait for one that has not begun, since that one
  /// may come to wait for the same memory.
  static void begin_write_backs();
  /// Forgets the writes that were noted, for one who will bring all of it back.
  void forget_writes() { written_.clear(); }
  /// As `write_back_all`, for any shared memory that meets these addresses. Null if there is
  /// nothing to wait for.
  static StepRef write_back_around(const void* base, const Box& box);

  /// Where `step` is to put a device's bytes: they are merged with the program's edits.
  std::shared_ptr<Region> claim(const Box& box, HostStep& step);

 private:
  struct Scan {
    std::uint64_t moment = 0;
    StepRef step;
    std::shared_ptr<std::vector<Box>> edits;  // once that has ended
  };
  struct Written {
    const PhysicalDevice* device;
    std::set<Box> boxes;
    std::vector<StepRef> returning;
  };

  [[nodiscard]] Box tracked(const Box& box) const;
  Scan scan(const Box& box);
  StepRef take(const Box& box, const std::byte* from);

  Store& store_;
  std::byte* const memory_;
  std::map<Box, Scan> scans_;
  std::map<QueueId, Written> written_;
};

}  // namespace vcl::icd
