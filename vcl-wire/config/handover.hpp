// What `vcl run` and a daemon that it has started through ssh or srun say to each other, over the
// daemon's standard input and output. docs/launch.md gives the format.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "vcl-wire/config/key.hpp"

namespace vcl {

/// Makes `vcld` take its orders from a handover.
inline constexpr std::string_view launched_flag = "--launched";

inline constexpr std::size_t handover_limit = 64 << 10;  ///< bytes

/// After the handover the launcher sends a byte this often, for as long as it wants the daemon.
inline constexpr std::chrono::seconds heartbeat_interval{1};

/// Starts the line by which a daemon reports. What else is on its output is the login's noise.
inline constexpr std::string_view ready_mark = "vcld-ready ";

struct Handover {
  Key key;
  std::uint16_t port = 0;                ///< 0: any free one
  std::uint32_t missed_heartbeats = 30;  ///< in a row, after which the daemon ends
  bool gpus_from_slurm = false;          ///< serve no GPU that Slurm has not given to this step
  std::map<std::string, std::string> variables;

  friend bool operator==(const Handover&, const Handover&) = default;
};

/// Throws ConfigError if it is over the limit.
std::string handover_bytes(const Handover& handover);

/// Nothing if `bytes` is only the start of one. Throws ConfigError, which never quotes the bytes.
std::optional<Handover> parse_handover(std::string_view bytes);

/// A path from which this user's processes can load `key` while this process lives. No disk holds
/// it, so nothing is left however the process ends.
std::string key_file_in_memory(const Key& key);

}  // namespace vcl
