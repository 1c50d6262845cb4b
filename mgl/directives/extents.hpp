// How much memory a kernel uses through an argument, even if that is a bare pointer.
#pragma once

#include <optional>

#include "mgl/analysis/inspection.hpp"
#include "mgl/directives/bounds.hpp"

namespace MGL::directives {

/// Where a bare pointer points, to be inspected as a buffer longer than any memory.
Bytes open_ended(const Section& section, std::size_t element_size);

/// What a kernel does through two arguments that are one buffer.
MGL::detail::Reach joined(const MGL::detail::Reach& a, const MGL::detail::Reach& b);

/// The bytes that the kernel reaches from a bare pointer. None if they may not all be the
/// program's: a range that was widened for safety can pass the end of an allocation. Up to
/// `assumed` bytes are taken on trust, and so are all if the kernel has plain indices, as an
/// Operand may.
std::optional<Bytes> reached_bytes(const Section& section, const MGL::detail::Reach& reach,
                                   std::size_t assumed, bool has_plain_indices = false);

/// The part of a buffer that the kernel may reach. All of it if the kernel surely passes an end,
/// so that MGL's error has the buffer's real size.
Bytes reached_within(Bytes buffer, const MGL::detail::Reach& reach);

/// Widens `bytes` to the elements that they are members of, in an array that has one at `origin`.
Bytes whole_elements(Bytes bytes, std::size_t origin, std::size_t element_size);

}  // namespace MGL::directives
