#pragma once

#include "vcl-icd/session/step.hpp"

namespace vcl::icd {

/// Keeps the commands that one queue has on the nodes to a small part of the time between
/// checkpoints, since a checkpoint runs only behind them. It counts commands in *batches*, of which
/// two may be unfinished. Their size follows the rate at which they end, as a congestion window
/// does.
class RunAhead {
 public:
  /// What must end before another command is planned, or null.
  StepRef obstacle();
  void count(const StepRef& planned);
  /// Nothing is known of how long the next commands will take.
  void start_slowly();

 private:
  static constexpr std::size_t first_size = 4;

  std::size_t size_ = first_size;
  std::size_t count_ = 0;    // in the present batch
  StepRef last_;             // of that one, once it is full
  StepRef earlier_;          // the last of the one before
  std::uint64_t began_ = 0;  // when the present batch did, and so when that one was at the front
  bool has_waited_ = false;
};

}  // namespace vcl::icd
