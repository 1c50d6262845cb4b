// From an address in a Domain to boxes of bytes.
#pragma once

#include "dataflow/box.hpp"
#include "kernel-analysis/ranges/domain.hpp"

namespace vcl::analysis {

struct Cover {
  std::vector<dataflow::Box> boxes;
  bool is_exact = false;  ///< They have no byte that is not accessed.
};

/// Covers the `size` bytes at each value of `address`, as far as they are within `limits`.
Cover cover(const Domain& domain, const Affine& address, std::uint64_t size,
            dataflow::Range limits);

}  // namespace vcl::analysis
