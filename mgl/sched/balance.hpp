#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "mgl/core/job.hpp"
#include "mgl/sched/division.hpp"
#include "mgl/sched/recent.hpp"
#include "mgl/sched/recut.hpp"
#include "mgl/sched/speeds.hpp"

namespace MGL::detail {

/// How the scattered tasks on some buffers are divided among the devices, and what has been seen of
/// them. Tasks that share a buffer and a shape share one, so that their data stays put.
struct Spread {
  /// A kernel that runs on these buffers.
  struct Member {
    KernelModel* model;
    double items;
    double frequency;  // which fades
  };
  struct Data {
    std::weak_ptr<const Storage> storage;
    double bytes;
    bool written = false;  // by an earlier step
  };

  /// Makes the buffers that `work` divides those of `spread`.
  static void join(const std::shared_ptr<Spread>& spread, const Work& work);
  void note_written(const Work& work);
  void add_member(const Booking& booking);

  std::uint64_t owner = 0;  ///< Its Balancer. Buffers outlive contexts.
  Divisible::Shape shape;   ///< If the tasks keep their own parts, those are the units.
  bool divisible = false;
  std::size_t first_parts = 1;  ///< As the handlers had it.
  std::size_t group = 1;        ///< Units in a work-group.
  std::vector<Member> members;
  std::vector<Data> data;
  /// By device: when it was last seen to differ from others of its kind. It is trusted to go on so.
  std::vector<double> differed_at;

  DeviceList candidates;  ///< That the division was chosen among.
  Division division;
  std::shared_ptr<Recut> recut;
  double overhead = 0;  ///< Estimated seconds for each step.

  double gain = 0;    ///< That a better division would bring in each step.
  double regret = 0;  ///< That it would have brought by now.
  std::size_t steps = 0;
  std::size_t steps_as_divided = 0;
  Recent pauses;  ///< Between steps, beyond the overhead: the job's serial work.
  double last_end = 0;

  double reviewed_at = -std::numeric_limits<double>::infinity();
  bool has_news = false;
  bool must_review = true;
};

}  // namespace MGL::detail
