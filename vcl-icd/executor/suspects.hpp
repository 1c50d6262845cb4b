// Kernels that were given a CL_MEM_READ_ONLY buffer through a pointer that they can write through.
//
// Public programs do write such buffers, and drivers let them. But most are true inputs, which must
// stay on every node that has them. So the directory takes these launches for readers. Before bytes
// are used at another place after one, its copy is compared with another by their digests, and if
// they differ it becomes the only one.
#pragma once

#include <deque>
#include <map>

#include "dataflow/allocation.hpp"
#include "vcl-icd/session/step.hpp"

namespace vcl::icd {

class Store;

enum class Suspicion : std::uint8_t {
  none,
  faint,   ///< the pointer is to const, so only the host's reads and maps check
  strong,  ///< it is not
};

class Suspects {
 public:
  /// The launches whose writes a command would have to see.
  struct Concern {
    Range range;
    const dataflow::Device* device;  ///< of the command's queue
    std::uint64_t horizon = 0;       ///< see Submission::Position
    /// The memory in which the command uses the bytes. What was written there needs no check.
    dataflow::AllocationId used_in = dataflow::AllocationId::host;
    Suspicion least = Suspicion::strong;
  };

  /// A strong suspicion is also noted in `memory.unverified`.
  void add(dataflow::Allocation& memory, Range range, Suspicion suspicion, const StepRef& launch,
           std::uint64_t moment);
  void forget(dataflow::AllocationId allocation);
  [[nodiscard]] bool empty() const { return groups_.empty(); }

  /// Whether a check is due.
  [[nodiscard]] bool touch(const Concern& concern) const;
  /// Starts it, and returns a step that ends when the directory has the result.
  static StepRef check(Store& store, const Concern& concern);

 private:
  struct Launch {
    StepRef step;
    std::uint64_t moment;
  };
  /// The launches of one lane that have not been checked, oldest first.
  struct Group {
    Range range;
    std::deque<Launch> launches;
  };
  struct Key {
    dataflow::AllocationId allocation;
    const dataflow::Device* device;
    Lane lane;
    Suspicion suspicion;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  class Check;

  static bool is_before(const Key& key, const Launch& launch, const Concern& concern);
  static bool touches(const Key& key, const Group& group, const Concern& concern);

  void clear(const Key& key, const std::vector<std::uint64_t>& moments);

  std::map<Key, Group> groups_;
};

}  // namespace vcl::icd
