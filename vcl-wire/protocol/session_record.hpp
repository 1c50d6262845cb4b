// What a node remembers of the programs that it has served.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "vcl-wire/protocol/ticket.hpp"

namespace vcl {

/// Milliseconds since 1970.
using WallTime = std::int64_t;

inline WallTime wall_time_now() {
  using std::chrono::milliseconds;
  return duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// What one session took of one device.
struct DeviceTotals {
  std::uint32_t index = 0;
  std::string name;
  std::uint64_t busy_time = 0;  ///< nanoseconds
  std::uint64_t kernels = 0;
  std::uint64_t peak_memory = 0;

  friend bool operator==(const DeviceTotals&, const DeviceTotals&) = default;
  void serialize(auto& archive) { archive(index, name, busy_time, kernels, peak_memory); }
};

/// How a session has ended. These are words, so that a later version can add some.
struct Ending {
  static constexpr const char* running = "running";
  static constexpr const char* finished = "finished";          ///< the program has exited
  static constexpr const char* moved = "moved";                ///< it has gone to another node
  static constexpr const char* disconnected = "disconnected";  ///< it has vanished
  static constexpr const char* crashed = "crashed";            ///< its worker has
  static constexpr const char* killed = "killed";
  static constexpr const char* withdrawn = "withdrawn";      ///< its key was
  static constexpr const char* stopped = "stopped";          ///< with the daemon
  static constexpr const char* interrupted = "interrupted";  ///< the daemon has died
};

struct SessionRecord {
  DaemonId daemon{};  ///< with `client`, it names the session over restarts
  std::uint64_t client = 0;
  std::string key;
  std::string key_id;  ///< tells apart keys that have had the same name
  std::string user;
  std::string host;
  std::string program;
  std::uint32_t pid = 0;
  WallTime start = 0;
  WallTime end = 0;                   ///< of one that runs: when this was written
  std::vector<DeviceTotals> devices;  ///< only those that it used
  std::uint64_t bytes_received = 0;   ///< by the node, from the client and from other nodes
  std::uint64_t bytes_sent = 0;
  std::string ending = Ending::running;
  std::string detail;  ///< of the ending

  friend bool operator==(const SessionRecord&, const SessionRecord&) = default;
  void serialize(auto& archive) {
    archive(daemon, client, key, key_id, user, host, program, pid, start, end, devices,
            bytes_received, bytes_sent, ending, detail);
  }
};

/// A part of a node's record that is short enough to be read between two turns.
struct UsagePage {
  std::vector<SessionRecord> sessions;
  std::uint64_t next = 0;             ///< the page to ask for next, or 0 after the last
  std::vector<std::string> problems;  ///< why some sessions may be missing

  void serialize(auto& archive) { archive(sessions, next, problems); }
};

}  // namespace vcl
