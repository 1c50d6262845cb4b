// A session as one line of the usage record. docs/usage.md lists the members.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "vcl-wire/protocol/session_record.hpp"

namespace vcl::daemon {

/// ASCII, with its newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_json_line(const SessionRecord& session);

/// Nothing if the line is damaged. It passes over members that it does not know.
std::optional<SessionRecord> from_json_line(std::string_view line);

}  // namespace vcl::daemon
