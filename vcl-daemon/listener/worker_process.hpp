#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/descriptor.hpp"
#include "common/process/child.hpp"
#include "vcl-daemon/listener/confinement.hpp"
#include "vcl-daemon/node/client_record.hpp"
#include "vcl-wire/protocol/greeting.hpp"

namespace vcl::daemon {

/// A new worker's command line.
struct WorkerSetup {
  static constexpr std::string_view worker_flag = "--worker";
  static constexpr std::string_view primer_flag = "--primer";

  Confinement confinement;
  std::vector<DeviceIdentity> described;  ///< see Discovery::report
  /// A primer is not confined, gets no client, and only loads the drivers. On a freshly booted
  /// node, NVIDIA's driver makes its device files with a set-uid helper, which a worker could not
  /// run.
  bool is_primer = false;
  std::filesystem::path folder;

  [[nodiscard]] std::vector<std::string> to_arguments() const;
  /// Nothing if they are not a worker's.
  static std::optional<WorkerSetup> from_arguments(std::span<char* const> words);
};

/// A worker, as its listener sees it: this program again, with a socket as descriptor `control`.
/// It sends a DriverReport, then takes Admissions.
class WorkerProcess {
 public:
  static constexpr int control = 3;
  static constexpr int sharing = 4;  ///< a second socket, for Usage and WorkerUpdate
  static constexpr int kernels = 5;  ///< the file of RunningKernels
  static constexpr int reservations = 6;

  /// Gives it a folder. Does not wait for it to run: if it cannot, it has an `ending`.
  explicit WorkerProcess(WorkerSetup setup);
  /// Kills it, and removes its folder.
  ~WorkerProcess();

  /// For the worker. However long the report is, this does not wait for it to be read.
  static void send_report(const DriverReport& report);
  /// Can be read once the report has come, or the worker has gone.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  /// Waits until it has loaded its drivers. Throws if it cannot.
  DriverReport receive_report();

  WorkerSockets take_sockets() { return std::move(sockets_); }

  /// Never waits: a worker that is too stuck to take it just loses the connection.
  void pass(const Admission& admission, const Descriptor& socket);

  /// Does not wait for its end.
  void kill() const { child_->signal(SIGKILL); }

  struct Exit {
    bool clean;
    std::string text;  ///< completes the sentence "a worker ..."
  };

  /// Nothing while it runs.
  std::optional<Exit> ending();

 private:
  std::filesystem::path folder_;
  Descriptor socket_;
  WorkerSockets sockets_{};
  Descriptor kernels_;
  std::optional<process::Child> child_;
};

}  // namespace vcl::daemon
