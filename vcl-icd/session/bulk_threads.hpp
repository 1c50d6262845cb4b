#pragma once

#include <algorithm>

#include "vcl-wire/io/poller.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {

/// The threads that serve the subflows of all links: one for each subflow, up to one for each
/// processor. Thread-safe, and never destroyed.
class BulkThreads {
 public:
  /// `after_each` runs after every handler.
  explicit BulkThreads(Job after_each) : after_each_(std::move(after_each)) {}

  /// Returns the poller for a new subflow. Throws if it cannot start a thread that is due.
  Poller& enlist() {
    const auto threads = threads_.lock();
    if (*threads == processors_) return poller_;
    start_thread("vcl-bulk", [this] {
      while (true) {
        if (const auto handler = poller_.next()) (*handler)();
        after_each_();
      }
    });
    ++*threads;
    return poller_;
  }

 private:
  const Job after_each_;
  const unsigned processors_ = std::max(std::thread::hardware_concurrency(), 1U);
  Poller poller_;
  Guarded<unsigned> threads_;
};

}  // namespace vcl::icd
