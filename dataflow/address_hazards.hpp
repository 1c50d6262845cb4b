#pragma once

#include <map>

#include "dataflow/hazards.hpp"

namespace dataflow {

/// Orders the operations on an address space, which holds matrices of many pitches. Unlike Hazards,
/// it never lets a hull stand in for a box, so boxes that interleave do not wait for each other.
/// Failure does not pass through it: the memory's owner may have put something else there.
class AddressHazards {
 public:
  /// These record an access, and return what it must follow.
  Dependencies read(const Box& box, const CompletionRef& reader);
  Dependencies write(const Box& box, const CompletionRef& writer);

  /// What a read of `box` would have to follow.
  [[nodiscard]] Dependencies writers(const Box& box) const { return find(box, false, nullptr); }

  /// Forgets the operations that have ended. Every access does so too.
  void trim();

 private:
  /// The accesses of one pitch.
  struct Grid : History<Completion> {
    using History::cells_;

    std::vector<CompletionRef> operations;  // it is dropped when all have ended
  };

  Dependencies find(const Box& box, bool with_readers, const Completion* self) const;
  Grid& enter(const Box& box, const CompletionRef& operation);

  std::map<std::uint64_t, Grid> grids_;
};

}  // namespace dataflow
