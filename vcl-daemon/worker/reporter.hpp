#pragma once

#include <atomic>
#include <mutex>

#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::daemon {

/// Makes this process's stdout a pipe, and returns the end to read.
Descriptor capture_stdout();

/// Tells the client what has ended and what kernels have printed. It keeps endings to itself until
/// the client asks, one is a failure, or many have gathered. Thread-safe.
class Reporter {
 public:
  Reporter(Poller& poller, Channel& client, Descriptor captured_stdout);

  void ended(OpId op, Outcome outcome, const std::optional<Times>& times);
  /// A Report has come, though what it waits for may still run.
  void note(const Report& report);
  void report_soon() { due_ = true; }
  void report_if_due();

 private:
  void forward_output();

  Channel& client_;
  const Descriptor stdout_;
  Watch printed_;
  std::atomic<bool> due_ = false;
  std::mutex mutex_;
  Progress progress_;
  std::size_t count_ = 0;
  std::uint64_t noted_at_ = 0;
};

}  // namespace vcl::daemon
