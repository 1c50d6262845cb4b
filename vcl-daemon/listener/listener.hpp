#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "vcl-wire/config/endpoint.hpp"
#include "vcl-wire/config/key.hpp"

namespace vcl::daemon {

struct ListenerOptions {
  Endpoint address;
  Key key;
  std::optional<Endpoint> peer_address;
  std::size_t max_clients = 256;
  std::chrono::milliseconds grace{};
  int ready_descriptor = -1;
};

/// Gives each client a worker, until SIGTERM or SIGINT. It loads no driver itself.
void run_listener(const ListenerOptions& options);

}  // namespace vcl::daemon
