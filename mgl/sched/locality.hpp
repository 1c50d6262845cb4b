// Where the data of a task lies, and so what it would take to run the task somewhere.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <span>

#include "mgl/core/work.hpp"
#include "mgl/sched/links.hpp"

namespace MGL::detail {

/// What must travel before a part can run on some device.
struct TransferCost {
  double inputs = 0;  ///< The bytes that it only reads, and that other devices have lately written.
  double bytes = 0;
  double seconds = 0;
  /// The seconds that placement counts. A move between devices has a penalty factor, since queue
  /// times are only estimates. The cost is divided by the data's number of uses so far, since it
  /// will probably have as many more.
  double weighed = 0;
};

/// The data that one part needs, looked up once for all devices. It lasts until the planner's next
/// request.
class Locality {
 public:
  Locality(const Work& work, std::size_t part);

  /// `device` may be `on_host`.
  [[nodiscard]] TransferCost cost_on(DeviceIndex device, bool idle, const Links& links) const;
  /// Of all its arguments.
  [[nodiscard]] double bytes() const { return bytes_; }

 private:
  struct Piece {
    double bytes;
    const dataflow::Replicas* replicas;
    bool written;
  };

  boost::container::small_vector<Piece, 8> pieces_;
  double bytes_ = 0;
};

/// The data of a scattered task, in bytes.
struct DataVolume {
  double scattered = 0;  ///< Divided among the parts, and on its way from the host or back to it.
  double resident = 0;   ///< Divided among the parts, and only on the devices.
  double broadcast = 0;  ///< That every part needs, and that some of `devices` lack.
  double exchanged = 0;  ///< The halo of one part, for each step.
  double exchanges = 0;  ///< For each step: 1, or less if a halo lasts several.
};

/// `again` says that the task has run before. If the host has bytes of the `written` buffers, the
/// program has fetched them, and is assumed to do so after every time step.
DataVolume volume_of(const Work& work, const DeviceList& devices, bool again,
                     std::span<const Storage* const> written);

}  // namespace MGL::detail
