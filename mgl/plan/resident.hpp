// The planner's records of one buffer and of its copies.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>

#include "mgl/core/work.hpp"
#include "mgl/plan/directory.hpp"
#include "mgl/plan/operation.hpp"
#include "mgl/plan/timeline.hpp"

namespace MGL::detail {

struct Resident;

/// Memory on a device that holds one layout of one buffer.
struct Allocation {
  AllocationId id{};
  DeviceIndex device = 0;
  Resident* buffer = nullptr;
  const Layout* layout = nullptr;
  Hazards hazards;
  std::uint64_t last_round = 0;  ///< See Residency::begin_round.
  std::uint64_t launches = 0;    ///< That have used it since bytes last came to it.
  std::list<Allocation*>::iterator age;
};

/// A buffer that the devices know of.
struct Resident {
  std::shared_ptr<Storage> storage;
  Directory directory;
  Hazards host_hazards;
  std::map<DeviceIndex, std::map<Layout, Allocation>> allocations;
};

// Below, a null `copy` is the host's.

/// Calls `visit(box, holder)` for the places where `copy` keeps `segment`.
template <class Visit>
void for_each_place(const Resident& buffer, const Segment& segment, Allocation* copy,
                    const Visit& visit) {
  for (const Piece& piece : pieces_of(segment, buffer.directory.pitch())) {
    visit(piece.box, Holder{copy, copy != nullptr ? piece.view : View{}});
  }
}

/// `copy` has written `segment`.
inline void claim(Resident& buffer, const Segment& segment, Allocation* copy) {
  for_each_place(buffer, segment, copy, [&](const Box& box, const Holder& holder) {
    buffer.directory.claim(box, holder);
  });
}

/// `copy` has the current value of `segment`, as others may.
inline void hold(Resident& buffer, const Segment& segment, Allocation* copy) {
  for_each_place(buffer, segment, copy,
                 [&](const Box& box, const Holder& holder) { buffer.directory.add(box, holder); });
}

/// `copy` no longer has the current value of `segment`.
inline void drop(Resident& buffer, const Segment& segment, Allocation* copy) {
  for_each_place(buffer, segment, copy,
                 [&](const Box& box, const Holder&) { buffer.directory.remove(box, copy); });
}

}  // namespace MGL::detail
