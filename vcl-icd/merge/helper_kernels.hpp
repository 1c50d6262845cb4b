// The kernels that the merged device runs for itself.
#pragma once

#include <array>
#include <string>

#include "kernel-analysis/summary/summary.hpp"

namespace vcl::merge {

/// Each of its kernels brings one part's copy into the buffer. They take the buffer, the copy, the
/// old bytes, and a ulong4 with the first element's place in each of those and the count.
inline constexpr const char* reconciling_source = R"(
#define KERNEL(name, T, update)                                                          \
  kernel void name(global T* to, global const T* from, global const T* old, ulong4 at) { \
    const size_t i = get_global_id(0);                                                   \
    if (i >= at.w) return;                                                               \
    const T a = to[at.x + i], b = from[at.y + i];                                        \
    to[at.x + i] = update;                                                               \
  }
#define MERGE(size, T) KERNEL(merge_##size, T, b != old[at.z + i] ? b : a)
#define COMBINE(size, T)                                                \
  KERNEL(add_##size, u##T, a + b)                                       \
  KERNEL(umin_##size, u##T, min(a, b)) KERNEL(umax_##size, u##T, max(a, b)) \
  KERNEL(smin_##size, T, min(a, b)) KERNEL(smax_##size, T, max(a, b))   \
  KERNEL(and_##size, T, a & b) KERNEL(or_##size, T, a | b) KERNEL(xor_##size, T, a ^ b)
MERGE(1, uchar) MERGE(2, ushort) MERGE(4, uint) MERGE(8, ulong)
COMBINE(4, int) COMBINE(8, long)
)";

/// The start of the name of the kernel for an effect that changes bytes.
inline std::string operation_name(analysis::Effect effect) {
  constexpr std::array names{"",     "merge", "merge", "add", "umin", "umax",
                             "smin", "smax",  "and",   "or",  "xor"};
  return names.at(static_cast<std::size_t>(effect));
}

/// The bytes of the value that an atomic operation leaves unchanged.
inline std::string identity_of(analysis::Effect effect, std::size_t size) {
  using enum analysis::Effect;
  std::string bytes(size, effect == umin || effect == smin || effect == bit_and ? '\xff' : '\0');
  if (effect == smin || effect == smax) bytes.back() ^= '\x80';
  return bytes;
}

/// Arithmetic alone, to rank devices of different models before any of the program's kernels has
/// run.
inline constexpr const char* calibration_source = R"(
kernel void calibrate(global float* out) {
  float4 x = get_global_id(0);
  for (int i = 0; i < 256; ++i) x = mad(x, 0.999f, x.yzwx * 0.001f);
  if (x.x < 0) out[0] = x.y;
}
)";

}  // namespace vcl::merge
