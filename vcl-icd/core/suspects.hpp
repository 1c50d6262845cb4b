// Kernels that were given a CL_MEM_READ_ONLY buffer through a pointer that they can write through.
//
// Public programs do write such buffers, and drivers let them. But most are true inputs, which must
// stay on every node that has them. So the directory takes these launches for readers. Before bytes
// are used at another place after one, its copy is compared with another by their digests, and if
// they differ it becomes the only one.
#pragma once

#include <deque>
#include <map>

#include "vcl-icd/link/step.hpp"
#include "vcl-icd/plan/directory.hpp"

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
    plan::Range range;
    plan::Place place;          ///< of the command's queue
    std::uint64_t horizon = 0;  ///< see Planner::Position
    /// Whether those at `place` count too, since the bytes are to leave it.
    bool leaves = false;
    Suspicion least = Suspicion::strong;
  };

  void add(plan::Place place, plan::Range range, Suspicion suspicion, const StepRef& launch,
           std::uint64_t moment);
  void forget(plan::Place place);
  /// The hull of what is strongly suspected there.
  [[nodiscard]] std::optional<plan::Range> strong_at(plan::Place place) const;

  /// Whether a check is due.
  [[nodiscard]] bool touch(const Concern& concern) const;
  /// Starts it, and returns a step that ends when the directory has the result.
  static StepRef check(const std::shared_ptr<Store>& store, const Concern& concern);

 private:
  struct Launch {
    StepRef step;
    std::uint64_t moment;
  };
  /// The launches of one lane that have not been checked, oldest first.
  struct Group {
    plan::Range range;
    std::deque<Launch> launches;
  };
  struct Key {
    plan::Place place;
    QueueId lane;
    Suspicion suspicion;

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  class Check;

  static bool is_before(const Key& key, const Launch& launch, const Concern& concern);
  static bool touches(const Key& key, const Group& group, const Concern& concern);

  std::map<Key, Group> groups_;
};

}  // namespace vcl::icd
