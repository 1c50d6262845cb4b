#pragma once

#include <boost/thread/synchronized_value.hpp>
#include <mgl/profile.hpp>

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/core/sync.hpp"

namespace MGL::detail {

/// The result of calling a host task's function for one part.
struct Outcome {
  Execution execution;
  std::shared_ptr<Failure> failure;
};

/// The buffers of the parts of a scattered host task. As on a device, each part works on a copy of
/// its share, and none sees what another writes.
class Shares {
 public:
  /// The bytes of one operand of one part. The first call copies them all. Thread-safe.
  std::span<std::byte> get(const Work& work, std::size_t part, std::size_t operand);

  /// Notes that a part has run. The last call copies what all have written to the host's buffers.
  void put_back(const Work& work);

 private:
  struct State {
    std::vector<std::vector<std::unique_ptr<Storage>>> copies;  // by part, then by operand
    std::size_t parts_run = 0;
  };
  boost::synchronized_value<State, std::mutex> state_;
};

/// Calls the function of `job` for one part. It only reads the job, and needs no lock. `shares`
/// may be null if no buffer has a partition. With `check`, a change to an input is undone and
/// fails the call.
Outcome call_on_host(const Job& job, std::size_t part, Shares* shares, bool check,
                     Clock::time_point epoch);

}  // namespace MGL::detail
