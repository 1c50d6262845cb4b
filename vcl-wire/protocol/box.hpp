#pragma once

#include "dataflow/box.hpp"

namespace vcl {

using dataflow::Box;

}  // namespace vcl
