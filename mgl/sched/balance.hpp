#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/core/repartition.hpp"
#include "mgl/sched/division.hpp"
#include "mgl/sched/sample_window.hpp"
#include "mgl/sched/speeds.hpp"

namespace MGL::detail {

/// How the scattered tasks on some buffers are divided among the devices, and what has been seen of
/// them. Tasks that share a buffer and a shape share one, so that their data stays put.
struct Balance {
  /// A kernel that runs on these buffers.
  struct Member {
    KernelModel* model;
    double items;
    double frequency;  // decays with every task
  };
  struct Data {
    std::weak_ptr<const Storage> storage;
    double bytes;
    bool written = false;  // by an earlier step
  };

  /// Makes the buffers that `work` divides those of `balance`.
  static void join(const std::shared_ptr<Balance>& balance, const Work& work);
  void note_written(const Work& work);
  void add_member(const DispatchState& dispatch);

  std::uint64_t owner = 0;  ///< The id of its Balancer, since buffers outlive contexts.
  Divisible::Shape shape;   ///< If the tasks keep their own parts, those are the units.
  bool divisible = false;
  std::size_t first_parts = 1;  ///< As the handlers had it.
  std::size_t group = 1;        ///< Units in a work-group.
  std::vector<Member> members;
  std::vector<Data> data;
  /// By device: when it last clearly differed from its kind. It is assumed to differ for a while.
  std::vector<double> differed_at;

  DeviceList candidates;  ///< That the division was chosen among.
  Division division;
  std::shared_ptr<Repartition> repartition;
  double overhead = 0;  ///< Estimated seconds for each step.

  double gain = 0;    ///< Seconds that a better division would save in each time step.
  double regret = 0;  ///< Seconds that it would have saved so far.
  std::size_t steps = 0;
  std::size_t steps_as_divided = 0;
  SampleWindow pauses;  ///< Between steps, beyond the overhead: the job's serial work.
  double last_end = 0;

  double reviewed_at = -std::numeric_limits<double>::infinity();
  bool has_new_samples = false;
  bool must_review = true;
};

}  // namespace MGL::detail
