// A sweep's parameters, as they are typed.
#pragma once

#include <mgl/sweep.hpp>

#include <string>
#include <utility>

namespace app {

/// The two sides of NAME=TEXT. Throws std::invalid_argument with `expected`.
std::pair<std::string, std::string> parse_assignment(const std::string& text, const char* expected);

/// NAME=VALUES, where VALUES has, between commas, any of NUMBER, FIRST:LAST, FIRST:LAST:STEP,
/// lin:FIRST:LAST:COUNT and log:FIRST:LAST:COUNT. Throws std::invalid_argument with what it
/// expected, or MGL's error for a range that makes no sense.
MGL::Sweep::Axis parse_axis(const std::string& text);

}  // namespace app
