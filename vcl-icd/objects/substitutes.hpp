// Which real devices could do the work of one that the program was shown.
#pragma once

#include "vcl-icd/objects/device.hpp"

namespace vcl::icd {

struct Substitutes {
  DeviceList devices;   ///< The best comes first.
  std::string refusal;  ///< Why some other device will not do, or that there is none.
};

/// Among the devices of nodes that answered their last call, whether the settings show them or not,
/// and that `is_eligible`. A device has at least the limits and features of `shown`, and no other
/// program has leased it.
Substitutes substitutes_for(const Device& shown, const std::function<bool(Device&)>& is_eligible);

/// Where a new context on `shown` is to start: there, unless its work has moved or would have to.
/// `is_unreachable` says that its node has just failed to open a session. May release the lock.
std::shared_ptr<Device> start_for(const std::shared_ptr<Device>& shown, bool is_unreachable);

}  // namespace vcl::icd
