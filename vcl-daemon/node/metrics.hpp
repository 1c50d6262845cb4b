#pragma once

#include "vcl-wire/protocol/node_status.hpp"

namespace vcl::daemon {

inline constexpr const char* metrics_type = "text/plain; version=0.0.4; charset=utf-8";

/// In Prometheus's text format. docs/cli.md lists the names.
std::string as_metrics(const NodeStatus& status);

}  // namespace vcl::daemon
