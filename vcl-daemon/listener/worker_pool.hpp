#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <memory>

#include "vcl-daemon/listener/worker_process.hpp"
#include "vcl-daemon/node/inventory.hpp"
#include "vcl-wire/auth/acceptor.hpp"

namespace vcl::daemon {

/// Workers that are started ahead of need, one for each of the keys that were last used. A process
/// finds devices only as it loads the drivers, so their reports also keep the Inventory current.
/// For the thread that runs the acceptor.
class WorkerPool {
 public:
  /// `changed` is called after each report.
  WorkerPool(Acceptor& acceptor, Inventory& inventory, std::function<void()> changed)
      : acceptor_(acceptor), inventory_(inventory), changed_(std::move(changed)) {}

  /// Starts the first spare, and blocks until it has reported. Throws if it cannot.
  void start(const Confinement& confinement);
  /// Replaces all spares by one.
  void restart(const Confinement& confinement);
  void stop() { stopped_ = true; }

  /// A spare, or else a worker that is started now. Throws if it cannot be.
  std::unique_ptr<WorkerProcess> take(const Confinement& confinement);

  /// Starts a worker to find devices, unless one has reported within `age` or is about to.
  void rescan(std::chrono::seconds age);

  /// Forgets the spares that have ended.
  void reap();

 private:
  struct Spare {
    std::uint64_t number;
    std::string sandbox;
    bool is_primer;
    std::unique_ptr<WorkerProcess> process;
    bool reported = false;
  };
  using Position = std::list<Spare>::iterator;

  Position add(const Confinement& confinement, bool is_primer);
  void add_in_background(const Confinement& confinement, bool is_primer = false);
  void take_report(Position spare);
  bool needs_priming(const DriverReport& report);
  void rescan_after(std::chrono::milliseconds delay);

  Acceptor& acceptor_;
  Inventory& inventory_;
  const std::function<void()> changed_;

  std::list<Spare> spares_;  // oldest first
  std::uint64_t started_ = 0;
  unsigned generation_ = 0;  // counts restarts, before which confinements may have been weaker
  Confinement latest_;
  std::vector<std::string> primed_;  // the drivers that were idle at the last priming
  std::chrono::steady_clock::time_point reported_at_;
  std::chrono::seconds retry_pause_{1};
  bool stopped_ = false;
};

}  // namespace vcl::daemon
