// What a device advertises: of its driver's features, only those that the platform forwards.
#pragma once

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::icd {

/// A driver's facts, as a program is to see them.
DeviceFacts forwarded_part(DeviceFacts facts);

}  // namespace vcl::icd
