#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>

#include "mgl/core/job.hpp"

namespace MGL::detail {

/// The jobs in flight on one device, with their estimated seconds. A job's *mark* is the sum of all
/// estimates up to and including its own.
class Backlog {
 public:
  struct Flight {
    Job* job;
    double seconds;
  };

  /// Returns the job's mark.
  double push(Job& job, double seconds, double now) {
    idle_at_ = (flights_.empty() ? now : std::max(idle_at_, now)) + seconds;
    flights_.push_back({&job, seconds});
    unmeasured_ += job.dispatch.unmeasured ? 1 : 0;
    return last_mark_ += seconds;
  }

  /// Returns the job's estimate, or zero if it is not here. A scattered job may end out of order.
  double remove(const Job& job, double now) {
    const auto found = std::ranges::find(flights_, &job, &Flight::job);
    if (found == flights_.end()) return 0;
    const double estimate = found->seconds;
    done_mark_ += estimate;
    unmeasured_ -= job.dispatch.unmeasured ? 1 : 0;
    flights_.erase(found);
    if (flights_.empty()) done_mark_ = last_mark_;
    idle_at_ = now + seconds();
    return estimate;
  }

  [[nodiscard]] const std::deque<Flight>& flights() const { return flights_; }
  [[nodiscard]] bool has_unmeasured() const { return unmeasured_ != 0; }
  /// The sum of the estimates.
  [[nodiscard]] double seconds() const { return last_mark_ - done_mark_; }

  /// A device that is overdue by more than `slack` is assumed to need that excess once more. An
  /// unmeasured job is assumed to have its whole estimate left, however long it has run.
  [[nodiscard]] double until_idle(double now, double slack) const {
    if (flights_.empty()) return 0;
    const double behind_first = seconds() - flights_.front().seconds;
    const double first_left = idle_at_ - behind_first - now;
    const double least = flights_.front().job->dispatch.unmeasured ? flights_.front().seconds : 0;
    return behind_first + std::max({first_left, -first_left - slack, least});
  }
  [[nodiscard]] double until(double mark, double now, double slack) const {
    if (mark <= done_mark_) return 0;
    return std::max(until_idle(now, slack) - (last_mark_ - mark), 0.0);
  }

 private:
  std::deque<Flight> flights_;
  std::size_t unmeasured_ = 0;
  double last_mark_ = 0;
  double done_mark_ = 0;
  double idle_at_ = 0;
};

}  // namespace MGL::detail
