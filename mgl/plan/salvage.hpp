#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "mgl/plan/residency.hpp"

namespace MGL::detail {

/// The planner's requests for getting data out of harm's way, and back. None of them touches the
/// program's memory, which the program may be using, other than as a full device does. Plans are as
/// for Planner.
class Salvage {
 public:
  /// Some bytes that a checkpoint does not fetch.
  struct Exception {
    enum class Kind : std::uint8_t {
      at_host,
      arriving,  ///< Only the host is to have them, and they are on their way.
      spare,
      lost,
    };

    Interval bytes;
    Kind kind;
    std::shared_ptr<Storage> spare;
  };

  explicit Salvage(Residency& residency) : residency_(residency) {}

  [[nodiscard]] std::vector<Exception> exceptions(const Extent& extent) const;
  /// The runs of `extent` that devices hold.
  [[nodiscard]] std::vector<Interval> on_devices(const Extent& extent) const;
  /// Copies what devices hold of `extent` to `image`: all of it, or all but its exceptions.
  const Plan& save(const Extent& extent, const std::shared_ptr<Storage>& image, bool all);

  [[nodiscard]] bool knows(const Storage& buffer) const {
    return residency_.find(buffer) != nullptr;
  }
  [[nodiscard]] bool holds_any(DeviceIndex device) const;
  /// Moves what only `device` has to those of `others` that have room, and the rest to the host.
  /// Then it holds nothing.
  const Plan& evacuate(DeviceIndex device, std::span<const DeviceIndex> others);

  /// Frees an allocation, if it is still there, without saving it.
  const Plan& discard(AllocationId allocation);
  /// Frees the copies of the scattered data of `work` that are not its parts' on `devices`, if that
  /// takes neither a transfer nor a wait.
  const Plan& shed(const Work& work, const DeviceList& devices);

  /// What is nowhere, and has not been given up.
  [[nodiscard]] std::vector<Extent> lost() const;
  /// From now on these bytes are what `image` has.
  void supply(const Extent& extent, const std::shared_ptr<Storage>& image);
  void give_up(const Extent& extent);

 private:
  [[nodiscard]] Resident* find(const Extent& extent) const;
  [[nodiscard]] bool is_left_to_host(const Resident& buffer, const Box& box,
                                     const Holding& holding) const;
  [[nodiscard]] bool has_arrived(const Resident& buffer, const Box& box) const;
  Allocation* make_refuge(const Allocation& leaving, std::span<const DeviceIndex> others);

  Residency& residency_;
};

}  // namespace MGL::detail
