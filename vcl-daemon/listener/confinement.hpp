// What a worker gives up before it loads a driver. docs/security.md says what that protects.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace vcl::daemon {

/// How the names of workers' folders begin, in the temporary folder.
inline constexpr std::string_view worker_folder_prefix = "vcld-";

struct Confinement {
  std::string account;  ///< to change to; empty: the listener's own
  /// Names the folder of the worker's key, and keeps it from those of the others. Empty while the
  /// daemon has one key.
  std::string sandbox;
  std::vector<std::string> secrets;  ///< the key files and the usage record, if there is a sandbox
};

/// What a confined worker has to work with.
struct WorkerFolders {
  std::filesystem::path headers;  ///< a folder that it may create
  std::filesystem::path builds;   ///< the build cache; empty: none
  bool has_other_users = false;
};

/// Throws ConfigError unless this process's workers could change to `account`.
void check_account(const std::string& account);

/// The account for workers that run users' code: `wanted`, unless that would leave them as root.
std::string account_for_users(const std::string& wanted);

// These two are for a process that has one thread, and throw if anything cannot be had.

/// Takes the account, and gives up nothing else.
void change_account(const std::string& account);

/// `folder` is a path of the worker's own.
WorkerFolders confine(const Confinement& confinement, const std::filesystem::path& folder);

}  // namespace vcl::daemon
