#pragma once

#include "vcl-icd/objects/context.hpp"

namespace vcl::migration {

/// Has a new context follow its nodes from now on, as the settings say: it moves off one that asks
/// for that, and under `survive` recovers from the loss of one. A thread does that for all
/// contexts, and starts when it is first needed.
void supervise(icd::Context& context);

}  // namespace vcl::migration
