#pragma once

#include "tests/icd/rig.hpp"

namespace vcl::test {

using testing::Each;
using testing::ElementsAre;
using testing::Not;
using Words = std::vector<cl_uint>;

inline constexpr const char* parity_kernels = R"(
    kernel void add(global uint* p, uint n) { p[get_global_id(0)] += n; }
    kernel void add_by_cast(global const uint* p, uint n) { ((global uint*)p)[get_global_id(0)] += n; }
    kernel void pick(global uint* in, uint at, global uint* out) { *out = in[at]; }
    )";

/// A Rig with the kernels above.
struct ParityRig : Rig {
  using Rig::Rig;

  template <class... Arguments>
  Event run(std::size_t queue, const char* name, std::size_t items,
            const std::vector<cl_event>& after, const Arguments&... arguments) {
    const Kernel kernel = make_kernel(own_program, name);
    set_args(kernel, arguments...);
    return launch(queues[queue], kernel, {items}, after);
  }

  /// A word of the buffer, as a kernel of that queue sees it.
  cl_uint seen_by(std::size_t queue, const Memory& buffer, cl_uint at,
                  const std::vector<cl_event>& after = {}) {
    const Memory out = make_buffer(context, sizeof(cl_uint));
    run(queue, "pick", 1, after, buffer, at, out);
    return first_word(queue, out);
  }

  Program own_program = build_program(context, parity_kernels);
};

/// A Cluster's own environment sets the order.
inline const Environment default_order{{"VCL_DEVICE_ORDER", std::nullopt}};

}  // namespace vcl::test
