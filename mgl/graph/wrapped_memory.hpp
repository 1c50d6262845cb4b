#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// Keeps the devices' copies of the program's memory right, whatever the program does with it
/// between tasks. Guarded by the scheduler's mutex.
///
/// An *edit* is a change that the program has made after a wait, and not announced. It is found by
/// fingerprints, and counts for the bytes of which the host has a current copy. An *alias* is
/// another buffer over the same memory. Before a job, the aliases of its buffers hand their bytes
/// over to the host, from where it takes them.
class WrappedMemory {
 public:
  /// Fetches by the host that must go with a job.
  struct Upkeep {
    std::vector<Operand> edits;  ///< Before it, and with no regard to other jobs.
    std::vector<Use> handovers;  ///< To be over before it starts.
    std::vector<Use> outdated;   ///< After it, since it reads these and writes their aliases.
  };

  void add(Storage& storage);
  /// Does nothing if it has not been added.
  void remove(Storage& storage);
  void note_wait() { ++waits_; }

  /// The buffers of which devices have results that the program's memory lacks.
  [[nodiscard]] std::vector<std::shared_ptr<Storage>> behind_devices() const;

  /// For a job that is about to be linked. It fails one that writes a byte through two buffers.
  [[nodiscard]] Upkeep prepare_for(Job& job) const;
  static void note_write(const Use& use, bool on_devices);

  /// Before a job for the host is planned, and when its data has arrived.
  static void list_fetches(Job& job);
  void note_fetches(Job& job) const;

 private:
  void find_edits(const Use& use, const Job& job, Upkeep& upkeep) const;
  static void find_handovers(Job& job, const Use& use, Upkeep& upkeep);

  dataflow::RangeMap<std::vector<Storage*>> by_address_;
  std::set<Storage*> all_;
  std::uint64_t waits_ = 1;
};

}  // namespace MGL::detail
