#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>

#include "vcl-daemon/listener/confinement.hpp"
#include "vcl-wire/io/descriptor.hpp"
#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

/// A worker, as its listener sees it: this program again, with a socket as descriptor `control`.
/// Its arguments are `flag`, a folder, and its Confinement's account and secrets. It sends a
/// Welcome with its devices, then takes Admissions.
class WorkerProcess {
 public:
  static constexpr std::string_view flag = "--worker";
  static constexpr int control = 3;
  static constexpr int sharing = 4;  ///< a second socket, for Usage and Directions

  /// Does not wait for it to run: if it cannot, it has an `ending`.
  explicit WorkerProcess(const Confinement& confinement);

  /// Kills it, and removes its folder.
  ~WorkerProcess();

  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  /// Waits until it has loaded its drivers.
  std::vector<DeviceFacts> devices();

  [[nodiscard]] pid_t pid() const { return pid_; }
  Descriptor take_sharing_socket() { return std::move(sharing_socket_); }

  /// Never waits: a worker that is too stuck to take it just loses the connection.
  void pass(const Admission& admission, const Descriptor& socket);

  struct Ending {
    bool clean;
    std::string text;  ///< completes the sentence "a worker ..."
  };

  /// Nothing while it runs.
  std::optional<Ending> ending();

 private:
  std::filesystem::path folder_;
  Descriptor socket_;
  Descriptor sharing_socket_;
  pid_t pid_ = 0;  // 0 once it has been waited for
};

}  // namespace vcl::daemon
