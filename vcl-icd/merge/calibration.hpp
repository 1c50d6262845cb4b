#pragma once

#include "vcl-icd/objects/device.hpp"

namespace vcl::merge {

/// If the merged device's members are of several models, gives each its speed and puts the fastest
/// first. Only the first call does anything. A model that has not been seen in an earlier run is
/// timed, with the lock released.
void rank_members(icd::Device& merged);

}  // namespace vcl::merge
