#pragma once

#include "vcl-icd/objects/context.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::migration {

/// A node that the context was using has been lost during a move, which is therefore off. It is no
/// std::exception, so that nothing takes it for the new device's fault.
struct Overtaken {};

/// Gives one of a context's bindings other members, while the program runs. It builds the programs
/// on those that are new, and moves the data off those that go, unless they are lost.
///
/// It blocks. If it throws ClError, nothing has changed, and the cause completes the sentence "the
/// new device ...". It may also throw Overtaken.
void relocate(icd::Context& context, icd::Binding& binding,
              const std::vector<icd::Member>& successors);

}  // namespace vcl::migration
