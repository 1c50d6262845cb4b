#pragma once

#include "vcl-wire/protocol/turns.hpp"

namespace vcl::daemon {

/// A worker's side of one device's Arbiter: whether it may launch, and when it gives the device
/// back. It does no I/O and reads no clock. A burst lasts while it has kernels in the driver.
class Turn {
 public:
  /// Whether it has the turn and nobody waits, so that `allows` needs no time.
  [[nodiscard]] bool is_open() const { return holds() && grant_.kind == Grant::Kind::open; }
  /// Whether a kernel may follow `backlog` nanoseconds of others.
  [[nodiscard]] bool allows(std::uint64_t backlog, std::uint64_t now) const;

  [[nodiscard]] bool running() const { return running_ > 0; }

  /// A kernel goes to the driver. `now` is read only if none was running.
  void launch(std::uint64_t now);
  void retire(std::size_t kernels, std::uint64_t now);

  /// To be called now and then, since a kernel may never retire.
  void measure_burst(std::uint64_t now);

  /// Whether kernels are ready that the driver does not have.
  void set_pending(bool pending) { pending_ = pending; }

  void take(const Grant& grant, std::uint64_t now);

  /// Gives the turn back if that is due. Returns when it will be due, if nothing else happens.
  std::optional<std::uint64_t> review(std::uint64_t now);

  /// All but its lease.
  [[nodiscard]] Demand demand() const;

  [[nodiscard]] std::uint64_t busy_time(std::uint64_t now) const;
  [[nodiscard]] std::uint64_t kernels() const { return kernels_; }

 private:
  [[nodiscard]] bool holds() const { return grant_.turn != returned_; }
  [[nodiscard]] std::uint64_t charge(std::uint64_t now) const;
  [[nodiscard]] std::uint64_t short_pause() const;
  void give_back(std::uint64_t now);

  Grant grant_;
  std::uint32_t returned_ = 0;
  std::uint64_t last_charge_ = 0;
  bool pending_ = false;
  bool unused_ = false;  // a turn is good for one kernel, however short its budget
  std::uint64_t charged_from_ = 0;
  std::uint64_t busy_before_ = 0;

  std::size_t running_ = 0;
  std::uint64_t kernels_ = 0;
  std::uint64_t busy_time_ = 0;  // of bursts that have ended
  std::uint64_t burst_began_ = 0;
  std::uint64_t burst_ended_ = 0;
  std::uint64_t last_burst_ = 0;
  std::uint64_t usual_burst_ = 0;
  bool brief_ = true;
  bool paused_ = false;       // since the last burst, with nothing to run
  unsigned long_pauses_ = 0;  // in a row
};

}  // namespace vcl::daemon
