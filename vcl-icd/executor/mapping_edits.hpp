#pragma once

#include "vcl-icd/executor/blocks.hpp"
#include "vcl-icd/executor/store.hpp"

namespace vcl::icd {

/// Finds what a program changes through one mapping, by digests of the host's copy at the map and
/// at the unmap. The devices' copies of all the rest stay valid.
class MappingEdits {
 public:
  /// Call it once the map's bytes have been planned to come. Returns a step that must end before
  /// the program gets them, or null if a comparison would not pay.
  StepRef begin(Store& store, const Box& box);

  /// Call it at the unmap. Returns a step after which to call it again, or null once it has made
  /// the host's copy of the changed bytes the only one.
  StepRef claim(Store& store, const Box& box);

  std::shared_ptr<const Store::Loan> loan;  ///< From when the map is planned until the unmap is.

 private:
  Digesting before_;
  Digesting after_;
  std::uint64_t uploads_ = 0;  // the store's, at the map
};

}  // namespace vcl::icd
