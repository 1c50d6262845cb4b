// A program binary is the driver's own, so that a program's cache of them also works without VCL.
// Version 1 of the format put it in a container, with kernel facts. Users have kept those:
//
//   8 bytes "VCLBIN\r\n", then 64-bit numbers in the machine's order: the version, the sizes of the
//   facts and of the driver's binary, and the FNV-1a hash of those two, which follow.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vcl-wire/protocol/facts.hpp"

namespace vcl::icd {

struct Binary {
  std::string native;
  std::vector<KernelFacts> kernels;
};

/// Bytes that are no container are taken for a driver's own binary. A container that is damaged,
/// or of a later version, throws CL_INVALID_BINARY.
Binary unwrap_binary(std::string_view bytes);

}  // namespace vcl::icd
