// The end that dialled pings, and the other answers. Silence is counted in pings and not in time,
// so a process that was stopped for a while does not blame the other end.
#pragma once

#include <chrono>

#include "vcl-wire/config/settings.hpp"

namespace vcl {

/// With the pause before the first of them, they take just under `node_timeout`.
inline constexpr unsigned silent_pings_before_loss = 8;

/// After this many, it reconnects, in case only this connection is broken.
inline constexpr unsigned silent_pings_before_redial = 4;

/// How long a new worker may take to load its drivers. It answers nothing meanwhile.
inline constexpr std::chrono::minutes driver_load_time{2};

inline std::chrono::milliseconds ping_interval() {
  return std::max(settings().node_timeout / 10, std::chrono::milliseconds(1));
}

}  // namespace vcl
