// The memory that a windowed argument gets on a device.
#pragma once

#include "mgl/core/work.hpp"

namespace MGL::detail {

/// The least window for `hull`, which counts from the start of the argument.
Range least_window(const Use& use, Range hull);

/// The largest suitable one that the device has; or else a new one, a little wider than is needed.
/// So kernels with different halos, and slices that overlap, come to share one.
Range window_on(const dataflow::Device& device, const Use& use, Range hull);

/// A touch of a windowed argument, as the bytes of its buffer that lie in `window`.
inline dataflow::Piece piece_in(Range window, const Use& use, const Box& touched) {
  return {touched.moved(use.bytes.begin), {.shift = 0 - window.begin}};
}

}  // namespace MGL::detail
