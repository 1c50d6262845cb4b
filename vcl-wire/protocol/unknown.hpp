#pragma once

namespace vcl {

/// What a reader makes of an alternative that a later version has added to a variant. In a variant
/// that does not list it, such an alternative breaks the protocol.
struct Unknown {};

/// Why a node fails an action or a question that is Unknown to it.
inline constexpr const char* unknown_to_node = "its vcld is too old for this call; upgrade it";

}  // namespace vcl
