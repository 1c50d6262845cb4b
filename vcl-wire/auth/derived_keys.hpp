#pragma once

#include <string_view>

#include "vcl-wire/config/key.hpp"
#include "vcl-wire/protocol/ids.hpp"

namespace vcl {

/// A key for one purpose, from which `key` cannot be recovered.
Key derive_key(const Key& key, std::string_view purpose);

inline Key peer_key(const Key& session_key) { return derive_key(session_key, "peer"); }

/// Hides the peer key of `site` from whoever lacks `session_key`, since transport tcp does not.
/// Doing it again brings the key back.
Key masked(const Key& key, const Key& session_key, SiteId site);

}  // namespace vcl
