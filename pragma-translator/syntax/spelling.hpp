#pragma once

#include <span>
#include <string>
#include <string_view>

namespace mglc {

/// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing when none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

/// "'a', 'b' or 'c'"
std::string alternatives(std::span<const std::string_view> words);

}  // namespace mglc
