#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "vcl-daemon/node/options.hpp"
#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

struct ListenerOptions {
  Endpoint address;
  std::string key_file;
  Key key;                  ///< what `key_file` holds
  std::string limits_file;  ///< empty: the key file's name and ".limits", if there is one
  bool announces = false;
  std::string account;       ///< the workers'; empty: this process's
  bool trust_users = false;  ///< they are served even where they cannot be kept apart
  SessionLimits limits;
  NodeOptions node;
  std::optional<Endpoint> peer_address;
  std::size_t max_clients = 256;
  std::chrono::milliseconds grace{};
  std::chrono::milliseconds
      move_grace{};  ///< how much longer it waits for programs that are moving
  int ready_descriptor = -1;
};

/// Gives each client a worker, until SIGTERM or SIGINT, and rereads its keys and their limits on
/// SIGHUP. It loads no driver itself.
void run_listener(const ListenerOptions& options);

}  // namespace vcl::daemon
