#pragma once

#include <filesystem>
#include <string>

#include "vcl-wire/protocol/node_state.hpp"

namespace vcl::daemon {

/// Sets the load, the memory and the highest temperature from proc/ and sys/ under `root`. What
/// cannot be read becomes zero or empty.
void read_sensors(const std::filesystem::path& root, NodeState& state);

/// The same for all daemons that read the same load, and otherwise different.
std::string machine_identity(const std::filesystem::path& root);

unsigned processors();

}  // namespace vcl::daemon
