#pragma once

#include <optional>

#include "dataflow/box.hpp"

namespace vcl::icd {

class Executor;  // NOLINT(*-virtual-class-destructor): it is final
class PhysicalDevice;
class Store;

/// Has short reads of one store go by way of the host's copy, with the bytes around them, so that
/// further reads cost no round trip until a device writes. It stops while that gains nothing, as
/// for a flag that is read once after each kernel.
class ReadAhead {
 public:
  /// How many reads in a row have found nothing that an earlier one could have brought.
  struct Misses {
    unsigned count = 0;
  };

  /// Call it before a read of `box`, which is of an object that spans `object`. `of_queue` counts
  /// over all stores, for programs that make a new buffer for each result.
  void fetch(Executor& executor, Store& store, const dataflow::Box& box, dataflow::Range object,
             const PhysicalDevice& near, Misses& of_queue);

  void note_write() { latest_ = {}; }

 private:
  dataflow::Range latest_;  // what the last read has brought, or could have
  Misses misses_;
};

}  // namespace vcl::icd
