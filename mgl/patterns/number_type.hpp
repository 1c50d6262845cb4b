// Numbers whose type is known only from a kernel's source.
#pragma once

#include <mgl/sweep.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mgl/patterns/outline.hpp"

namespace MGL::patterns {

/// The types of the given parameters of `kernel`, or of what they point to. A device is asked about
/// those that are typedefs or macros. Throws ERROR_ARGUMENT for one that is no plain number.
std::vector<detail::Type> number_types_of(const SweepKernel& kernel,
                                          std::span<const Declaration> parameters);

/// The bytes of `value` as that type, or nothing if it is out of range or, for an integer, not
/// whole.
std::optional<std::string> encode(long double value, detail::Type type);

Sweep::Number decode(const void* bytes, detail::Type type);

}  // namespace MGL::patterns
