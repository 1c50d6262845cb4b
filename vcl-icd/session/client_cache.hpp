// What a client remembers from one run to the next, in the user's cache folder.
#pragma once

#include <algorithm>

#include "common/file_cache.hpp"
#include "common/files.hpp"
#include "vcl-wire/config/settings.hpp"

namespace vcl::icd {

inline FileCache client_cache(const char* name, std::uint64_t most) {
  const std::string root = user_cache_root();
  return {root + "/vcl/" + name, ".vclcache",
          root.empty() ? 0 : std::min(most, settings().cache_size)};
}

/// Of kernels' analyses and devices' speeds.
inline FileCache analysis_cache() { return client_cache("analyses", UINT64_MAX); }

/// Of answers that a node need not be asked for again. They are tiny, and it keeps about 2,000.
inline FileCache answer_cache() { return client_cache("answers", std::uint64_t{8} << 20); }

}  // namespace vcl::icd
