#pragma once

#include <atomic>

#include "vcl-icd/trace/trace.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {

/// Whether the program is waiting for the nodes, so that what they send then counts as a round
/// trip. It waits in a blocking call, and also while it *watches* a command: by polls or a
/// callback.
class Waits {
 public:
  /// Changes with each wait that begins, and is 0 while there is none. It needs no lock.
  [[nodiscard]] std::uint64_t current() const { return current_; }

  void begin() {
    ++open_;
    current_ = ++begun_;
  }
  void end() {
    if (--open_ == 0) current_ = 0;
  }

  void begin_watch() {
    begin();
    if (watches_++ == 0 && trace::enabled()) watched_since_ = clock_now();
  }
  void end_watch() {
    end();
    if (--watches_ == 0 && trace::enabled()) trace::record_watch(clock_now() - watched_since_);
  }

 private:
  std::atomic<std::uint64_t> current_ = 0;
  std::uint64_t begun_ = 0;
  std::size_t open_ = 0;
  std::size_t watches_ = 0;
  std::uint64_t watched_since_ = 0;
};

}  // namespace vcl::icd
