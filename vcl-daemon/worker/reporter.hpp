#pragma once

#include <atomic>

#include "vcl-wire/flow/channel.hpp"
#include "vcl-wire/flow/region.hpp"

namespace vcl::daemon {

/// Makes this process's stdout a pipe, and returns the end to read.
Descriptor capture_stdout();

/// Tells the client what has ended and what kernels have printed. It holds completions back until
/// the client asks, one is a failure, or there are 1,024. Thread-safe.
class Reporter {
 public:
  Reporter(Poller& poller, Channel& client, Descriptor captured_stdout);

  void ended(OpId op, Outcome outcome, const std::optional<Times>& times);
  /// A Report has come, though what it waits for may still run.
  void note(const Report& report);
  void report_soon() { due_ = true; }
  void report_if_due();

 private:
  struct Unsent {
    Progress progress;
    std::size_t count = 0;
    std::uint64_t noted_at = 0;
  };

  void forward_output(const Locked<Unsent>& order);

  Channel& client_;
  const Descriptor stdout_;
  Watch printed_;
  std::atomic<bool> due_ = false;
  Guarded<Unsent> unsent_;
};

}  // namespace vcl::daemon
