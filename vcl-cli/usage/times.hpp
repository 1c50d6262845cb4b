#pragma once

#include <string>
#include <string_view>

#include "vcl-wire/protocol/session_record.hpp"

namespace vcl::cli {

/// Reads `--since`: a date, perhaps with a time and a zone, as in "2027-01-31 14:00"; "today" or
/// "yesterday"; or a time before `now`, as in "7d". With no zone it is local. Throws ConfigError.
WallTime read_since(std::string_view typed, WallTime now);

/// As in "2027-01-31T13:00:00Z".
std::string in_utc(WallTime time);
/// As in "2027-01-31 14:00:00".
std::string in_local_time(WallTime time);

}  // namespace vcl::cli
