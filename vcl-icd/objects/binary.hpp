// A program binary is the driver's own, so that a program's cache of them also works without VCL.
// The merged device needs more, and so it gives a container. Users also have those of version 1.
//
//   8 bytes "VCLBIN\r\n", then 64-bit numbers in the machine's order: the version, the sizes of the
//   facts and of the contents, and the FNV-1a hash of those two, which follow.
//
// In version 1 the contents are the driver's binary. In version 2 they are texts, each after its
// size: that binary, the model that it is for, the source, its options, and then the name and the
// text of each header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vcl-wire/protocol/messages.hpp"

namespace vcl::icd {

struct Binary {
  std::string native;
  std::vector<KernelFacts> kernels;
  std::string model;            ///< These two only from version 2.
  std::optional<Build> source;  ///< What `native` was built from.
};

/// Bytes that are no container are taken for a driver's own binary. A container that is damaged,
/// or of a later version, throws CL_INVALID_BINARY.
Binary unwrap_binary(std::string_view bytes);

/// It must have a source.
std::string wrap_binary(const Binary& binary);

}  // namespace vcl::icd
