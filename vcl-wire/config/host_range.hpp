// Slurm's notation for many hosts, as in "rack[1-2]-gpu[01-16,20]".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace vcl {

/// The words between commas, semicolons and white space, other than those inside brackets.
std::vector<std::string_view> host_words(std::string_view text);

/// Every name that `word` stands for, the last range varying fastest. Brackets around an IPv6
/// address are no range. Throws ConfigError, before it makes any, if there are more than `limit`.
std::vector<std::string> expand_ranges(std::string_view word, std::size_t limit);

}  // namespace vcl
