#include "vcl-icd/objects/run_ahead.hpp"

#include <algorithm>

#include "vcl-wire/config/settings.hpp"
#include "vcl-wire/io/thread.hpp"

namespace vcl::icd {

StepRef RunAhead::obstacle() {
  constexpr double batches_per_interval = 20;
  constexpr double most_growth = 256;
  constexpr double least = 2;
  constexpr double most = 1 << 14;  // from which on the links hold the program up
  if (!last_) return nullptr;
  if (earlier_ && earlier_->pending()) {
    has_waited_ = true;
    return earlier_;
  }
  const auto taken = static_cast<double>(clock_now() - began_ + 1);
  began_ = clock_now();
  if (std::exchange(has_waited_, false)) {
    const std::chrono::duration<double, std::nano> interval = settings().checkpoint_interval;
    const double factor = std::min(most_growth, interval.count() / batches_per_interval / taken);
    size_ = static_cast<std::size_t>(std::clamp(static_cast<double>(size_) * factor, least, most));
  }
  earlier_ = std::move(last_);
  count_ = 0;
  return nullptr;
}

void RunAhead::count(const StepRef& planned) {
  if (++count_ >= size_) last_ = planned;
}

void RunAhead::start_slowly() {
  size_ = std::min(size_, first_size);
  has_waited_ = false;
}

}  // namespace vcl::icd
