#pragma once

#include <optional>
#include <string>

#include "vcl-wire/config/endpoint.hpp"

namespace vcl::daemon {

struct NodeOptions {
  std::string version;
  std::string sensors = "/";  ///< the folder that holds proc/ and sys/
  float max_load = 90;        ///< percent
  std::optional<float> max_temperature;
  bool no_turns = false;
  double turn_limit = 2;  ///< seconds
  std::optional<Endpoint> metrics;
};

}  // namespace vcl::daemon
