// A box's stream in blocks of `digest_block` bytes, by which copies are compared.
#pragma once

#include "vcl-icd/session/step.hpp"
#include "vcl-wire/flow/digests.hpp"

namespace vcl::icd {

struct Digesting {
  StepRef step;
  std::shared_ptr<const Digests> digests;  ///< Once that has ended well.
};

/// The parts of `box` whose blocks pass `test(block's number)`.
std::vector<Box> blocks_where(const Box& box, const std::function<bool(std::size_t)>& test);

/// Where two copies of `box` agree. Both must have ended; nowhere if one has failed.
std::vector<Box> equal_parts(const Box& box, const Digesting& first, const Digesting& second);

}  // namespace vcl::icd
