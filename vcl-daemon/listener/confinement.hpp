// What a worker gives up before it loads a driver. docs/security.md says what that protects.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace vcl::daemon {

struct Confinement {
  std::string account;  ///< to change to; empty: the listener's own
  /// Files and folders to be kept from. With any, it is kept from other processes too.
  std::vector<std::string> secrets;
};

/// Throws ConfigError unless this process's workers could change to `account`.
void check_account(const std::string& account);

/// For a process that has one thread. `folder` is a path of its own, and the result is one that it
/// may create afterwards. Throws if anything that was asked for cannot be had.
std::filesystem::path confine(const Confinement& confinement, const std::filesystem::path& folder);

}  // namespace vcl::daemon
